package analysis

// classify has a bit for each small letter or digit of a window, and one for each byte that is not ASCII.
//
//go:noescape
func classify(window *[windowSize]byte) (alphanumeric, other uint64)

// lowerBlocks is lowerASCII for as much as it can do 16 bytes at a time. dst is as long as src.
//
//go:noescape
func lowerBlocks(dst, src []byte) int
