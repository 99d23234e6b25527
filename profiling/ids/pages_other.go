//go:build !linux

package ids

// makeScattered returns a slice that will be accessed at random.
func makeScattered[T any](length int) []T { return make([]T, length) }
