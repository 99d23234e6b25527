package ids

import (
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/profiling/xxid"
)

// leadingIDs is how many of its least ids a dictionary remembers.
const leadingIDs = 1024

// Sort puts numbers in the order of their ids.
func (d *Dictionary) Sort(numbers []uint32) {
	slices.SortFunc(numbers, func(a, b uint32) int { return xxid.Compare(d.At(a), d.At(b)) })
}

// Least returns the numbers of a set's least ids, in order of id. Most large sets have enough of them
// among the dictionary's least, and are then not read.
func (d *Dictionary) Least(set *roaring.Bitmap, limit int) (least []uint32) {
	d.findLeading.Do(func() {
		all := roaring.New()
		all.AddRange(0, uint64(d.Len()))
		all.AndNot(roaring.BitmapOf(d.vacant...))
		d.leading, d.leadingOf = d.least(roaring.Values(all), leadingIDs), d.Count()
	})
	if d.leadingOf == d.Count() {
		for _, number := range d.leading {
			if len(least) == limit {
				return least
			}
			if set.Contains(number) {
				least = append(least, number)
			}
		}
	}
	return d.least(roaring.Values(set), limit)
}

// least sorts and cuts whenever it holds twice the limit. From then on it passes over what comes after the cut.
func (d *Dictionary) least(numbers iter.Seq[uint32], limit int) (kept []uint32) {
	var cut *ID
	for number := range numbers {
		if cut != nil && xxid.Compare(d.At(number), *cut) > 0 {
			continue
		}
		if kept = append(kept, number); len(kept) > 2*limit {
			d.Sort(kept)
			kept, cut = kept[:limit], new(d.At(kept[limit]))
		}
	}
	d.Sort(kept)
	return kept[:min(len(kept), limit)]
}
