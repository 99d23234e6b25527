// Package bitpack stores unsigned integers in a fixed number of bits each, lowest bit first.
package bitpack

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// Slack is how many bytes past the packed ones a reader may load, and ignore.
	Slack = 8
	// maxShiftedWidth is the widest value that one 8-byte load holds at any bit offset.
	maxShiftedWidth = 56
)

// Width returns the width for values whose largest, or whose bitwise OR, is largest.
func Width(largest uint64) uint {
	if width := uint(bits.Len64(largest)); width <= maxShiftedWidth {
		return width
	}
	return 64
}

// Size returns the bytes that count values take.
func Size(count int, width uint) int { return (count*int(width) + 7) / 8 }

// Append packs values, each of which fits in width bits.
func Append[T uint32 | uint64](dst []byte, values []T, width uint) []byte {
	if width == 0 {
		return dst
	}
	at, size := len(dst), Size(len(values), width)
	dst = slices.Grow(dst, size+Slack)[:at+size+Slack]
	if width == 64 {
		for i, value := range values {
			binary.LittleEndian.PutUint64(dst[at+8*i:], uint64(value))
		}
		return dst[:at+size]
	}
	// Fewer than 8 bits are pending before each value, or each four narrow ones, so those always fit beside them.
	var pending uint64
	var used uint
	out := dst[at:]
	next := 0
	for ; width <= maxShiftedWidth/4 && len(values) >= 4; values = values[4:] {
		low, high := uint64(values[0])|uint64(values[1])<<(width&63), uint64(values[2])|uint64(values[3])<<(width&63)
		pending |= (low | high<<(2*width&63)) << (used & 63)
		used += 4 * width
		binary.LittleEndian.PutUint64(out[next:next+8], pending)
		next += int(used >> 3)
		pending >>= used & 56
		used &= 7
	}
	for _, value := range values {
		pending |= uint64(value) << (used & 63)
		used += width
		binary.LittleEndian.PutUint64(out[next:next+8], pending)
		next += int(used >> 3)
		pending >>= used & 56
		used &= 7
	}
	return dst[:at+size]
}

// At returns value i.
func At(packed []byte, width uint, i int) uint64 {
	bit := uint(i) * width
	return binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7) & (1<<width - 1)
}

// Set replaces value i by one that fits in width bits.
func Set(packed []byte, width uint, i int, value uint64) {
	bit := uint(i) * width
	word, mask := packed[bit>>3:], uint64(1)<<width-1
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)&^(mask<<(bit&7))|value<<(bit&7))
}
