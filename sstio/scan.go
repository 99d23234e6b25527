package sstio

import (
	"bytes"
	"container/heap"
	"context"
	"fmt"

	"github.com/winnow-project/winnow/internal/minheap"
	"github.com/winnow-project/winnow/internal/rocks"
)

// pairsPerContextCheck keeps cancellation prompt and off the hot path.
const pairsPerContextCheck = 4096

// A run is a sorted sequence of pairs: one SST file, or a checkpoint's column family.
type run struct {
	url   string
	first []byte // No key is smaller.
	age   int    // In a capture, the younger of two runs has the newer version of a key.
	open  func() (openSource, error)

	source openSource
	cursor *rocks.Cursor
}

func (r *run) close() {
	r.cursor.Close()
	r.source.close()
}

// A scanner merges the pairs of runs in key order. It opens a run only on
// reaching its first key, so files that do not overlap are read one at a time.
type scanner struct {
	key, value []byte // Valid until the next call to next.
	err        error

	ctx     context.Context
	span    rocks.Span
	waiting []run // Sorted by first key.
	active  minheap.Of[*run]
	pairs   int

	// layered is set if the runs hold every version of a key, newest first, and an empty value for a removal.
	layered  bool
	previous []byte
}

func (s *scanner) next() bool {
	if !s.layered {
		return s.step() && s.isOnlyVersion()
	}
	for s.step() {
		if bytes.Equal(s.key, s.previous) {
			continue
		}
		if s.previous = append(s.previous[:0], s.key...); len(s.value) > 0 {
			return true
		}
	}
	return false
}

func (s *scanner) step() bool {
	if s.pairs%pairsPerContextCheck == 0 && s.err == nil {
		s.err = s.ctx.Err()
	}
	s.pairs++
	if s.err == nil && len(s.active) > 0 {
		s.advance()
	}
	for s.err == nil && len(s.waiting) > 0 &&
		(len(s.active) == 0 || bytes.Compare(s.waiting[0].first, s.active[0].cursor.Key) <= 0) {
		s.activate(s.waiting[0])
		s.waiting = s.waiting[1:]
	}
	if s.err != nil || len(s.active) == 0 {
		return false
	}
	s.key, s.value = s.active[0].cursor.Key, s.active[0].cursor.Value
	return true
}

func (s *scanner) isOnlyVersion() bool {
	// A second run at the same key would be a child of the heap's root.
	for _, other := range s.active[1:min(len(s.active), 3)] {
		if bytes.Equal(other.cursor.Key, s.key) {
			s.err = unsupportedf(s.active[0].url, "key %s is also in %s, and without a MANIFEST nothing says which is newer; give the whole checkpoint",
				quoteKey(s.key), other.url)
		}
	}
	return s.err == nil
}

func (s *scanner) advance() {
	switch top := s.active[0]; {
	case !top.cursor.Next():
		s.retire(top)
		heap.Pop(&s.active)
	case len(s.active) > 1:
		heap.Fix(&s.active, 0)
	}
}

func (s *scanner) activate(r run) {
	if r.source, s.err = r.open(); s.err != nil {
		return
	}
	if r.cursor = r.source.Scan(s.span); r.cursor.Next() {
		heap.Push(&s.active, &r)
	} else {
		s.retire(&r)
	}
}

func (s *scanner) retire(r *run) {
	if err := r.cursor.Err(); err != nil {
		s.err = fromRocksDB(r.url, r.cursor.Key, err)
	}
	r.close()
}

// malformedf reports that the current pair does not fit the table.
func (s *scanner) malformedf(format string, args ...any) error {
	return &CorruptError{File: s.active[0].url, Key: bytes.Clone(s.key), Err: fmt.Errorf(format, args...)}
}

func (s *scanner) close() {
	for _, r := range s.active {
		r.close()
	}
}

func (r *run) Before(other *run) bool {
	order := bytes.Compare(r.cursor.Key, other.cursor.Key)
	return order < 0 || order == 0 && r.age < other.age
}

// successor returns the least key above all keys that start with prefix, or nil if there is none.
func successor(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}
