package table

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// Derived is a cell that was computed from other cells of its row. Make one with Row.Derive.
type Derived struct {
	ID schema.ID
	// Family starts with schema.DerivedPrefix.
	Family string
	// Payload is opaque to the table, and so holds its own fingerprint. An empty one removes the cell.
	Payload []byte
	// Inputs holds the version of each family that was read, or 0 for one that the row lacked.
	Inputs map[string]uint64
	// Announce adds a change message, for a cell that changes what an index holds.
	Announce bool
}

// Derive returns a derived cell that is good while the input families stay as they are in r.
func (r Row) Derive(family string, payload []byte, inputs ...string) Derived {
	d := Derived{ID: r.ID, Family: family, Payload: payload, Inputs: make(map[string]uint64, len(inputs))}
	for _, input := range inputs {
		cell, _ := r.Cell(input)
		d.Inputs[input] = cell.Meta.Version
	}
	return d
}

func (d *Derived) holdsFor(row Row) bool {
	for family, version := range d.Inputs {
		if cell, _ := row.Cell(family); cell.Meta.Version != version {
			return false
		}
	}
	return row.Exists()
}

// WriteDerived stores the cells whose rows still exist with the same inputs, so that a slow
// computation cannot overwrite the result of a newer edit. It reports which those were.
func (t *Table) WriteDerived(ctx context.Context, cells []Derived) (stored []bool, err error) {
	for _, d := range cells {
		if !schema.IsDerived(d.Family) || strings.Contains(d.Family, ":") {
			return nil, fmt.Errorf("derived family %q must start with %q and have no colon", d.Family, schema.DerivedPrefix)
		}
	}
	rows, err := t.groupByRow(len(cells), func(i int) schema.ID { return cells[i].ID })
	if err != nil {
		return nil, err
	}
	stored = make([]bool, len(cells))
	var out output
	var room []Cell
	latest := map[string]*Derived{}
	return stored, t.compareAndSwap(ctx, rows.keys, nil, func(at int, raw store.Row) (store.Update, error) {
		row, err := t.visible(raw, room)
		room = row.Cells
		clear(latest)
		for i := rows.first[at]; i >= 0; i = rows.next[i] {
			if stored[i] = cells[i].holdsFor(row); stored[i] {
				latest[cells[i].Family] = &cells[i]
			}
		}
		update, first := store.Update{Key: raw.Key, Stamp: raw.Stamp}, len(out.written)
		for _, family := range slices.Sorted(maps.Keys(latest)) {
			d := latest[family]
			old, _ := row.Cell(family)
			if bytes.Equal(old.Payload, d.Payload) {
				continue
			}
			out.add(family, &cellState{stored: len(d.Payload) > 0, meta: schema.Meta{Version: old.Meta.Version + 1}, payload: d.Payload})
			if d.Announce {
				update.Changed = append(update.Changed, family)
			}
		}
		update.Cells = out.written[first:]
		return update, err
	})
}

const derivedNotePrefix = "derived/"

// DerivedNotes returns, by name, what those who compute derived cells have noted of their progress.
// Unlike a hold, a note does not keep the change log from being trimmed.
func (t *Table) DerivedNotes(ctx context.Context) (map[string][]byte, error) {
	marks, err := t.store.Marks(ctx, derivedNotePrefix)
	notes := make(map[string][]byte, len(marks))
	for name, note := range marks {
		notes[strings.TrimPrefix(name, derivedNotePrefix)] = note
	}
	return notes, err
}

// SetDerivedNote stores a note durably. An empty one is removed.
func (t *Table) SetDerivedNote(ctx context.Context, name string, note []byte) error {
	return t.setMark(ctx, derivedNotePrefix+name, note)
}
