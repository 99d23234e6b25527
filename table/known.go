package table

import (
	"context"
	"errors"
	"iter"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// KnownIDs yields, in order, the id of every row that the table has or has had.
func (t *Table) KnownIDs(ctx context.Context) iter.Seq2[schema.ID, error] {
	return func(yield func(schema.ID, error) bool) {
		errStopped := errors.New("stopped")
		err := t.scanStored(ctx, nil, nil, func(stored store.Row) error {
			if !yield(t.id(stored.Key), nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}
