// Package hugepage allocates large slices in huge pages, where the system has them.
package hugepage

import (
	"os"
	"syscall"
	"unsafe"
)

const hugePageBytes = 2 << 20

// Make returns a slice that costs few page faults to fill, and few misses of
// the processor's address cache to access at random.
func Make[T any](length int) []T {
	items := make([]T, length)
	if size := length * int(unsafe.Sizeof(*new(T))); size >= 2*hugePageBytes {
		start := unsafe.Pointer(unsafe.SliceData(items))
		skipped := -uintptr(start) % uintptr(os.Getpagesize())
		_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skipped:], syscall.MADV_HUGEPAGE) // only a hint
	}
	return items
}
