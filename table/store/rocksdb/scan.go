package rocksdb

/*
#cgo noescape copy_pairs
#cgo nocallback copy_pairs
#include <stdlib.h>
#include <string.h>
#include "rocksdb/c.h"

typedef struct {
  size_t used;
  size_t needed;  // The size of the next pair, if that did not fit.
} copied_pairs;

// Copies up to limit pairs, each as u32 key size | u32 value size | key | value, and moves past them.
// Given a row's key, it first seeks that if it is further on, and stops at the end of the row.
static copied_pairs copy_pairs(rocksdb_iterator_t* it, const char* row, size_t row_size, char* buffer, size_t capacity, size_t limit) {
  copied_pairs copied = {0, 0};
  if (row_size > 0 && rocksdb_iter_valid(it)) {
    rocksdb_slice_t key = rocksdb_iter_key_slice(it);
    int order = memcmp(key.data, row, key.size < row_size ? key.size : row_size);
    if (order < 0 || (order == 0 && key.size < row_size)) rocksdb_iter_seek(it, row, row_size);
  }
  for (; limit > 0 && rocksdb_iter_valid(it); limit--, rocksdb_iter_next(it)) {
    rocksdb_slice_t key = rocksdb_iter_key_slice(it);
    if (row_size > 0 && (key.size <= row_size || memcmp(key.data, row, row_size) != 0)) break;
    rocksdb_slice_t value = rocksdb_iter_value_slice(it);
    uint32_t sizes[] = {key.size, value.size};
    size_t size = sizeof sizes + key.size + value.size;
    if (size > capacity - copied.used) {
      copied.needed = size;
      break;
    }
    char* at = buffer + copied.used;
    memcpy(at, sizes, sizeof sizes);
    memcpy(at + sizeof sizes, key.data, key.size);
    memcpy(at + sizeof sizes + key.size, value.data, value.size);
    copied.used += size;
  }
  return copied;
}
*/
import "C"

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/winnow-project/winnow/table/store"
)

const (
	// These end a page of large rows before its row limit.
	maxScanBytes = 4 << 20
	maxScanCells = 8 << 10

	pairHeaderSize = 8
)

// cursor takes many pairs from a RocksDB iterator with each call into C. What it returns stays valid.
type cursor struct {
	it *C.rocksdb_iterator_t
	// unread holds whole pairs, and its spare capacity is where the next ones go. No byte is written twice.
	unread []byte
	total  int
}

// iterate gives walk a cursor over the keys below end, in a snapshot or else the current state.
func (s *Store) iterate(at *snapshot, end []byte, walk func(*cursor) error) error {
	bound := C.CBytes(end) // RocksDB keeps the pointer.
	defer C.free(bound)
	options := C.rocksdb_readoptions_create()
	defer C.rocksdb_readoptions_destroy(options)
	C.rocksdb_readoptions_set_iterate_upper_bound(options, (*C.char)(bound), size(end))
	if at != nil {
		C.rocksdb_readoptions_set_snapshot(options, at)
		C.rocksdb_readoptions_set_fill_cache(options, 0) // a scan would evict what the live writes need
	}
	c := &cursor{it: C.rocksdb_create_iterator(s.db.c, options)}
	defer C.rocksdb_iter_destroy(c.it)
	if err := walk(c); err != nil {
		return err
	}
	if err := c.err(); err != nil {
		return fmt.Errorf("read the table in %s: %w", s.dir, err)
	}
	return nil
}

// err tells corruption from the end, since an iterator just stops at both.
func (c *cursor) err() error {
	var message *C.char
	C.rocksdb_iter_get_error(c.it, &message)
	return takeError(&message)
}

func (c *cursor) seek(key []byte) { C.rocksdb_iter_seek(c.it, chars(key), size(key)) }

// from yields the pairs from a key on, and reads none ahead.
func (c *cursor) from(key []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for c.seek(key); ; {
			c.fill(nil, 1)
			if len(c.unread) == 0 || !yield(c.take()) {
				return
			}
		}
	}
}

// fill reads no more than ahead pairs, of the row with a key or, given nil, of any. Nothing may be unread.
// It reports whether it stopped for lack of room.
func (c *cursor) fill(row []byte, ahead int) (full bool) {
	for {
		copied := C.copy_pairs(c.it, chars(row), size(row), chars(c.unread), C.size_t(cap(c.unread)), C.size_t(ahead))
		if copied.used > 0 || copied.needed == 0 {
			c.unread = c.unread[:copied.used]
			return copied.needed > 0
		}
		c.unread = make([]byte, 0, int(copied.needed)+min(1<<10+c.total, 128<<10))
	}
}

// take returns the first unread pair.
func (c *cursor) take() (key, value []byte) {
	keyEnd := pairHeaderSize + int(binary.NativeEndian.Uint32(c.unread))
	end := keyEnd + int(binary.NativeEndian.Uint32(c.unread[pairHeaderSize/2:]))
	key, value = c.unread[pairHeaderSize:keyEnd:keyEnd], c.unread[keyEnd:end:end]
	c.unread = c.unread[end:]
	c.total += end
	return key, value
}

// scan reads whole rows from where a cursor stands.
func (s *Store) scan(pairs *cursor, limit int) ([]store.Row, error) {
	rows := make([]store.Row, 0, min(limit, 4096))
	var cells []store.Cell
	var families familyNames
	for first := 0; ; {
		if len(pairs.unread) == 0 {
			ahead := min(limit-len(rows), max(maxScanCells-len(cells), 16)) + 1
			pairs.fill(nil, ahead)
			if len(pairs.unread) == 0 {
				return rows, nil
			}
		}
		key, value := pairs.take()
		colon := bytes.LastIndexByte(key, ':')
		if colon < 1 {
			return nil, fmt.Errorf("the table in %s is damaged: key %q names no family", s.dir, key)
		}
		if len(rows) == 0 || !bytes.Equal(key[:colon], rows[len(rows)-1].Key) {
			if len(rows) >= limit || len(rows) > 0 && (pairs.total >= maxScanBytes || len(cells) >= maxScanCells) {
				return rows, nil
			}
			if len(rows) == 1 { // Rows are mostly alike, and the earlier ones would keep each outgrown array alive.
				cells = slices.Grow(cells, min(len(cells)*cap(rows), maxScanCells))
			}
			rows, first = append(rows, store.Row{Key: key[:colon:colon]}), len(cells)
		}
		cells = append(cells, store.Cell{Family: families.intern(key[colon+1:]), Value: value})
		rows[len(rows)-1].Cells = cells[first:len(cells):len(cells)]
	}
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
