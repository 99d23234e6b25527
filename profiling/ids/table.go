package ids

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// Multipliers that spread keys over a table. A dictionary may be filled in the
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
	warmed uint64 // keeps the compiler from dropping prepare's loads
}

type slot struct{ key, value uint64 }

// reserve makes room for extra more keys, so that at most 5/8 of the slots are in use.
func (t *table) reserve(extra int) {
	needed := (t.used+extra)*8/5 + 1
	if needed <= len(t.slots) {
		return
	}
	old := *t
	width := bits.Len(uint(max(needed, minTableSlots) - 1))
	t.slots, t.shift = hugepage.Make[slot](1<<width), uint(64-width)
	for block := range old.blocks() {
		for _, s := range block {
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

// prepare makes room for keys and loads their slots. With no branch on what it
// loads, the processor waits for many cache misses at once rather than for each in turn.
func (t *table) prepare(keys []uint64) {
	t.reserve(len(keys))
	slots, sum := t.slots, uint64(0)
	for _, key := range keys {
		sum += slots[t.home(key)].key
	}
	t.warmed = sum
}

// claim returns the slot of key, whose value the caller must leave above zero. Room must be reserved.
func (t *table) claim(key uint64) *slot {
	s := t.find(key)
	if s.value == 0 {
		s.key = key
		t.used++
	}
	return s
}

// blocks yields the slots that are in use, up to blockRows at a time.
func (t *table) blocks() iter.Seq[[]slot] {
	return func(yield func([]slot) bool) {
		var used [blockRows]slot
		for slots := range slices.Chunk(t.slots, blockRows) {
			count := 0
			for _, s := range slots {
				used[count] = s
				count += oneUnlessZero(s.value)
			}
			if !yield(used[:count]) {
				return
			}
		}
	}
}

// oneUnlessZero lets a loop keep some items and skip others with no branch to mispredict.
func oneUnlessZero(n uint64) int { return int((n | -n) >> 63) }
