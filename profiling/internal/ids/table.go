package ids

import (
	"math/bits"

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
	warmed uint64 // keeps the compiler from dropping warm's loads
}

type slot struct{ key, value uint64 }

// slotsFor returns how many slots hold count keys with at most 5/8 of them in use.
func slotsFor(count int) int { return count*8/5 + 1 }

// reserve makes room for extra more keys.
func (t *table) reserve(extra int) {
	needed := slotsFor(t.used + extra)
	if needed <= len(t.slots) {
		return
	}
	old := *t
	width := bits.Len(uint(max(needed, minTableSlots) - 1))
	t.slots, t.shift = hugepage.Make[slot](1<<width), uint(64-width)
	for _, s := range old.slots {
		if s.value != 0 {
			*t.find(s.key) = s
		}
	}
}

func (t *table) home(key uint64) uint64 { return key * dictionarySpread >> (t.shift & 63) }

// find returns the slot that holds key, or the empty one where it belongs.
func (t *table) find(key uint64) *slot {
	for i := t.home(key); ; i = (i + 1) & uint64(len(t.slots)-1) {
		if s := &t.slots[i]; s.key == key || s.value == 0 {
			return s
		}
	}
}

// warm loads the slots of keys. With no branch on what it loads, the processor
// waits for many cache misses at once rather than for each in turn.
func (t *table) warm(keys []uint64) {
	slots, sum := t.slots, uint64(0)
	for _, key := range keys {
		sum += slots[t.home(key)].key
	}
	t.warmed = sum
}

// oneUnlessZero lets a loop keep some items and skip others with no branch to mispredict.
func oneUnlessZero(n uint64) int { return int((n | -n) >> 63) }
