//go:build !linux

// Package hugepage allocates large slices in huge pages, where the system has them.
package hugepage

// Make returns an ordinary slice.
func Make[T any](length int) []T { return make([]T, length) }
