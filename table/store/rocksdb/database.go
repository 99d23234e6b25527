package rocksdb

/*
#cgo LDFLAGS: -lrocksdb
#include <stdlib.h>
#include "rocksdb/c.h"
*/
import "C"

import (
	"errors"
	"unsafe"
)

// database is the few calls of RocksDB's C API that a store makes. Go bindings keep their handles private,
// and a cursor needs the handle to take many pairs in one call.
type database struct {
	c       *C.rocksdb_t
	options *C.rocksdb_options_t
}

// takeError clears the message that a failed call has left.
func takeError(message **C.char) error {
	if *message == nil {
		return nil
	}
	err := errors.New(C.GoString(*message))
	C.free(unsafe.Pointer(*message))
	*message = nil
	return err
}

// chars and cString lend Go's memory for the length of one call.
func chars(data []byte) *C.char   { return (*C.char)(unsafe.Pointer(unsafe.SliceData(data))) }
func cString(text string) *C.char { return chars([]byte(text + "\x00")) }
func size(data []byte) C.size_t   { return C.size_t(len(data)) }

func newDatabase(dir, options string) (*database, error) {
	db := &database{options: C.rocksdb_options_create()}
	var message *C.char
	C.rocksdb_get_options_from_string(db.options, cString(options), db.options, &message)
	if message == nil {
		db.c = C.rocksdb_open(db.options, cString(dir), &message)
	}
	if err := takeError(&message); err != nil {
		C.rocksdb_options_destroy(db.options)
		return nil, err
	}
	return db, nil
}

func (db *database) close() {
	C.rocksdb_close(db.c)
	C.rocksdb_options_destroy(db.options)
}

// property returns 0 for one that RocksDB does not know.
func (db *database) property(name string) uint64 {
	var value C.uint64_t
	C.rocksdb_property_int(db.c, cString(name), &value)
	return uint64(value)
}

type snapshot = C.rocksdb_snapshot_t

func (db *database) takeSnapshot() *snapshot       { return C.rocksdb_create_snapshot(db.c) }
func (db *database) releaseSnapshot(old *snapshot) { C.rocksdb_release_snapshot(db.c, old) }

type writeBatch struct{ c *C.rocksdb_writebatch_t }

func newWriteBatch() writeBatch  { return writeBatch{C.rocksdb_writebatch_create()} }
func (b writeBatch) close()      { C.rocksdb_writebatch_destroy(b.c) }
func (b writeBatch) empty() bool { return C.rocksdb_writebatch_count(b.c) == 0 }

// put deletes the key if the value is empty.
func (b writeBatch) put(key, value []byte) {
	if len(value) == 0 {
		C.rocksdb_writebatch_delete(b.c, chars(key), size(key))
	} else {
		C.rocksdb_writebatch_put(b.c, chars(key), size(key), chars(value), size(value))
	}
}

func (b writeBatch) deleteRange(from, to []byte) {
	C.rocksdb_writebatch_delete_range(b.c, chars(from), size(from), chars(to), size(to))
}

// write returns once the batch is on disk. An empty one leaves the write-ahead log alone.
func (db *database) write(batch writeBatch) error {
	options := C.rocksdb_writeoptions_create()
	defer C.rocksdb_writeoptions_destroy(options)
	if batch.empty() {
		C.rocksdb_writeoptions_disable_WAL(options, 1)
	} else {
		C.rocksdb_writeoptions_set_sync(options, 1)
	}
	var message *C.char
	C.rocksdb_write(db.c, options, batch.c, &message)
	return takeError(&message)
}

func (db *database) flush(wait bool) error {
	options := C.rocksdb_flushoptions_create()
	defer C.rocksdb_flushoptions_destroy(options)
	if !wait {
		C.rocksdb_flushoptions_set_wait(options, 0)
	}
	var message *C.char
	C.rocksdb_flush(db.c, options, &message)
	return takeError(&message)
}

func (db *database) flushAndAwaitCompactions() error {
	options := C.rocksdb_wait_for_compact_options_create()
	defer C.rocksdb_wait_for_compact_options_destroy(options)
	C.rocksdb_wait_for_compact_options_set_flush(options, 1)
	var message *C.char
	C.rocksdb_wait_for_compact(db.c, options, &message)
	return takeError(&message)
}

// putFunc adds a pair to an SST file, or a deletion if the value is empty.
type putFunc func(key, value []byte) error

// writeFile writes an SST file for ingest. fill gives the keys in order.
func (db *database) writeFile(path string, fill func(putFunc) error) error {
	env := C.rocksdb_envoptions_create()
	defer C.rocksdb_envoptions_destroy(env)
	writer := C.rocksdb_sstfilewriter_create(env, db.options)
	defer C.rocksdb_sstfilewriter_destroy(writer)
	var message *C.char
	C.rocksdb_sstfilewriter_open(writer, cString(path), &message)
	if err := takeError(&message); err != nil {
		return err
	}
	err := fill(func(key, value []byte) error {
		if len(value) == 0 {
			C.rocksdb_sstfilewriter_delete(writer, chars(key), size(key), &message)
		} else {
			C.rocksdb_sstfilewriter_put(writer, chars(key), size(key), chars(value), size(value), &message)
		}
		return takeError(&message)
	})
	if err != nil {
		return err
	}
	C.rocksdb_sstfilewriter_finish(writer, &message)
	return takeError(&message)
}

// ingest moves SST files into the database, all or none.
func (db *database) ingest(paths []string) error {
	list := make([]*C.char, len(paths))
	for i, path := range paths {
		list[i] = C.CString(path)
		defer C.free(unsafe.Pointer(list[i]))
	}
	options := C.rocksdb_ingestexternalfileoptions_create()
	defer C.rocksdb_ingestexternalfileoptions_destroy(options)
	C.rocksdb_ingestexternalfileoptions_set_move_files(options, 1)
	var message *C.char
	C.rocksdb_ingest_external_file(db.c, &list[0], C.size_t(len(list)), options, &message)
	return takeError(&message)
}
