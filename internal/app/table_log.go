package app

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

const (
	// keptChanges is how many changes outlive the holds, for readers that have none.
	keptChanges  = 1_000_000
	trimInterval = time.Minute
)

// ExportTable writes a snapshot of a table to a folder or a bucket.
func (a *App) ExportTable(ctx context.Context, name, url string) (snapshot *sstio.Snapshot, err error) {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	err = a.WithTable(ctx, name, func(t *table.Table) error {
		if snapshot, err = t.Export(ctx, folder.URL(), a.Report); err == nil {
			a.trimLog(ctx, t)
		}
		return err
	})
	return snapshot, err
}

// ReadChanges passes on a table's change messages, from a position or else the oldest that is kept
// to the present end, and returns that end.
func (a *App) ReadChanges(ctx context.Context, name string, from table.Position, visit func(table.ChangeMessage) error) (table.Position, error) {
	err := a.WithTable(ctx, name, func(t *table.Table) error {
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

// Hold is a consumer or snapshot for which a table keeps its change log.
type Hold struct {
	Name     string         `json:"name"`
	Position table.Position `json:"position"`
	// Behind counts the changes since Position.
	Behind uint64 `json:"behind"`
}

// TableHolds releases the named holds of a table, and lists the others.
func (a *App) TableHolds(ctx context.Context, name string, release []string) ([]Hold, error) {
	list := []Hold{}
	err := a.WithTable(ctx, name, func(t *table.Table) error {
		holds, err := t.Holds(ctx, "")
		if err != nil {
			return err
		}
		for _, hold := range release {
			if _, held := holds[hold]; !held {
				return suggest.Unknown("hold", hold, slices.Sorted(maps.Keys(holds)))
			}
			if err := t.Release(ctx, hold); err != nil {
				return err
			}
			delete(holds, hold)
		}
		_, end, err := t.LogBounds(ctx)
		for _, hold := range slices.Sorted(maps.Keys(holds)) {
			list = append(list, Hold{Name: hold, Position: holds[hold], Behind: end.Since(holds[hold])})
		}
		return err
	})
	return list, err
}

func (a *App) keepTrimming(ctx context.Context, t *table.Table) {
	for {
		select {
		case <-time.After(trimInterval):
			a.trimLog(ctx, t)
		case <-ctx.Done():
			return
		}
	}
}

// trimLog is housekeeping, so its failure does not fail the command.
func (a *App) trimLog(ctx context.Context, t *table.Table) {
	err := releaseVanishedSnapshots(ctx, t)
	if err == nil {
		err = t.Trim(ctx, keptChanges)
	}
	if err != nil && ctx.Err() == nil {
		a.Report.Notice("The change log of table %s was not trimmed: %v", t.Schema.Name, err)
	}
}

// releaseVanishedSnapshots looks for the snapshots that keep the log from being trimmed. One that
// cannot be reached keeps its hold.
func releaseVanishedSnapshots(ctx context.Context, t *table.Table) error {
	holds, err := t.Holds(ctx, table.SnapshotHoldPrefix)
	if err != nil {
		return err
	}
	_, end, err := t.LogBounds(ctx)
	if err != nil {
		return err
	}
	for name, position := range holds {
		if end.Since(position) <= keptChanges {
			continue
		}
		folder, err := blob.Open(ctx, strings.TrimPrefix(name, table.SnapshotHoldPrefix))
		if err != nil {
			continue
		}
		if files, err := folder.List(ctx, ""); err == nil && len(files) == 0 {
			if err := t.Release(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}
