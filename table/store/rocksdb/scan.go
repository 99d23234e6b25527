package rocksdb

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	"github.com/winnow-project/winnow/table/store"
)

const (
	// These end a page of large rows before its row limit.
	maxScanBytes = 4 << 20
	maxScanCells = 8 << 10

	maxCopyBlock = 128 << 10
)

// rowCopier copies rows out of RocksDB into a few large allocations.
type rowCopier struct {
	*cursor
	// The spare capacity of block and cells is where the next ones go. Nothing is written twice.
	block    []byte
	cells    []store.Cell
	families familyNames

	copiedBytes, copiedCells int
}

func (r *rowCopier) copy(data []byte) []byte {
	if len(data) >= cap(r.block)-len(r.block) {
		r.block = make([]byte, 0, len(data)+min(1<<10+r.copiedBytes, maxCopyBlock))
	}
	start := len(r.block)
	r.block = append(r.block, data...)
	r.copiedBytes += len(data)
	return slices.Clip(r.block[start:])
}

// cellsOf consumes the cells of a row, if the cursor stands at its first.
func (r *rowCopier) cellsOf(row []byte) []store.Cell {
	if usual := len(r.cells); cap(r.cells)-usual < max(usual, 1) {
		r.cells = make([]store.Cell, 0, usual+min(4+r.copiedCells, 1024))
	} else {
		r.cells = r.cells[usual:]
	}
	for ; len(r.key) > len(row) && bytes.HasPrefix(r.key, row); r.next() {
		r.cells = append(r.cells, store.Cell{Family: r.families.intern(r.key[len(row)+1:]), Value: r.copy(r.value())})
	}
	if r.copiedCells += len(r.cells); len(r.cells) == 0 {
		return nil
	}
	return slices.Clip(r.cells)
}

// scan reads whole rows from where a cursor stands.
func (s *Store) scan(c *cursor, limit int) ([]store.Row, error) {
	rows, copier := make([]store.Row, 0, min(limit, 4096)), rowCopier{cursor: c}
	for c.key != nil && len(rows) < limit && copier.copiedBytes < maxScanBytes && copier.copiedCells < maxScanCells {
		colon := bytes.LastIndexByte(c.key, ':')
		if colon < 1 {
			return nil, fmt.Errorf("the table in %s is damaged: key %q names no family", s.dir, c.key)
		}
		key := copier.copy(c.key[:colon])
		rows = append(rows, store.Row{Key: key, Cells: copier.cellsOf(key)})
	}
	return rows, nil
}

// familyNames makes a string of each name once.
type familyNames struct {
	sorted []string
	next   int // The place after the last name that was asked for, which is where a row's next family mostly is.
}

func (f *familyNames) intern(name []byte) string {
	at := f.next
	if at == len(f.sorted) || f.sorted[at] != string(name) {
		at = sort.Search(len(f.sorted), func(i int) bool { return f.sorted[i] >= string(name) })
		if at == len(f.sorted) || f.sorted[at] != string(name) {
			f.sorted = slices.Insert(f.sorted, at, string(name))
		}
	}
	f.next = at + 1
	return f.sorted[at]
}
