package shard

import "github.com/winnow-project/winnow/internal/hugepage"

// resize gives a reusable buffer a length. Its content is unspecified.
func resize[T any](buffer *[]T, length int) []T {
	if cap(*buffer) < length {
		*buffer = nil // Lets the collector take the old one first.
		*buffer = hugepage.Make[T](length + length/8)
	}
	*buffer = (*buffer)[:length]
	return *buffer
}
