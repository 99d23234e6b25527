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
	byRank          []uint64 // the masks themselves, where each bucket is one rank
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

// seal is called once the masks are final.
func (l *lookup) seal() *lookup {
	if l.shift == 0 {
		for _, segment := range l.buckets {
			l.byRank = append(l.byRank, l.masks[segment])
		}
	}
	return l
}

// narrow clears from each mask the tags that do not accept the row's rank.
func (l *lookup) narrow(masks []uint64, ranks []int64) {
	least, greatest, masks := l.least, l.greatest, masks[:len(ranks)]
	if byRank := l.byRank; byRank != nil {
		for row, rank := range ranks {
			masks[row] &= byRank[clamp(rank, least, greatest)-least]
		}
		return
	}
	for row, rank := range ranks {
		bucket := uint64(clamp(rank, least, greatest)-least) >> (l.shift & 63)
		segment := int(l.buckets[bucket])
		if end := int(l.buckets[bucket+1]); segment != end { // a segment begins inside the bucket
			segment += segmentIn(l.starts[segment:end], rank)
		}
		masks[row] &= l.masks[segment]
	}
}

// clamp uses arithmetic, as the compiler keeps min and max as branches where they feed an address.
func clamp(rank, least, greatest int64) int64 {
	rank ^= (rank ^ least) & allIf(rank < least)
	return rank ^ (rank^greatest)&allIf(rank > greatest)
}

func allIf(condition bool) (mask int64) {
	if condition {
		mask = 1
	}
	return -mask
}
