package ids

import (
	"iter"
	"math/bits"
)

// Multipliers that spread keys over a table. A dictionary is filled in the
// order of a collector's table, and with the same multiplier that order would
// pile the keys up in one corner.
const (
	collectorSpread  = 0x9E3779B97F4A7C15
	dictionarySpread = 0x6A09E667F3BCC909
)

const minTableSlots = 16

// table is an open-addressed hash table from 64-bit keys to values that are never zero.
type table struct {
	slots  []slot
	used   int
	shift  uint
	spread uint64
	warmed uint64 // keeps the compiler from dropping warm's loads
}

type slot struct{ key, value uint64 }

// reserve makes room for extra more keys, so that at most 5/8 of the slots are in use.
func (t *table) reserve(extra int) {
	needed := (t.used+extra)*8/5 + 1
	if needed <= len(t.slots) {
		return
	}
	old := t.slots
	width := bits.Len(uint(max(needed, minTableSlots) - 1))
	t.slots, t.shift = make([]slot, 1<<width), uint(64-width)
	for _, s := range old {
		if s.value != 0 {
			*t.find(s.key) = s
		}
	}
}

func (t *table) home(key uint64) uint64 { return key * t.spread >> (t.shift & 63) }

// find returns the slot that holds key, or the empty one where it belongs.
func (t *table) find(key uint64) *slot {
	for i := t.home(key); ; i = (i + 1) & uint64(len(t.slots)-1) {
		if s := &t.slots[i]; s.key == key || s.value == 0 {
			return s
		}
	}
}

// warm loads the slots that keys will need. With no branch on what it loads,
// the processor waits for many cache misses at once rather than for each in turn.
func (t *table) warm(keys []uint64) {
	var sum uint64
	for _, key := range keys {
		sum += t.slots[t.home(key)].key
	}
	t.warmed = sum
}

// or sets the bits of mask, which is not zero, in the value of key. Room must be reserved.
func (t *table) or(key, mask uint64) {
	s := t.find(key)
	if s.value == 0 {
		s.key = key
		t.used++
	}
	s.value |= mask
}

func (t *table) all() iter.Seq2[uint64, uint64] {
	return func(yield func(key, value uint64) bool) {
		for _, s := range t.slots {
			if s.value != 0 && !yield(s.key, s.value) {
				return
			}
		}
	}
}
