package analysis

import (
	"encoding/binary"
	"sync/atomic"
	"unicode/utf8"
)

// shortcuts remembers what each three-byte rune folds to, if that is one rune and no longer: its bytes,
// with their number in the top byte. Han characters and their punctuation then share one loop.
type shortcuts [1 << 16]atomic.Uint32

const shortcutSizeShift = 24

var plainShortcuts, simplifyingShortcuts, noShortcuts shortcuts

func (f *folder) shortcuts() *shortcuts {
	switch {
	case f.tracing:
		return &noShortcuts
	case f.simplifier != nil:
		return &simplifyingShortcuts
	}
	return &plainShortcuts
}

func (s *shortcuts) learn(r rune, folded []byte) {
	if utf8.RuneLen(r) == hanSize && r != utf8.RuneError && len(folded) <= hanSize {
		var entry [4]byte
		copy(entry[:], folded)
		s[r].Store(binary.LittleEndian.Uint32(entry[:]) | uint32(len(folded))<<shortcutSizeShift)
	}
}

// apply folds the runes with shortcuts that start src. It returns the bytes read and written, and the
// size of the last rune written.
func (s *shortcuts) apply(dst, src []byte) (in, out, lastSize int) {
	for ; in+hanSize <= len(src); in += hanSize {
		sequence := src[in : in+hanSize]
		word := uint32(binary.LittleEndian.Uint16(sequence)) | uint32(sequence[2])<<16
		if word&0xC0C0F0 != 0x8080E0 {
			break
		}
		shortcut := s[uint16(decodeThreeBytes(word))].Load()
		if shortcut == 0 {
			break
		}
		binary.LittleEndian.PutUint32(dst[out:out+4], shortcut)
		lastSize = int(shortcut >> shortcutSizeShift)
		out += lastSize
	}
	return in, out, lastSize
}

// decodeThreeBytes decodes the UTF-8 sequence in the low bytes of word.
func decodeThreeBytes(word uint32) rune {
	return rune(word&0x0F<<12 | word&0x3F00>>2 | word&0x3F0000>>16)
}
