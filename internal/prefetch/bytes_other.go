//go:build !amd64

package prefetch

// Bytes does nothing on this processor.
func Bytes([]byte, int) {}
