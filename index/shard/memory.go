package shard

import "unsafe"

const hugePageBytes = 2 << 20

// makeLarge makes a slice that will be used at random places. With ordinary pages, most such uses miss the TLB.
func makeLarge[T any](length int) []T {
	slice := make([]T, length)
	if size := length * int(unsafe.Sizeof(*new(T))); size >= hugePageBytes {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&slice[0])), size))
	}
	return slice
}

// resize gives a reusable buffer a length. Its content is unspecified.
func resize[T any](buffer *[]T, length int) []T {
	if cap(*buffer) < length {
		*buffer = nil // Lets the collector take the old one first.
		*buffer = makeLarge[T](length + length/8)
	}
	*buffer = (*buffer)[:length]
	return *buffer
}
