package ids

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/profiling/xxid"
)

func TestLeastAgreesWithSorting(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		var d Dictionary
		for range 2 { // The second round adds ids after some were found to be the least.
			for range random.IntN(6 * leadingIDs) {
				d.Add(xxid.Parse(fmt.Appendf(nil, []string{"%d", "0%d", "u%d"}[random.IntN(3)], random.IntN(1<<20))))
			}
			for _, oneIn := range []int{1, 3, 100, 2000} {
				set := roaring.New()
				for number := range d.Len() {
					if random.IntN(oneIn) == 0 {
						set.AddInt(number)
					}
				}
				sorted := set.ToArray()
				d.Sort(sorted)
				for _, limit := range []int{0, 1, 12, leadingIDs, 2 * leadingIDs} {
					if got, want := d.Least(set, limit), sorted[:min(limit, len(sorted))]; !slices.Equal(got, want) {
						t.Fatalf("seed %d, one id in %d: the least %d are %v, want %v", seed, oneIn, limit, got, want)
					}
				}
			}
		}
	}
}
