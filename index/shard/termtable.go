package shard

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// termTable gives each distinct byte string a number, in order of arrival. It is open-addressed, and
// a short string is its own key, so that most lookups touch one cache line and compare one word.
type termTable struct {
	slots []termSlot
	shift uint
	text  []byte
	ends  []uint32 // String n is text[ends[n]:ends[n+1]].
}

type termSlot struct {
	key    uint64 // 0 if the slot is free.
	number uint32
	// value is the caller's. Kept here, it costs no second cache miss.
	value uint32
}

const (
	maxInlineBytes = 7
	hashedKey      = 1 << 63 // An inline key has its length plus one in the top byte instead.
	minTermSlots   = 256
	fibonacci      = 0x9e3779b97f4a7c15
)

// termKey returns the key of text[start:end]. It loads 8 bytes at start, which text must have.
func termKey(text []byte, start, end uint32) uint64 {
	if length := uint64(end - start); length <= maxInlineBytes {
		return binary.LittleEndian.Uint64(text[start:])&(1<<(8*length&63)-1) | (length+1)<<56
	}
	return hashKey(text[start:end])
}

func hashKey(term []byte) uint64 { return xxh3.Hash(term) | hashedKey }

// reset empties the table, leaving room for as many strings as it last held.
func (t *termTable) reset() {
	if size := max(minTermSlots, 2<<bits.Len(uint(len(t.ends)))); size > len(t.slots) || size < len(t.slots)/4 {
		t.allocate(size)
	} else {
		clear(t.slots)
	}
	t.text, t.ends = t.text[:0], append(t.ends[:0], 0)
}

func (t *termTable) allocate(size int) {
	t.slots, t.shift = hugepage.Make[termSlot](size), uint(64-bits.TrailingZeros(uint(size)))
}

func (t *termTable) len() int { return len(t.ends) - 1 }

func (t *termTable) at(number uint32) []byte { return t.text[t.ends[number]:t.ends[number+1]] }

// home is the first slot that a key may be in.
func (t *termTable) home(key uint64) uint64 { return key * fibonacci >> (t.shift & 63) }

// intern returns the slot of a string, valid until the next call, and whether the string is new.
func (t *termTable) intern(term []byte) (slot *termSlot, added bool) {
	if len(term) > maxInlineBytes {
		return t.internKeyed(hashKey(term), term)
	}
	var padded [8]byte
	return t.internKeyed(termKey(padded[:], 0, uint32(copy(padded[:], term))), term)
}

func (t *termTable) internKeyed(key uint64, term []byte) (slot *termSlot, added bool) {
	if 2*t.len() >= len(t.slots) {
		t.grow()
	}
	for i, mask := t.home(key), uint64(len(t.slots)-1); ; i = (i + 1) & mask {
		switch slot = &t.slots[i]; {
		case slot.key == key && (key < hashedKey || bytes.Equal(t.at(slot.number), term)):
			return slot, false
		case slot.key == 0:
			*slot = termSlot{key: key, number: uint32(t.len())}
			t.text = append(t.text, term...)
			t.ends = append(t.ends, uint32(len(t.text)))
			return slot, true
		}
	}
}

func (t *termTable) grow() {
	old := t.slots
	t.allocate(2 * len(old))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot.key == 0 {
			continue
		}
		i := t.home(slot.key)
		for t.slots[i].key != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}
