package merge

import (
	"math"
	"math/bits"
	"slices"
)

// bucketBits sizes the table that takes most ranks straight to their segment.
const bucketBits = 14

// margin widens a small table, so that days and small numbers that no tag names are in it too, and narrow's branch is predictable.
const margin = 1024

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
	if uint64(l.greatest-l.least) < 1<<bucketBits-2*margin && l.least > math.MinInt64+margin && l.greatest < math.MaxInt64-margin {
		l.least, l.greatest = l.least-margin, l.greatest+margin
	}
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
func (l *lookup) find(rank int64) int {
	segment, found := slices.BinarySearch(l.starts, rank)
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
			if at := uint64(rank - least); at < uint64(len(byRank)) {
				masks[row] &= byRank[at]
			} else {
				masks[row] &= byRank[clamp(rank, least, greatest)-least]
			}
		}
		return
	}
	buckets, bySegment, shift := l.buckets, l.masks, l.shift&63
	for row, rank := range ranks {
		bucket := uint64(clamp(rank, least, greatest)-least) >> shift
		segment, end := buckets[bucket], buckets[bucket+1]
		for segment < end { // Some segments begin inside the bucket. A call here would spill the loop's registers.
			if middle := (segment + end) / 2; l.starts[middle] <= rank {
				segment = middle + 1
			} else {
				end = middle
			}
		}
		masks[row] &= bySegment[segment]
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
