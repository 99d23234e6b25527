// Package table gives meaning to the cells of a store: upserts, tombstones, the precedence of bulk
// and streamed writes, derived cells, the change log, bulk loads and exports.
package table

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/store"
)

// hotRowBackoff spreads out the writers of a row that they keep taking from each other.
var hotRowBackoff = retry.Backoff{First: time.Millisecond, Longest: 8 * time.Millisecond}

// Table is a schema over a store. It is safe for concurrent use.
type Table struct {
	Schema *schema.Table
	// Mapping turns records into the patches that writes take.
	Mapping *patch.Mapping

	store      store.Store
	shown      *schema.Table // whose families a Row has
	converters sync.Pool
}

// Open returns the table that s holds, which stays the caller's to close. It refuses a schema that
// would misread the stored cells.
func Open(ctx context.Context, s store.Store, described *schema.Table, options patch.Options) (*Table, error) {
	mapping, err := patch.NewMapping(described, options)
	if err != nil {
		return nil, err
	}
	t := newTable(s, described, described, mapping)
	if err := t.adoptSchema(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

func newTable(s store.Store, described, shown *schema.Table, mapping *patch.Mapping) *Table {
	t := &Table{Schema: described, Mapping: mapping, store: s, shown: shown}
	t.converters.New = func() any { return mapping.NewConverter() }
	return t
}

// Showing returns the same table, but that its rows have the families of an earlier or later schema of it,
// such as the one in a package.
func (t *Table) Showing(other *schema.Table) *Table {
	return newTable(t.store, t.Schema, other, t.Mapping)
}

// key returns the store's key for a row: the part of its cells' keys before the colon.
func (t *Table) key(id schema.ID) []byte {
	if t.Schema.IDKind == schema.IntIDs {
		return id
	}
	key := t.Schema.IDKind.AppendKey(make([]byte, 0, len(id)+2), id, "")
	return key[:len(key)-1]
}

func (t *Table) id(key []byte) schema.ID {
	if t.Schema.IDKind == schema.IntIDs {
		return key
	}
	return slices.Clip(key[:len(key)-1])
}

func (t *Table) rowError(key []byte, family string, err error) error {
	return fmt.Errorf("table %s, row %s, family %q: %w", t.Schema.Name, t.Schema.IDKind.Format(t.id(key)), family, err)
}

// compareAndSwap reads the rows at keys, which are distinct, and writes what change makes of each.
// A row that another writer got to first goes through change again. The marks commit with the last row.
func (t *Table) compareAndSwap(ctx context.Context, keys [][]byte, marks map[string][]byte,
	change func(i int, stored store.Row) (store.Update, error),
) error {
	places := make([]int, len(keys))
	for i := range places {
		places[i] = i
	}
	for attempt := 0; ; attempt++ {
		rows, err := t.store.Read(ctx, keys)
		if err != nil {
			return err
		}
		batch := store.Batch{Updates: make([]store.Update, 0, len(rows)), Marks: marks}
		for i, row := range rows {
			update, err := change(places[i], row)
			if err != nil {
				return err
			}
			if len(update.Cells) > 0 {
				places[len(batch.Updates)] = places[i]
				batch.Updates = append(batch.Updates, update)
			}
		}
		if len(batch.Updates) == 0 && len(marks) == 0 {
			return nil
		}
		refused, err := t.store.Write(ctx, batch)
		if err != nil || len(refused) == 0 {
			return err
		}
		keys = make([][]byte, len(refused))
		for i, at := range refused {
			keys[i], places[i] = batch.Updates[at].Key, places[at]
		}
		if attempt > 1 {
			if err := retry.Sleep(ctx, hotRowBackoff.After(attempt-1)); err != nil {
				return err
			}
		}
	}
}

func (t *Table) setMark(ctx context.Context, name string, value []byte) error {
	_, err := t.store.Write(ctx, store.Batch{Marks: map[string][]byte{name: value}})
	return err
}

func (t *Table) mark(ctx context.Context, name string) ([]byte, error) {
	marks, err := t.store.Marks(ctx, name)
	return marks[name], err
}
