package table

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table/store"
)

// SnapshotHoldPrefix and a snapshot's URL name the hold that an export leaves, so that deltas can
// start from the snapshot. Release it when the snapshot goes.
const SnapshotHoldPrefix = "snapshot/"

// Export writes a consistent snapshot of the rows, with their derived cells, to the folder at url.
// The snapshot's Position is the text of a log position: see store.ParsePosition.
func (t *Table) Export(ctx context.Context, url string, report progress.Reporter) (snapshot *sstio.Snapshot, err error) {
	hold := SnapshotHoldPrefix + url
	holds, err := t.Holds(ctx, hold)
	if err != nil {
		return nil, err
	}
	err = t.withView(ctx, func(view store.View) (err error) {
		// The hold of a snapshot that is being replaced is earlier, and stays until that one is gone.
		if _, replacing := holds[hold]; !replacing {
			if err := t.Hold(ctx, hold, view.Position()); err != nil {
				return err
			}
			defer func() {
				if err != nil {
					err = errors.Join(err, t.Release(context.WithoutCancel(ctx), hold))
				}
			}()
		}
		if snapshot, err = t.writeSnapshot(ctx, view, url, report); err != nil {
			return err
		}
		return errors.Join(t.Vouch(ctx, snapshot.ID), t.Hold(ctx, hold, view.Position()))
	})
	return snapshot, err
}

func (t *Table) writeSnapshot(ctx context.Context, view store.View, url string, report progress.Reporter) (_ *sstio.Snapshot, err error) {
	writer, err := sstio.NewWriter(ctx, url, t.Schema, sstio.Origin{Position: []byte(view.Position().String()), Time: time.Now()})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	task := report.Start("Exporting", 0, progress.Rows)
	defer task.Done()

	pages := make(chan []store.Row, 2)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pages)
		for from := []byte(nil); ; {
			rows, err := view.Scan(running, from, nil, pageRows)
			if err != nil || len(rows) == 0 {
				return err
			}
			from = store.After(rows[len(rows)-1].Key)
			if err := send(running, pages, rows); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		for rows := range pages {
			if err := t.exportRows(writer, rows); err != nil {
				return err
			}
			task.Add(int64(len(rows)))
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return writer.Commit()
}

// exportRows passes on the cells of the schema's families. The writer drops those that are deleted.
func (t *Table) exportRows(writer *sstio.Writer, rows []store.Row) error {
	var key []byte
	for _, row := range rows {
		key = t.Schema.IDKind.AppendKey(key[:0], t.id(row.Key), schema.TombstoneFamily)
		prefix, place := len(key), -1
		for _, cell := range row.Cells {
			if place = t.Schema.FamilyAfter(place, cell.Family); place < 0 && cell.Family != schema.TombstoneFamily && !schema.IsDerived(cell.Family) {
				continue
			}
			key = append(key[:prefix], cell.Family...)
			if err := writer.Add(key, cell.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
