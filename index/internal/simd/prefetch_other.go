//go:build !amd64

package simd

import "unsafe"

// PrefetchAt starts to bring some items of an array into the cache.
func PrefetchAt(unsafe.Pointer, uintptr, []uint32) {}
