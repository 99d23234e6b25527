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

// WriteFile writes a sorted batch as an SST file.
func (b Batch) WriteFile(path string, compress bool) error {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var cCompress C.int
	if compress {
		cCompress = 1
	}
	var cErr *C.char
	C.winnow_write_file(cPath, chars(b), C.size_t(len(b)), cCompress, &cErr)
	return takeError(cErr)
}
