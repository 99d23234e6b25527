package ids

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkCollect adds 20 rows for each id, each to a set and to a count.
func BenchmarkCollect(b *testing.B) {
	for _, count := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			known, rows, masks := make([]Key, count), make([]Key, 20*count), make([]uint64, BlockRows)
			for i := range known {
				known[i] = random.Uint64N(1 << 40)
			}
			for i := range rows {
				rows[i], masks[i%BlockRows] = known[random.IntN(count)], 1<<(i%4)
			}
			for b.Loop() {
				c := NewCollector(MaskBits, 16)
				counter := c.NewCounter([]uint64{1, 2, 4, 8}, 10)
				for keys := range slices.Chunk(rows, BlockRows) {
					places := c.Locate(keys)
					c.Or(0, places, masks)
					counter.Add(places, masks)
				}
				counter.Settle(4, func([]uint64, []int64) {})
				c.Finish()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
		})
	}
}
