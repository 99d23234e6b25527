package ids

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkDeal deals 20 rows for each id.
func BenchmarkDeal(b *testing.B) {
	for _, count := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			known, rows := make([]ID, count), make([]ID, 20*count)
			for i := range known {
				known[i].Text = fmt.Append(nil, "u", random.Uint32())
			}
			for i := range rows {
				rows[i] = known[random.IntN(count)]
			}
			var places [BlockRows]uint32
			for b.Loop() {
				dealer := NewDealer(64)
				for batch := range slices.Chunk(rows, BlockRows) {
					dealer.Deal(batch, places[:])
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
		})
	}
}
