package ids

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/hugepage"
	"github.com/winnow-project/winnow/profiling/xxid"
)

// dealtKey stands for an id. The top byte of high says what the rest holds:
//
//	1 to 11     a text of that length
//	numberKind  a signed number, in low
//	longKind    a text's length, and in low an odd hash of 32 bits. In a slot, the text's offset among the slabs follows them.
type dealtKey struct {
	low  uint64
	high uint32
	home uint32 // its first line in some index
}

const (
	kindShift    = 24
	longestShort = 11
	numberKind   = 0x80 << kindShift
	longKind     = 0xC0 << kindShift
	longLength   = 1<<kindShift - 1

	chunkBytes = 8 << 10
	slabBits   = 22
	slabBytes  = 1 << slabBits
	slotBytes  = 16
	lineSlots  = 64 / slotBytes
)

var (
	nullKey  = dealtKey{low: 1 << 63, high: numberKind}
	emptyKey = dealtKey{high: numberKind + 1}
)

func (k dealtKey) isLong() bool { return k.high >= longKind }

// compared returns the bits of a slot's low that are part of the key.
func (k dealtKey) compared() uint64 {
	if k.isLong() {
		return math.MaxUint32
	}
	return math.MaxUint64
}

// dealtSlot is written once. Its rest, which is the key's high and then the place, is written last and read first.
type dealtSlot struct {
	low  uint64
	rest atomic.Uint64
}

// peek returns low even while it is being written. That is harmless only if rest, which is then 0, has been read before.
//
//go:norace
func (s *dealtSlot) peek() uint64 { return s.low }

func (s *dealtSlot) put(key dealtKey, place uint32) {
	s.low = key.low
	publish(&s.rest, uint64(place)<<32|uint64(key.high))
}

// dealtLine is one line of the processor's cache. Its slots are filled in order.
type dealtLine [lineSlots]dealtSlot

func (line *dealtLine) isFull() bool { return line[lineSlots-1].rest.Load() != 0 }

// dealerIndex is a hash table that may be searched while one goroutine adds to it. One that has been replaced only lacks some ids.
type dealerIndex struct {
	lines []dealtLine
	shift uint
	slabs [][]byte // from which the chunks of all lists are cut
}

func (x *dealerIndex) slots() int { return lineSlots * len(x.lines) }

func (x *dealerIndex) setNumberKeys(keys []dealtKey, numbers []int64) {
	shift := x.shift
	for i, number := range numbers[:len(keys)] {
		keys[i] = dealtKey{uint64(number), numberKind, homeOf(uint64(number), numberKind, shift)}
	}
}

func (x *dealerIndex) setTextKeys(keys []dealtKey, texts [][]byte, ofIDs bool) (anyLong bool) {
	const longestNumber = len("-9223372036854775807")
	le := binary.LittleEndian
	for i, text := range texts[:len(keys)] {
		var low uint64
		n, isNumber := len(text), false
		if ofIDs && n <= longestNumber && n > 0 && text[0] <= '9' {
			low, isNumber = parseSigned(text)
		}
		high := uint32(n) << kindShift
		switch {
		case isNumber:
			high = numberKind
		case n > longestShort:
			low, high, anyLong = uint64(uint32(xxh3.Hash(text))|1), longKind|uint32(min(n, longLength)), true
		case n >= 8:
			low, high = le.Uint64(text), high|le.Uint32(text[n-4:])>>8
		case n >= 4:
			low = uint64(le.Uint32(text)) | uint64(le.Uint32(text[n-4:]))<<32
		case n > 0:
			low = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16
		case text == nil:
			low, high = nullKey.low, nullKey.high
		default:
			low, high = emptyKey.low, emptyKey.high
		}
		keys[i] = dealtKey{low, high, homeOf(low, high, x.shift)}
	}
	return anyLong
}

// parseSigned finds the number that is spelled as text, so that the two have one key.
func parseSigned(text []byte) (number uint64, found bool) {
	if text[0] != '-' || len(text) == 1 {
		id := xxid.Parse(text)
		return id.Number, id.IsNumber()
	}
	id := xxid.Parse(text[1:])
	return -id.Number, id.IsNumber() && id.Number > 0
}

func homeOf(low uint64, high uint32, shift uint) uint32 {
	above, below := bits.Mul64(low^dictionarySpread, uint64(high)^collectorSpread)
	return uint32((above ^ below) * collectorSpread >> (shift & 63))
}

// nextLine tries the home's neighbour first, which the processor tends to fetch with it, and in the end all lines.
func nextLine(at, home uint32) uint32 { return ((at ^ home) + 1) ^ home }

// grown fills the new table as plain words, which is quicker, since no other goroutine has it yet.
func (x *dealerIndex) grown(slots int) *dealerIndex {
	words, filled := hugepage.MakeMapped[[lineSlots][2]uint64](slots/lineSlots), make([]uint8, slots/lineSlots)
	grown := &dealerIndex{unsafe.Slice((*dealtLine)(unsafe.Pointer(&words[0])), len(words)), uint(64 - bits.Len(uint(len(words)-1))), x.slabs}
	for i := range x.slots() {
		slot := &x.lines[i/lineSlots][i%lineSlots]
		rest := slot.rest.Load()
		if rest == 0 {
			continue
		}
		key := dealtKey{low: slot.low, high: uint32(rest)}
		home := homeOf(key.low&key.compared(), key.high, grown.shift)
		at := home
		for filled[at] == lineSlots {
			at = nextLine(at, home)
		}
		words[at][filled[at]] = [2]uint64{slot.low, rest}
		filled[at]++
	}
	return grown
}

// textAt returns nil for a text that was added after the index was replaced.
func (x *dealerIndex) textAt(low uint64, high uint32) []byte {
	if slab, start := int(low>>32>>slabBits), int(low>>32%slabBytes); slab < len(x.slabs) {
		return x.slabs[slab][start : start+int(high&longLength)]
	}
	return nil
}

// find returns the place of a key, or else the slot where it belongs. It needs the text only for a long key.
func (x *dealerIndex) find(key dealtKey, text []byte) (place uint32, vacancy *dealtSlot) {
	home, compared := homeOf(key.low, key.high, x.shift), key.compared()
	for at := home; ; at = nextLine(at, home) {
		for i := range lineSlots {
			slot := &x.lines[at][i]
			rest := slot.rest.Load()
			if rest == 0 {
				return 0, slot
			}
			if uint32(rest) == key.high && slot.low&compared == key.low && (!key.isLong() || bytes.Equal(x.textAt(slot.low, key.high), text)) {
				return uint32(rest >> 32), nil
			}
		}
	}
}
