package rocks

// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"encoding/binary"
	"unsafe"
)

// A Batch is pairs end to end, as they cross into the shim and back. Each is
//
//	key size | value size | key | value
//
// with sizes as native uint32s.
type Batch []byte

const (
	sizeWidth      = 4
	pairHeaderSize = 2 * sizeWidth
)

// Add appends a pair and returns its copies.
func (b *Batch) Add(key, value []byte) (keyCopy, valueCopy []byte) {
	start := len(*b)
	sized := binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint32(*b, uint32(len(key))), uint32(len(value)))
	*b = append(append(sized, key...), value...)
	keyCopy, valueCopy, _ = (*b)[start:].First()
	return keyCopy, valueCopy
}

// First splits off the first pair of a batch that is not empty.
func (b Batch) First() (key, value []byte, rest Batch) {
	keyEnd := pairHeaderSize + int(binary.NativeEndian.Uint32(b))
	valueEnd := keyEnd + int(binary.NativeEndian.Uint32(b[sizeWidth:]))
	return b[pairHeaderSize:keyEnd:keyEnd], b[keyEnd:valueEnd:valueEnd], b[valueEnd:]
}

// A Format says how to write a file.
type Format struct {
	BlockBytes int
	// Acceleration is LZ4's, from 1 for the smallest file. With 0, blocks are not compressed.
	Acceleration int
}

// WriteFile writes an SST file of the batches that fill gives to write, in key order. An empty value is a deletion.
func WriteFile(path string, format Format, fill func(write func(Batch) error) error) error {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var cErr *C.char
	writer := C.winnow_open_writer(cPath, C.size_t(format.BlockBytes), C.int(format.Acceleration), &cErr)
	if writer == nil {
		return takeError(cErr)
	}
	defer C.winnow_close_writer(writer)
	err := fill(func(b Batch) error {
		var cErr *C.char
		C.winnow_write(writer, chars(b), C.size_t(len(b)), &cErr)
		return takeError(cErr)
	})
	if err != nil {
		return err
	}
	C.winnow_finish(writer, &cErr)
	return takeError(cErr)
}
