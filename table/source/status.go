package source

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gofrs/flock"
)

const (
	measureTimeout = 5 * time.Second
	// staleFault is the age at which a passing fault shows that nothing is trying again.
	staleFault = 2 * time.Minute
)

// The states of a stream.
const (
	Following  = "following"
	Retrying   = "retrying"
	Stopped    = "stopped"
	NotRunning = "not running"
)

// ErrNotStarted is what a driver measures if nothing can be said without a place.
var ErrNotStarted = errors.New("it has not started yet")

// Lag is where a stream is, and how much it has still to pass on.
type Lag struct {
	Position string
	Behind   int64
	// Unit is what Behind counts, in the plural.
	Unit string
	// Copying says that rows are missing however small Behind is.
	Copying bool
}

// Status describes a stream, whether or not a process is running it.
type Status struct {
	Table string `json:"table"`
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	State string `json:"state"`
	// Error is why the stream is retrying or stopped.
	Error    string `json:"error,omitempty"`
	Position string `json:"position"`
	Copying  bool   `json:"copying,omitempty"`
	// Behind is nil if the other side could not be asked, and LagError then says why.
	Behind   *int64 `json:"behind"`
	Unit     string `json:"unit"`
	LagError string `json:"lag_error,omitempty"`
	// LagSeconds is 0 if nothing is waiting, or else the age of AsOf, the time up to which the stream is complete.
	LagSeconds *float64  `json:"lag_seconds"`
	AsOf       time.Time `json:"as_of,omitzero"`
	// Rows and Bad count from the stream's start or last resync.
	Rows        int64  `json:"rows"`
	Bad         int64  `json:"bad"`
	DeadLetters string `json:"dead_letters,omitempty"`
}

// Status reads the stream's stored place, and compares it with the other side.
func (s *Stream) Status(ctx context.Context) (Status, error) {
	status := Status{Table: s.Table.Schema.Name, Name: s.Name, Kind: s.Driver.Kind()}
	stored, err := s.load(ctx)
	if Stops(err) {
		status.State, status.Error = Stopped, err.Error()
		return status, nil
	}
	if err == nil {
		status.State, status.Error, err = s.state(ctx)
	}
	if err != nil {
		return status, err
	}
	status.AsOf, status.Rows, status.Bad = stored.AsOf, stored.Rows, stored.Bad
	if stored.Bad > 0 {
		status.DeadLetters = s.DeadLetterPath()
	}
	measuring, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	lag, err := s.Driver.Measure(measuring, s, stored.Place)
	status.Position, status.Unit, status.Copying = lag.Position, lag.Unit, lag.Copying
	if err != nil {
		status.LagError = err.Error()
	} else {
		status.Behind = &lag.Behind
	}
	if err == nil && lag.Behind == 0 {
		status.LagSeconds = new(0.0)
	} else if !stored.AsOf.IsZero() {
		status.LagSeconds = new(max(0, time.Since(stored.AsOf).Round(time.Millisecond).Seconds()))
	}
	return status, nil
}

func (s *Stream) state(ctx context.Context) (state, cause string, err error) {
	var last *fault
	if err := s.get(ctx, faultSuffix, &last); err != nil {
		return "", "", err
	}
	lock := flock.New(s.path(".lock"))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		free, err = true, nil
	}
	switch {
	case last == nil && free:
		return NotRunning, "", err
	case last == nil:
		return Following, "", err
	case last.Stopped:
		return Stopped, last.Message, err
	case free && time.Since(last.Time) > staleFault:
		return NotRunning, last.Message, err
	}
	return Retrying, last.Message, err
}
