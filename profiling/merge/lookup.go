package merge

import (
	"math/bits"
	"slices"
)

// bucketBits sizes the table that takes most ranks straight to their segment.
const bucketBits = 14

// lookup maps a rank to the tags that accept it. Segment i+1 begins at
// starts[i], and the tags agree on all ranks within a segment.
type lookup struct {
	starts []int64
	masks  []uint64 // by segment

	// The ranks from the least to the greatest start are cut into equal buckets, each with its first segment.
	least, greatest int64
	shift           uint
	buckets         []uint32
}

// newLookup returns a lookup in which all tags accept everything.
func newLookup(starts []int64) *lookup {
	slices.Sort(starts)
	starts = slices.Compact(starts)
	l := &lookup{starts: starts, masks: slices.Repeat([]uint64{^uint64(0)}, len(starts)+1)}
	l.least, l.greatest = starts[0]-1, starts[len(starts)-1]
	width := uint64(l.greatest - l.least)
	l.shift = uint(max(0, bits.Len64(width)-bucketBits))
	segment := 0
	for bucket := range width>>l.shift + 1 {
		for first := l.least + int64(bucket<<l.shift); segment < len(starts) && starts[segment] <= first; {
			segment++
		}
		l.buckets = append(l.buckets, uint32(segment))
	}
	l.buckets = append(l.buckets, uint32(len(starts)))
	return l
}

// find returns the segment of a rank.
func (l *lookup) find(rank int64) int { return segmentIn(l.starts, rank) }

func segmentIn(starts []int64, rank int64) int {
	segment, found := slices.BinarySearch(starts, rank)
	if found {
		segment++
	}
	return segment
}

// narrow clears from each mask the tags that do not accept the row's rank.
func (l *lookup) narrow(masks []uint64, ranks []int64) {
	for row, rank := range ranks {
		bucket := uint64(min(max(rank, l.least), l.greatest)-l.least) >> (l.shift & 63)
		segment := int(l.buckets[bucket])
		if end := int(l.buckets[bucket+1]); l.shift > 0 && segment != end { // a segment begins inside the bucket
			segment += segmentIn(l.starts[segment:end], rank)
		}
		masks[row] &= l.masks[segment]
	}
}
