package project

import (
	"context"
	"errors"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

const (
	// keptChanges is how many changes outlive the holds, for readers that have none.
	keptChanges  = 1_000_000
	trimInterval = time.Minute
)

// Export writes a snapshot of a table to a folder or a bucket.
func (s *Tables) Export(ctx context.Context, name, url string) (snapshot *sstio.Snapshot, err error) {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	err = s.With(ctx, name, func(t *table.Table) error {
		if snapshot, err = t.Export(ctx, folder.URL(), s.report); err == nil {
			s.trimLog(ctx, t)
		}
		return err
	})
	return snapshot, err
}

// ReadChanges passes on a table's change messages, from a position or else the oldest that is kept
// to the present end, and returns that end.
func (s *Tables) ReadChanges(ctx context.Context, name string, from table.Position, visit func(table.ChangeMessage) error) (table.Position, error) {
	err := s.With(ctx, name, func(t *table.Table) error {
		first, end, err := t.LogBounds(ctx)
		if from.IsZero() {
			from = first
		}
		for more := true; more && err == nil; more = end.Since(from) > 0 && ctx.Err() == nil {
			var changes []table.Change
			changes, from, err = t.Changes(ctx, from, 4096)
			for i := 0; i < len(changes) && err == nil; i++ {
				err = visit(t.ChangeMessage(changes[i]))
			}
		}
		if err != nil {
			return err
		}
		return ctx.Err()
	})
	return from, err
}

// Trimmers returns the loops that keep the change logs of some tables short.
func (s *Tables) Trimmers(names []string) (all []Loop) {
	for _, name := range names {
		trim := func(ctx context.Context) error { return s.keepTrimming(ctx, name) }
		all = append(all, Loop{Name: "change log of table " + name, Run: trim})
	}
	return all
}

func (s *Tables) keepTrimming(ctx context.Context, name string) error {
	for {
		err := s.With(ctx, name, func(t *table.Table) error { return s.TrimLog(ctx, t, keptChanges, time.Now()) })
		if err != nil || retry.Sleep(ctx, trimInterval) != nil {
			return err
		}
	}
}

// trimLog is housekeeping, so its failure does not fail the command.
func (s *Tables) trimLog(ctx context.Context, t *table.Table) {
	if err := s.TrimLog(ctx, t, keptChanges, time.Now()); err != nil && ctx.Err() == nil {
		s.report.Notice("The change log of table %s was not trimmed: %v", t.Schema.Name, err)
	}
}

// TrimLog discards the changes that are behind every hold, except for the newest keep. First it ends
// the holds further back than that whose readers are gone.
func (s *Tables) TrimLog(ctx context.Context, t *table.Table, keep uint64, now time.Time) error {
	return errors.Join(s.endAbandonedHolds(ctx, t, keep, now), t.Trim(ctx, keep))
}
