package pieces

import (
	"slices"

	"golang.org/x/sys/cpu"
)

var hasVBMI2 = cpu.X86.HasBMI2 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512CD && cpu.X86.HasAVX512DQ &&
	cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2

// vectorBytes is how far the assembly may write past what it fills.
const vectorBytes = 64

// encodeStart appends the codes of as much of a text as it can, and returns the rest.
func (e *Encoder) encodeStart(dst, text []byte) (codes, rest []byte) {
	for hasVBMI2 && len(text) > 0 {
		count, read := cutAVX512(&e.batch[0], len(e.batch)-vectorBytes, text)
		if count == 0 {
			break
		}
		dst = slices.Grow(dst, count+read+vectorBytes)
		written := codesAVX512(dst[len(dst):cap(dst)], e.batch[:count], &e.slots[0])
		dst, text = dst[:len(dst)+written], text[read:]
	}
	return dst, text
}

// cutAVX512 cuts 64 bytes at a time, until it has enough pieces or meets a character that lacks some of its three bytes.
//
//go:noescape
func cutAVX512(batch *piece, enough int, text []byte) (count, read int)

//go:noescape
func codesAVX512(dst []byte, batch []piece, slots *uint64) (written int)
