package table

import (
	"context"

	"github.com/winnow-project/winnow/table/store"
)

// A table that was restored from a backup, or copied, has its original's log id and gives the same positions to other
// changes. So a position that is kept outside the table is believed only if the table has vouched for it. A backup
// holds nothing that was vouched for after it was taken.
const vouchedPrefix = "vouched/"

// Vouch records that what was made from a snapshot may by now have reached any position up to the log's end.
// Call it before such a position is published.
func (t *Table) Vouch(ctx context.Context, snapshotID string) error {
	_, end, err := t.store.Bounds(ctx)
	if err != nil {
		return err
	}
	return t.setMark(ctx, vouchedPrefix+snapshotID, []byte(end.String()))
}

// CheckVouched returns a *store.PositionError unless the log can be read from the position of a snapshot, or of
// something made from it, and holds the changes that led there.
func (t *Table) CheckVouched(ctx context.Context, snapshotID string, position Position) error {
	if err := t.checkPosition(ctx, position); err != nil {
		return err
	}
	mark, err := t.mark(ctx, vouchedPrefix+snapshotID)
	if err != nil {
		return err
	}
	vouched, err := store.ParsePosition(string(mark))
	if err != nil {
		return err
	}
	return position.Within(Position{}, vouched)
}

// forgetVouched removes the marks that only positions which were trimmed could use.
func (t *Table) forgetVouched(ctx context.Context) error {
	first, _, err := t.store.Bounds(ctx)
	if err != nil {
		return err
	}
	marks, err := t.store.Marks(ctx, vouchedPrefix)
	if err != nil {
		return err
	}
	useless := map[string][]byte{}
	for name, mark := range marks {
		if vouched, err := store.ParsePosition(string(mark)); err == nil && first.Since(vouched) > 0 {
			useless[name] = nil
		}
	}
	return t.compareAndSwap(ctx, nil, useless, nil)
}
