package simd

import "unsafe"

// PrefetchAt starts to bring some items of an array into the cache. It never faults.
//
//go:noescape
func PrefetchAt(base unsafe.Pointer, itemSize uintptr, indexes []uint32)
