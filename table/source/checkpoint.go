package source

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/table"
)

const checkpointFormat = 1

// A stream keeps three values in its table, each as JSON. They are separate because a resync is asked for by another
// process, and a fault is recorded when the place is not to move.
const (
	checkpointSuffix = ""
	generationSuffix = "#generation"
	faultSuffix      = "#fault"
)

// checkpoint commits with the rows that it accounts for.
type checkpoint struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
	// Generation counts resyncs. It leads the positions of cells, so that a new start outranks all earlier writes.
	Generation uint32 `json:"generation"`
	// Place is the driver's own.
	Place json.RawMessage `json:"place,omitempty"`
	// AsOf is the time up to which the table has the source's changes.
	AsOf time.Time `json:"as_of,omitzero"`
	Rows int64     `json:"rows"`
	Bad  int64     `json:"bad"`

	former json.RawMessage // the place that a resync has set aside
}

// fault is why a stream last failed, until it runs again.
type fault struct {
	Message string    `json:"message"`
	Stopped bool      `json:"stopped"`
	Time    time.Time `json:"time"`
}

func (s *Stream) get(ctx context.Context, suffix string, value any) error {
	data, err := s.Table.Checkpoint(ctx, s.Name+suffix)
	if err != nil || data == nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return Stopf("the stored place of %s is damaged: %w", s, err)
	}
	return nil
}

func (s *Stream) put(ctx context.Context, suffix string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = s.Table.Write(ctx, table.Batch{Source: table.Source{Name: s.Name + suffix}, Checkpoint: data})
	}
	return err
}

func (s *Stream) generation(ctx context.Context) (generation uint32, err error) {
	err = s.get(ctx, generationSuffix, &generation)
	return generation, err
}

// load returns the stream's checkpoint, which has no place if the stream is new or is to start afresh.
func (s *Stream) load(ctx context.Context) (checkpoint, error) {
	stored := checkpoint{Format: checkpointFormat, Kind: s.Driver.Kind()}
	if err := s.get(ctx, checkpointSuffix, &stored); err != nil {
		return stored, err
	}
	if err := version.CheckFormat(fmt.Sprint("the stored place of ", s), stored.Format, checkpointFormat); err != nil {
		return stored, StopError{err}
	}
	generation, err := s.generation(ctx)
	switch {
	case err != nil:
		return stored, err
	case generation > stored.Generation:
		fresh := checkpoint{Format: checkpointFormat, Kind: s.Driver.Kind(), Generation: generation}
		if stored.Kind == fresh.Kind {
			fresh.former = stored.Place
		}
		return fresh, nil
	case stored.Kind != s.Driver.Kind():
		return stored, Stopf("it was a %s stream, and is now a %s one; to start it afresh, run %s", stored.Kind, s.Driver.Kind(), s.ResyncCommand())
	}
	return stored, nil
}

// Resync makes the stream forget its place and start afresh: within a second if it is running.
func (s *Stream) Resync(ctx context.Context) error {
	generation, err := s.generation(ctx)
	if err != nil {
		return err
	}
	if err := s.put(ctx, generationSuffix, generation+1); err != nil {
		return err
	}
	return s.setFault(ctx, nil)
}

// AwaitResync returns once Resync has been called, by any process, for a stream that has stopped.
func (s *Stream) AwaitResync(ctx context.Context) error {
	for {
		var last *fault
		if err := s.get(ctx, faultSuffix, &last); err != nil || last == nil {
			return err
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (s *Stream) setFault(ctx context.Context, cause error) error {
	if cause != nil {
		return s.put(ctx, faultSuffix, fault{Message: cause.Error(), Stopped: Stops(cause), Time: time.Now()})
	}
	var old *fault
	if err := s.get(ctx, faultSuffix, &old); err != nil || old == nil {
		return err
	}
	return s.put(ctx, faultSuffix, nil)
}
