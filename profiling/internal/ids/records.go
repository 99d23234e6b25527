package ids

import (
	"iter"
	"math/bits"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// records is an open-addressed hash table whose slots hold a key and all that is known about it,
// so that a row costs one cache miss however many sets and counts it adds to.
//
// A record is stride words. The first is its key inverted, and so zero only while it is empty.
type records struct {
	words  []uint64
	stride int
	slots  int
	used   int
	shift  uint
	warmed uint64 // keeps the compiler from dropping locate's early loads
}

// resize moves the records to a table with room for count of them, stride words each.
func (r *records) resize(count, stride int) {
	old := *r
	width := bits.Len(uint(max(slotsFor(count), minTableSlots) - 1))
	r.slots, r.stride, r.shift = 1<<width, stride, uint(64-width)
	r.words = hugepage.Make[uint64](r.slots * stride)
	for block := range old.blocks() {
		for _, from := range block {
			copy(r.words[r.find(^old.words[from]):][:stride], old.words[from:][:old.stride])
		}
	}
}

func (r *records) home(key Key) int { return int(key*collectorSpread>>(r.shift&63)) * r.stride }

// find returns where the key's record starts, or the empty one where it belongs.
func (r *records) find(key Key) int {
	at := r.home(key)
	for r.words[at] != ^key && r.words[at] != 0 {
		if at += r.stride; at == len(r.words) {
			at = 0
		}
	}
	return at
}

// locate sets places[i] to where the record of keys[i] starts, adding those that are new.
func (r *records) locate(keys []Key, places []int) {
	if slotsFor(r.used+len(keys)) > r.slots {
		r.resize(r.used+len(keys), r.stride)
	}
	// With no branch on what it loads, the processor waits for many cache misses at once.
	// The second load is the next record's key, where a collision leads.
	words, last, sum := r.words, len(r.words)-1, uint64(0)
	for _, key := range keys {
		at := r.home(key)
		sum += words[at] + words[min(at+r.stride, last)]
	}
	r.warmed = sum
	for i, key := range keys {
		at := r.find(key)
		r.used += 1 - oneUnlessZero(words[at])
		words[at], places[i] = ^key, at
	}
}

// blocks yields where the records start, up to BlockRows at a time.
func (r *records) blocks() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		var places [BlockRows]int
		for at := 0; at < len(r.words); {
			count := 0
			for end := min(at+BlockRows*r.stride, len(r.words)); at < end; at += r.stride {
				places[count] = at
				count += oneUnlessZero(r.words[at])
			}
			if !yield(places[:count]) {
				return
			}
		}
	}
}
