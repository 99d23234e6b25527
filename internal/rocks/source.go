// Package rocks reads SST files and read-only databases, and writes new SST
// files, through a thin C++ shim. Its errors carry RocksDB's own words, to
// which callers add the file.
package rocks

// #cgo CXXFLAGS: -std=c++20 -fno-rtti
// #cgo LDFLAGS: -lrocksdb
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"errors"
	"strings"
	"unsafe"
)

// DefaultColumnFamily is the column family that every database has.
const DefaultColumnFamily = "default"

// A Source is an open SST file, or one column family of a database.
type Source struct{ c *C.winnow_source }

// Properties is what an SST file says about itself.
type Properties struct {
	Entries, Deletions, RangeDeletions, MergeOperands uint64
	// External files come from an SST writer, not from a database. All their
	// entries are of one age, so none hides another.
	External bool
	// Stamped files have a global sequence number, which old databases wrote into
	// the files that they ingested. It is the one property that no checksum covers.
	Stamped                  bool
	ColumnFamily, Comparator string
}

// OpenFile opens an SST file. Scans of it ignore range deletions.
func OpenFile(path string) (*Source, error) {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var cErr *C.char
	c := C.winnow_open_file(cPath, &cErr)
	if c == nil {
		return nil, takeError(cErr)
	}
	return &Source{c}, nil
}

// OpenDatabase opens one column family of the database in dir, with its write-ahead log applied.
func OpenDatabase(dir, columnFamily string) (*Source, error) {
	cDir, cFamily := C.CString(dir), C.CString(columnFamily)
	defer C.free(unsafe.Pointer(cDir))
	defer C.free(unsafe.Pointer(cFamily))
	var cErr *C.char
	c := C.winnow_open_database(cDir, cFamily, &cErr)
	if c == nil {
		return nil, takeError(cErr)
	}
	return &Source{c}, nil
}

// Describe lists the column families of the database in dir, and the SST files that they use.
func Describe(dir string) (columnFamilies, files []string, err error) {
	cDir := C.CString(dir)
	defer C.free(unsafe.Pointer(cDir))
	var cFamilies, cFiles C.winnow_bytes
	var cErr *C.char
	C.winnow_describe(cDir, &cFamilies, &cFiles, &cErr)
	return takeNames(cFamilies), takeNames(cFiles), takeError(cErr)
}

// Close releases the source, whose cursors must be closed first.
func (s *Source) Close() { C.winnow_close_source(s.c) }

// Properties describes a source that came from OpenFile.
func (s *Source) Properties() Properties {
	var p C.winnow_properties
	C.winnow_file_properties(s.c, &p)
	return Properties{
		Entries:        uint64(p.entries),
		Deletions:      uint64(p.deletions),
		RangeDeletions: uint64(p.range_deletions),
		MergeOperands:  uint64(p.merge_operands),
		External:       p.external != 0,
		Stamped:        p.stamped != 0,
		ColumnFamily:   takeString(p.column_family),
		Comparator:     takeString(p.comparator),
	}
}

// Bounds returns the first and last key, live or deleted, of a source that came from OpenFile.
func (s *Source) Bounds() (first, last []byte, err error) {
	var cFirst, cLast C.winnow_bytes
	var cErr *C.char
	C.winnow_file_bounds(s.c, &cFirst, &cLast, &cErr)
	return []byte(takeString(cFirst)), []byte(takeString(cLast)), takeError(cErr)
}

// UsesBlobs reads through a source that came from OpenFile, and reports whether
// any value is kept in a blob file. A scan would not find such a value.
func (s *Source) UsesBlobs() (bool, error) {
	var cErr *C.char
	found := C.winnow_file_uses_blobs(s.c, &cErr)
	return found != 0, takeError(cErr)
}

func takeString(b C.winnow_bytes) string {
	defer C.free(unsafe.Pointer(b.data))
	return C.GoStringN(b.data, C.int(b.size))
}

func takeNames(b C.winnow_bytes) []string {
	names := strings.Split(takeString(b), "\x00")
	return names[:len(names)-1]
}

func takeError(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(message))
	return errors.New(C.GoString(message))
}
