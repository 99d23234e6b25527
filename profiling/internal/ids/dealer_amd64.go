//go:build !race

package ids

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// publish is Store without its wait for all earlier writes. This processor keeps writes in order anyway, as does the compiler.
func publish(word *atomic.Uint64, value uint64) { *(*uint64)(unsafe.Pointer(word)) = value }

// probe is probeInGo, which takes twice as long as the memory does.
func (l *lookup) probe(lines []dealtLine, places []uint32) (misses int) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 {
		return l.probeInGo(lines, places)
	}
	return probeAVX2(l, &lines[0], &places[0], len(l.lows[:len(places)]))
}

//go:noescape
func probeAVX2(l *lookup, lines *dealtLine, places *uint32, rows int) (misses int)

//nolint:unused // The assembly uses these.
var (
	// ignoredWords has 16 bits for each word of a slot that is not compared, by the top two bits of the key's high.
	ignoredWords = [4]uint64{0xFFFF << 48, 0xFFFF << 48, 0xFFFF << 48, longKind >> 30: 0xFFFF<<48 | 0xFFFF<<16}
	// noSlot is what is read for a miss.
	noSlot dealtSlot
)
