package ids

import (
	"math/bits"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// records is an open-addressed hash table of keys and their masks, in which a row costs one cache miss.
type records struct {
	slots  []record
	used   int
	shift  uint
	warmed uint64 // keeps the compiler from dropping add's early loads
}

// record holds its key inverted, which is zero only while it is empty.
type record struct{ inverted, mask uint64 }

// resize moves the records to a table with room for count of them.
func (r *records) resize(count int) {
	old := r.slots
	width := bits.Len(uint(max(slotsFor(count), minTableSlots) - 1))
	r.slots, r.shift = hugepage.Make[record](1<<width), uint(64-width)
	for _, record := range old {
		if record.inverted != 0 {
			*r.find(^record.inverted) = record
		}
	}
}

func (r *records) home(key Key) int { return int(key * collectorSpread >> (r.shift & 63)) }

// find returns the key's record, or the empty one where it belongs.
func (r *records) find(key Key) *record {
	for at := r.home(key); ; at = (at + 1) & (len(r.slots) - 1) {
		if found := &r.slots[at]; found.inverted == ^key || found.inverted == 0 {
			return found
		}
	}
}

// add puts masks[i] in the record of keys[i], for up to BlockRows keys.
func (r *records) add(keys []Key, masks []uint64) {
	if slotsFor(r.used+len(keys)) > len(r.slots) {
		r.resize(r.used + len(keys))
	}
	// With no branch on what it loads, the processor waits for many cache misses at once.
	sum := uint64(0)
	for _, key := range keys {
		sum += r.slots[r.home(key)].inverted
	}
	r.warmed = sum
	for i, key := range keys {
		found := r.find(key)
		r.used += 1 - oneUnlessZero(found.inverted)
		found.inverted, found.mask = ^key, found.mask|masks[i]
	}
}
