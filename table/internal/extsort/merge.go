package extsort

import (
	"bytes"
	"container/heap"
	"fmt"
	"slices"
	"sort"
)

// Reader yields the records in order, and only moves forward.
type Reader struct {
	cursors cursorHeap
	err     error
}

type cursor struct {
	current record // the rest of the block in buffer
	prefix  uint64
	buffer  []byte
	run     // with the blocks that are not yet read
}

// NewReader returns a reader at the first record.
func (s *Sorter) NewReader() *Reader {
	r := &Reader{}
	for _, run := range s.runs {
		if c := (&cursor{run: run}); r.fill(c) {
			r.cursors = append(r.cursors, c)
		}
	}
	heap.Init(&r.cursors)
	return r
}

// Valid reports whether the reader is at a record. If not, check Err.
func (r *Reader) Valid() bool { return len(r.cursors) > 0 && r.err == nil }

// Err returns the error that stopped the reader.
func (r *Reader) Err() error { return r.err }

// Key is valid until the reader moves.
func (r *Reader) Key() []byte { return r.cursors[0].current.key() }

// Value is valid until the reader moves.
func (r *Reader) Value() []byte { return r.cursors[0].current.value() }

// Next moves to the next record.
func (r *Reader) Next() {
	c := r.cursors[0]
	c.current = c.current[c.current.size():]
	if r.fill(c) {
		heap.Fix(&r.cursors, 0)
	} else {
		heap.Pop(&r.cursors)
	}
}

// SkipTo moves on to the first record whose key is at least key, without reading the blocks between.
func (r *Reader) SkipTo(key []byte) {
	for r.Valid() && bytes.Compare(r.Key(), key) < 0 {
		c := r.cursors[0]
		before := sort.Search(len(c.blocks), func(i int) bool { return bytes.Compare(c.blocks[i].firstKey, key) >= 0 })
		if before > 0 {
			c.blocks, c.current = c.blocks[before-1:], nil
			if !r.fill(c) {
				return
			}
		}
		for len(c.current) > c.current.size() && bytes.Compare(c.current[c.current.size():].key(), key) < 0 {
			c.current = c.current[c.current.size():]
		}
		r.Next()
	}
}

// fill reads the next block if the current one is used up, and reports whether there is a record.
func (r *Reader) fill(c *cursor) bool {
	if len(c.current) == 0 {
		if len(c.blocks) == 0 {
			return false
		}
		next := c.blocks[0]
		c.buffer = slices.Grow(c.buffer[:0], next.size)[:next.size]
		if _, err := c.file.ReadAt(c.buffer, next.offset); err != nil {
			r.err = fmt.Errorf("read the sorted input: %w", err)
			return false
		}
		c.current, c.blocks = c.buffer, c.blocks[1:]
	}
	c.prefix = c.current.prefix()
	return true
}

type cursorHeap []*cursor

func (h *cursorHeap) Len() int      { return len(*h) }
func (h *cursorHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *cursorHeap) Push(any)      { panic("the heap only shrinks") }

func (h *cursorHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *cursorHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	return bytes.Compare(a.current.sortKey(), b.current.sortKey()) < 0
}
