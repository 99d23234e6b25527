// Package hugepage allocates large slices in huge pages, where the system has them.
package hugepage

import (
	"syscall"
	"unsafe"
)

const hugePageBytes = 2 << 20

// Make returns a slice that costs few page faults to fill, and few misses of
// the processor's address cache to access at random.
func Make[T any](length int) []T {
	itemSize := int(unsafe.Sizeof(*new(T)))
	if length*itemSize < hugePageBytes {
		return make([]T, length)
	}
	// Only aligned memory gets huge pages, and what is skipped to reach it is never touched.
	items := make([]T, length+hugePageBytes/itemSize+1)
	start := unsafe.Pointer(unsafe.SliceData(items))
	skipped := int(-uintptr(start) % hugePageBytes)
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), len(items)*itemSize)[skipped:][:length*itemSize], syscall.MADV_HUGEPAGE) // only a hint
	return items[(skipped+itemSize-1)/itemSize:][:length:length]
}
