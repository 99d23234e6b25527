package table

import (
	"bytes"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/hugepage"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// output backs the updates that an editor returns, until it is reset.
type output struct {
	// values is the page that is being filled. Earlier values stay where they are.
	values      []byte
	full, spare [][]byte
	written     []store.Cell
	names       []string
	meta        []byte
	size        int
}

// nextPage makes pages ever larger, up to one huge page.
func (o *output) nextPage(need int) {
	const pageBytes = 2 << 20
	if cap(o.values) == pageBytes {
		o.full = append(o.full, o.values[:0])
	}
	if last := len(o.spare) - 1; last >= 0 && need <= pageBytes {
		o.values, o.spare = o.spare[last], o.spare[:last]
		return
	}
	o.values = hugepage.Make[byte](max(need, min(4*cap(o.values), pageBytes)))[:0]
}

func (o *output) reset() {
	o.spare, o.full = append(o.spare, o.full...), o.full[:0]
	o.values, o.written, o.names, o.size = o.values[:0], o.written[:0], o.names[:0], 0
}

// add appends a cell to write, or its removal.
func (o *output) add(family string, cell *cellState) {
	var value []byte
	if cell.stored {
		o.meta = cell.meta.Append(o.meta[:0])
		if need := len(o.meta) + len(cell.payload) + 2; need > cap(o.values)-len(o.values) {
			o.nextPage(need)
		}
		start := len(o.values)
		o.values = schema.AppendCell(o.values, o.meta, cell.payload)
		value = o.values[start:]
		o.size += len(value)
	}
	o.written = append(o.written, store.Cell{Family: family, Value: value})
}

// finish returns the update that takes the stored row to the edited one. It has no cells if there
// is nothing to write, and no change message if readers see no difference. With whole, it also
// restates the cells that stay, to replace an update that was staged earlier.
func (e *editor) finish(whole bool) store.Update {
	firstCell, firstName := len(e.written), len(e.names)
	if whole || e.tombstone.dirty {
		e.add(schema.TombstoneFamily, &e.tombstone)
	}
	for i := range e.cells {
		cell, before, name := &e.cells[i], &e.before[i], e.table.Schema.Families[i].Name
		if whole || cell.dirty {
			e.add(name, cell)
		}
		visible := cell.live() && !e.tombstone.stored
		if visible != before.live() || (visible && !bytes.Equal(cell.payload, before.payload)) {
			e.names = append(e.names, name)
		}
	}
	if e.dropped || whole {
		for _, cell := range e.row.Cells {
			if cell.Family == schema.TombstoneFamily || e.table.Schema.FamilyIndex(cell.Family) >= 0 {
				continue
			}
			if e.dropped { // derived cells, and families that the schema no longer has
				cell.Value = nil
				if !schema.IsDerived(cell.Family) {
					e.names = append(e.names, cell.Family) // A package may still show it.
				}
			}
			e.written = append(e.written, cell)
		}
		slices.Sort(e.names[firstName:])
		slices.SortFunc(e.written[firstCell:], func(a, b store.Cell) int { return strings.Compare(a.Family, b.Family) })
	}
	return store.Update{
		Key:     e.row.Key,
		Stamp:   e.row.Stamp,
		Cells:   slices.Clip(e.written[firstCell:]),
		Changed: slices.Clip(e.names[firstName:]),
	}
}
