package table

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/store"
)

// packedPatches is one or more patches to a row, in order. Each has, for every family of the table,
// a zero if it leaves the family alone, or else uvarint(length+1) and the family's patch.
type packedPatches []byte

// append adds the part of a patch that falls in the owned families.
func (p packedPatches) append(families [][]byte, owns []bool) packedPatches {
	for i, owned := range owns {
		if owned && i < len(families) && families[i] != nil {
			p = append(binary.AppendUvarint(p, uint64(len(families[i])+1)), families[i]...)
		} else {
			p = append(p, 0)
		}
	}
	return p
}

func (p packedPatches) next() (familyPatch []byte, touched bool, rest packedPatches) {
	length, n := binary.Uvarint(p)
	if length == 0 {
		return nil, false, p[n:]
	}
	end := n + int(length) - 1
	return p[n:end], true, p[end:]
}

type cellState struct {
	stored  bool
	dirty   bool
	meta    schema.Meta
	payload []byte
}

func (c *cellState) live() bool { return c.stored && !c.meta.Deleted }

// editor works out what writes make of one row at a time. Every write goes through it, whether
// single or bulk. It reuses its buffers, so that a load allocates nothing per row.
type editor struct {
	table *Table

	row       store.Row
	version   uint64
	tombstone cellState
	cells     []cellState // by family
	before    []cellState // cells as readers saw them at begin
	dropped   bool        // the derived cells go
	skipped   int         // cells that a write would have changed, but had to yield

	merged   []mergedFamily
	spare    []byte
	payloads []byte // backs the payloads that were set since begin

	output
}

// mergedFamily is a family's payload while patches are applied to it.
type mergedFamily struct {
	touched bool
	payload []byte
	buffer  []byte
}

func (t *Table) newEditor() *editor {
	n := len(t.Schema.Families)
	return &editor{table: t, cells: make([]cellState, n), before: make([]cellState, n), merged: make([]mergedFamily, n)}
}

func (e *editor) begin(row store.Row) error {
	e.row, e.version, e.tombstone, e.dropped, e.skipped = row, 0, cellState{}, false, 0
	e.payloads = e.payloads[:0]
	clear(e.cells)
	var cell Cell
	for _, raw := range row.Cells {
		if schema.IsDerived(raw.Family) {
			continue
		}
		if err := e.table.parseCell(&cell, row.Key, raw); err != nil {
			return err
		}
		e.version = max(e.version, cell.Meta.Version)
		state := cellState{stored: true, meta: cell.Meta, payload: cell.Payload}
		if raw.Family == schema.TombstoneFamily {
			e.tombstone = state
		} else if i := e.table.Schema.FamilyIndex(raw.Family); i >= 0 {
			e.cells[i] = state
		}
	}
	if copy(e.before, e.cells); e.tombstone.stored {
		clear(e.before)
	}
	return nil
}

// exists reports whether readers would see the row as it is now.
func (e *editor) exists() bool {
	return !e.tombstone.stored && slices.ContainsFunc(e.cells, func(c cellState) bool { return c.live() })
}

// set gives a cell its content. If that is no change, the cell keeps its version, and is written
// only if later writers need to know that the value still held.
func (e *editor) set(cell *cellState, a *author, deleted bool, payload []byte, version uint64) {
	meta := a.meta
	meta.Deleted, meta.Version = deleted, cell.meta.Version
	if !cell.stored || cell.meta.Deleted != deleted || !bytes.Equal(cell.payload, payload) {
		start := len(e.payloads)
		e.payloads = append(e.payloads, payload...)
		cell.payload, meta.Version, e.version = e.payloads[start:], version, version
	} else if meta.Streamed == cell.meta.Streamed && meta.Time <= cell.meta.Time &&
		bytes.Compare(meta.Position, cell.meta.Position) <= 0 {
		return
	}
	cell.stored, cell.dirty, cell.meta = true, true, meta
}

// upsert applies patches as one write.
func (e *editor) upsert(a *author, patches packedPatches) error {
	if err := e.merge(patches); err != nil {
		return err
	}
	version := e.version + 1
	reviving := e.tombstone.stored && a.ownsRow
	blocked := reviving && a.yieldsTo(&e.tombstone)
	for i := range e.cells {
		cell, merged := &e.cells[i], &e.merged[i]
		switch {
		case !merged.touched:
		case blocked || a.yieldsTo(cell):
			if blocked || !cell.live() || !bytes.Equal(cell.payload, merged.payload) {
				e.skipped++
			}
		default:
			if reviving { // the row's version must outlive the tombstone
				cell.stored, e.tombstone = false, cellState{dirty: true}
			}
			e.set(cell, a, false, merged.payload, version)
		}
	}
	return nil
}

// merge fills e.merged with the current payloads after the patches.
func (e *editor) merge(patches packedPatches) (err error) {
	for i := range e.merged {
		e.merged[i].touched, e.merged[i].payload = false, e.cells[i].payload
	}
	for len(patches) > 0 {
		for i := range e.merged {
			familyPatch, touched, rest := patches.next()
			patches = rest
			if !touched {
				continue
			}
			m := &e.merged[i]
			m.touched = true
			if len(m.payload) == 0 {
				m.payload = patch.Payload(familyPatch)
				continue
			}
			if m.payload, err = e.table.Mapping.Apply(e.spare[:0], i, m.payload, familyPatch); err != nil {
				return e.table.rowError(e.row.Key, e.table.Schema.Families[i].Name, err)
			}
			m.buffer, e.spare = m.payload, m.buffer
		}
	}
	return nil
}

// delete removes the author's cells, and hides the others too if the author owns the row.
func (e *editor) delete(a *author) {
	version := e.version + 1
	if a.ownsRow {
		if a.yieldsTo(&e.tombstone) {
			return
		}
		e.set(&e.tombstone, a, true, nil, version)
		e.dropped = true
	}
	for i := range e.cells {
		switch cell := &e.cells[i]; {
		case !a.owns[i]:
		case a.yieldsTo(cell):
			if cell.live() {
				e.skipped++
			}
		// With no tombstone, only a deleted cell can stop an older write that is still to come.
		case cell.stored || !a.ownsRow:
			e.set(cell, a, true, nil, version)
		}
	}
}

// outranked reports whether the author must yield to a live cell for which matters is true.
func (e *editor) outranked(a *author, matters func(family int, cell *cellState) bool) bool {
	for i := range e.cells {
		if cell := &e.cells[i]; cell.live() && a.yieldsTo(cell) && matters(i, cell) {
			return true
		}
	}
	return false
}
