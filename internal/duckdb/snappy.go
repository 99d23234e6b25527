package duckdb

/*
#include <stddef.h>

#cgo noescape winnowUnsnappy
#cgo nocallback winnowUnsnappy
int winnowUnsnappy(const char *compressed, size_t length, char *into);
*/
import "C"

import (
	"encoding/binary"
	"unsafe"
)

// Unsnappy decompresses a block with the Snappy decoder that DuckDB holds. It reports false unless the block fills into exactly.
func Unsnappy(into, block []byte) bool {
	if length, width := binary.Uvarint(block); width <= 0 || length == 0 || length != uint64(len(into)) {
		return false
	}
	return C.winnowUnsnappy((*C.char)(unsafe.Pointer(&block[0])), C.size_t(len(block)), (*C.char)(unsafe.Pointer(&into[0]))) != 0
}
