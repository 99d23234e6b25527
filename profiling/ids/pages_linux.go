package ids

import (
	"os"
	"syscall"
	"unsafe"
)

const hugePageBytes = 2 << 20

// makeScattered returns a slice that will be accessed at random. With small
// pages, most such accesses would also miss the processor's address cache.
func makeScattered[T any](length int) []T {
	items := make([]T, length)
	if size := length * int(unsafe.Sizeof(*new(T))); size >= 2*hugePageBytes {
		start := unsafe.Pointer(unsafe.SliceData(items))
		skipped := -uintptr(start) % uintptr(os.Getpagesize())
		_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skipped:], syscall.MADV_HUGEPAGE) // only a hint
	}
	return items
}
