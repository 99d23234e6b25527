package rocks

// #cgo noescape winnow_fill
// #cgo nocallback winnow_fill
// #include "shim.h"
import "C"

import (
	"unsafe"
)

// bufferSize spreads the cost of a cgo call over hundreds of pairs and stays in the L2 cache.
const bufferSize = 64 << 10

// A Span selects keys. The zero Span selects all.
type Span struct {
	Lower   []byte // Inclusive.
	Upper   []byte // Exclusive; empty for no limit.
	KeySize int    // If not zero, only keys of this many bytes.
	// Versions selects every version of a key in a file, newest first, with an empty value for a deletion.
	Versions bool
}

// A Cursor yields the live pairs of a span in key order.
type Cursor struct {
	// Key and Value are valid until the next call to Next. After an error, Key
	// is the last key that could be read.
	Key, Value []byte

	c       *C.winnow_cursor
	buffer  []byte
	unread  Batch
	lastKey []byte // Outlives a refill of the buffer.
	err     error
}

// Scan returns a cursor that stands before the first pair of span.
func (s *Source) Scan(span Span) *Cursor {
	c := C.winnow_open_cursor(s.c, chars(span.Lower), C.size_t(len(span.Lower)),
		chars(span.Upper), C.size_t(len(span.Upper)), C.size_t(span.KeySize), C.bool(span.Versions))
	return &Cursor{c: c, buffer: make([]byte, bufferSize)}
}

// Next moves to the next pair. It returns false at the end or on an error; see Err.
func (c *Cursor) Next() bool {
	if len(c.unread) == 0 && !c.fill() {
		return false
	}
	c.Key, c.Value, c.unread = c.unread.First()
	return true
}

func (c *Cursor) fill() bool {
	c.lastKey = append(c.lastKey[:0], c.Key...)
	c.Key = c.lastKey
	for c.err == nil {
		var out struct {
			needed C.size_t
			err    *C.char
		}
		used := C.winnow_fill(c.c, chars(c.buffer), C.size_t(len(c.buffer)), &out.needed, &out.err)
		c.unread, c.err = c.buffer[:used], takeError(out.err)
		if out.needed == 0 {
			break
		}
		c.buffer = make([]byte, out.needed+out.needed/4)
	}
	return len(c.unread) > 0
}

// Err returns the error that ended the scan, if any.
func (c *Cursor) Err() error { return c.err }

// Close releases the cursor.
func (c *Cursor) Close() { C.winnow_close_cursor(c.c) }

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }
