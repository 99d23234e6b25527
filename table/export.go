package table

import (
	"cmp"
	"context"
	"errors"
	"runtime"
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
	err = t.withView(ctx, func(view store.View) (err error) {
		snapshot, err = t.snapshotAt(ctx, url, view.Position(), func(origin sstio.Origin) (*sstio.Snapshot, error) {
			return t.writeSnapshot(ctx, view, url, origin, report)
		})
		return err
	})
	return snapshot, err
}

// Capture is Export for one build, into an empty folder. Where the store has files, it takes those and reads no
// row: see [sstio.NewCapture]. The snapshot may then show writes from after its position, as an export of Kvrocks may.
func (t *Table) Capture(ctx context.Context, url string, report progress.Reporter) (*sstio.Snapshot, error) {
	keeper, ok := t.store.(store.FileKeeper)
	if !ok {
		return t.Export(ctx, url, report)
	}
	_, end, err := t.store.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	return t.snapshotAt(ctx, url, end, func(origin sstio.Origin) (*sstio.Snapshot, error) {
		kept, held, err := keeper.Files(ctx)
		if err != nil {
			return nil, err
		}
		files := make([]sstio.StoreFile, len(kept))
		for i, file := range kept {
			files[i] = sstio.StoreFile(file)
		}
		task := report.Start("Exporting", 0, progress.Bytes)
		defer task.Done()
		snapshot, err := sstio.NewCapture(ctx, url, t.Schema, origin, files, task)
		return snapshot, errors.Join(err, held.Close())
	})
}

// snapshotAt holds the log at a position for the snapshot that write makes, and vouches for that.
func (t *Table) snapshotAt(ctx context.Context, url string, position Position, write func(sstio.Origin) (*sstio.Snapshot, error)) (_ *sstio.Snapshot, err error) {
	hold := SnapshotHoldPrefix + url
	holds, err := t.Holds(ctx, hold)
	if err != nil {
		return nil, err
	}
	// The hold of a snapshot that is being replaced is earlier, and stays until that one is gone.
	if _, replacing := holds[hold]; !replacing {
		if err := t.Hold(ctx, hold, position); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, t.Release(context.WithoutCancel(ctx), hold))
			}
		}()
	}
	snapshot, err := write(sstio.Origin{Position: []byte(position.String()), Time: time.Now()})
	if err != nil {
		return nil, err
	}
	return snapshot, errors.Join(t.Vouch(ctx, snapshot.ID), t.Hold(ctx, hold, position))
}

// rowsBeforeSharing keeps the parts of an export, and so its files, from being small.
const rowsBeforeSharing = 8 * pageRows

// writeSnapshot has a scan on each core. Nothing tells how the ids are spread, so a scan gives the upper half of its keys to any core that is idle.
func (t *Table) writeSnapshot(ctx context.Context, view store.View, url string, origin sstio.Origin, report progress.Reporter) (_ *sstio.Snapshot, err error) {
	writer, err := sstio.NewWriter(ctx, url, t.Schema, origin)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	task := report.Start("Exporting", 0, progress.Rows)
	defer task.Done()

	group, running := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxLoadWorkers))
	var scan func(from, to []byte) error
	scan = func(from, to []byte) error {
		part := writer.NewPart()
		for scanned := 0; ; {
			rows, err := view.Scan(running, from, to, pageRows)
			if err == nil {
				err = t.exportRows(part, rows)
			}
			if err != nil || len(rows) == 0 {
				return cmp.Or(err, part.Finish())
			}
			task.Add(int64(len(rows)))
			last := rows[len(rows)-1].Key
			from, scanned = store.After(last), scanned+len(rows)
			middle, end := boundBetween(last, to), to
			if middle != nil && scanned >= rowsBeforeSharing && group.TryGo(func() error { return scan(middle, end) }) {
				to = middle
			}
		}
	}
	group.Go(func() error { return scan(nil, []byte{0xFF}) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return writer.Commit()
}

// boundBetween returns a bound about halfway from a row's key to a greater bound, or nil. No key is a proper
// prefix of it, so it falls among no row's cells.
func boundBetween(key, bound []byte) []byte {
	below := false // The bytes so far are less than the bound's.
	for i, low := range key {
		high := 0x100
		if !below {
			high = int(bound[i])
		}
		if high-int(low) >= 2 {
			return append(key[:i:i], byte((int(low)+high)/2))
		}
		below = below || high > int(low)
	}
	return nil
}

// exportRows passes on the cells of the schema's families. The part drops those that are deleted.
func (t *Table) exportRows(part *sstio.Part, rows []store.Row) error {
	var key []byte
	for _, row := range rows {
		key = t.Schema.IDKind.AppendKey(key[:0], t.id(row.Key), schema.TombstoneFamily)
		prefix, place := len(key), -1
		for _, cell := range row.Cells {
			if place = t.Schema.FamilyAfter(place, cell.Family); place < 0 && cell.Family != schema.TombstoneFamily && !schema.IsDerived(cell.Family) {
				continue
			}
			key = append(key[:prefix], cell.Family...)
			if err := part.Add(key, cell.Value); err != nil {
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
