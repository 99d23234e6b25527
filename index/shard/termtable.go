package shard

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// termTable gives each distinct byte string a number, in order of arrival. It is open-addressed, and
// a short string is its own key, so that most lookups touch one cache line and compare two words.
type termTable struct {
	slots []termSlot
	shift uint
	text  []byte
	ends  []uint32 // String n is text[ends[n]:ends[n+1]].
	used  int      // Of the slots.
}

// A termSlot has a string of up to 12 bytes, padded with zeros. Of any other it has a hash whose first byte
// is hashedMark, and then the string's number. A free slot is all zeros.
type termSlot struct {
	head uint64
	tail uint32
	// value starts as the string's number, and the caller may change it. Kept here, it costs no second cache miss.
	value uint32
}

const (
	maxInlineBytes = 12
	// No slot's head starts with noKey. Neither byte occurs in UTF-8.
	noKey, hashedMark = 0xFE, 0xFF
	minTermSlots      = 256
	fibonacci         = 0x9e3779b97f4a7c15
)

// keyMasks has, by length, the bits of a string in its key. The last stands for all longer strings.
var keyMasks = func() (masks [maxInlineBytes + 2]struct {
	head       uint64
	tail, mark uint32
},
) {
	for length := range maxInlineBytes + 1 {
		masks[length].head, masks[length].tail = 1<<(8*length)-1, 1<<(8*max(length-8, 0))-1
	}
	masks[maxInlineBytes+1].mark = noKey
	return masks
}()

// inlineKey returns the key of the first length bytes, or one that no slot has if those are too many.
func inlineKey(text *[maxInlineBytes]byte, length uint32) (head uint64, tail uint32) {
	mask := &keyMasks[min(length, maxInlineBytes+1)]
	return binary.LittleEndian.Uint64(text[:])&mask.head | uint64(mask.mark), binary.LittleEndian.Uint32(text[8:]) & mask.tail
}

// reset empties the table, leaving room for as many strings as it last held.
func (t *termTable) reset() {
	if size := max(minTermSlots, 2<<bits.Len(uint(t.used+1))); size > len(t.slots) || size < len(t.slots)/4 {
		t.allocate(size)
	} else {
		clear(t.slots)
	}
	t.text, t.ends, t.used = t.text[:0], append(t.ends[:0], 0), 0
}

func (t *termTable) allocate(size int) {
	t.slots, t.shift = hugepage.Make[termSlot](size), uint(64-bits.TrailingZeros(uint(size)))
}

func (t *termTable) len() int { return len(t.ends) - 1 }

func (t *termTable) at(number uint32) []byte { return t.text[t.ends[number]:t.ends[number+1]] }

// homeOf is the first slot that a key may be in. The tail of a hashed key counts as 0.
func homeOf(head uint64, tail uint32, shift uint) uint64 {
	return (head + uint64(tail)*fibonacci) * fibonacci >> (shift & 63)
}

// intern returns the slot of a string, valid until the next call, and whether the string is new.
func (t *termTable) intern(term []byte) (slot *termSlot, added bool) {
	if n := len(term); n == 0 || n > maxInlineBytes || term[0] == 0 || term[0] >= noKey || term[n-1] == 0 {
		return t.internKeyed(xxh3.Hash(term)|hashedMark, 0, term)
	}
	var padded [maxInlineBytes]byte
	head, tail := inlineKey(&padded, uint32(copy(padded[:], term)))
	return t.internKeyed(head, tail, term)
}

// internKeyed moves a string that it finds to its home, where a common one will then mostly be.
func (t *termTable) internKeyed(head uint64, tail uint32, term []byte) (slot *termSlot, added bool) {
	if 2*t.used >= len(t.slots) {
		t.grow()
	}
	home, hashed := homeOf(head, tail, t.shift), byte(head) == hashedMark
	for i, mask := home, uint64(len(t.slots)-1); ; i = (i + 1) & mask {
		switch slot = &t.slots[i]; {
		case slot.head == head && (!hashed && slot.tail == tail || hashed && bytes.Equal(t.at(slot.tail), term)):
			*slot, t.slots[home] = t.slots[home], *slot
			return &t.slots[home], false
		case slot.head == 0:
			if *slot = (termSlot{head: head, tail: tail, value: uint32(t.len())}); hashed {
				slot.tail = slot.value
			}
			t.push(term)
			t.used++
			return slot, true
		}
	}
}

// push numbers a string without a look-up, which would miss the caches. It may so get several numbers: see inverter.unite.
func (t *termTable) push(term []byte) (number uint32) {
	t.text = append(t.text, term...)
	t.ends = append(t.ends, uint32(len(t.text)))
	return uint32(t.len() - 1)
}

func (t *termTable) grow() {
	old := t.slots
	t.allocate(2 * len(old))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot.head == 0 {
			continue
		}
		i := homeOf(slot.head, slot.tail*uint32(bit(byte(slot.head) != hashedMark)), t.shift)
		for t.slots[i].head != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}
