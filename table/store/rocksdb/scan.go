package rocksdb

/*
#cgo noescape copy_pairs
#cgo nocallback copy_pairs
#include <stdint.h>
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
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/table/store"
)

const (
	// These end a page of large rows before its row limit.
	maxScanBytes = 4 << 20
	maxScanCells = 8 << 10

	pairHeaderSize = 8
)

// pairReader takes many pairs from an iterator with each call into C, where grocksdb makes four calls for one.
type pairReader struct {
	it *C.rocksdb_iterator_t
	// unread holds whole pairs, and its spare capacity is where the next ones go. No byte is written twice.
	unread []byte
	total  int
}

func newPairReader(it *grocksdb.Iterator) *pairReader {
	// grocksdb has no accessor for its handle.
	return &pairReader{it: (*C.rocksdb_iterator_t)(reflect.ValueOf(it).Elem().FieldByName("c").UnsafePointer())}
}

// fill reads no more than ahead pairs, of the row with a key or, given nil, of any. Nothing may be unread.
// It reports whether it stopped for lack of room.
func (r *pairReader) fill(row []byte, ahead int) (full bool) {
	for {
		copied := C.copy_pairs(r.it, chars(row), C.size_t(len(row)), chars(r.unread), C.size_t(cap(r.unread)), C.size_t(ahead))
		if copied.used > 0 || copied.needed == 0 {
			r.unread = r.unread[:copied.used]
			return copied.needed > 0
		}
		r.unread = make([]byte, 0, int(copied.needed)+min(1<<10+r.total, 128<<10))
	}
}

func chars(data []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(data))) }

// take returns the first unread pair.
func (r *pairReader) take() (key, value []byte) {
	keyEnd := pairHeaderSize + int(binary.NativeEndian.Uint32(r.unread))
	end := keyEnd + int(binary.NativeEndian.Uint32(r.unread[pairHeaderSize/2:]))
	key, value = r.unread[pairHeaderSize:keyEnd:keyEnd], r.unread[keyEnd:end:end]
	r.unread, r.total = r.unread[end:], r.total+end
	return key, value
}

// scan reads whole rows from where an iterator stands.
func (s *Store) scan(it *grocksdb.Iterator, limit int) ([]store.Row, error) {
	rows := make([]store.Row, 0, min(limit, 4096))
	var cells []store.Cell
	var families familyNames
	for pairs, first := newPairReader(it), 0; ; {
		if len(pairs.unread) == 0 {
			if pairs.fill(nil, min(limit-len(rows), max(maxScanCells-len(cells), 16))+1); len(pairs.unread) == 0 {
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
