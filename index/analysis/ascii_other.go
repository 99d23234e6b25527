//go:build !amd64

package analysis

import "encoding/binary"

// classify has a bit for each small letter or digit of a window, and one for each byte that is not ASCII. It may stop at the first of those.
func classify(window *[windowSize]byte) (alphanumeric, other uint64) {
	const gatherHighBits = 0x0002040810204081 // moves the eight high bits to the top byte
	for i := 0; i <= windowSize-8 && other == 0; i += 8 {
		word := binary.LittleEndian.Uint64(window[i:])
		alphanumeric |= (inRange(word, 'a', 'z') | inRange(word, '0', '9')) * gatherHighBits >> 56 << i
		other = word & highBits * gatherHighBits >> 56 << i
	}
	return alphanumeric, other
}

func lowerBlocks(_, _ []byte) int { return 0 }
