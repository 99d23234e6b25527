package ids

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkCollect adds 20 rows for each id, in chunks as DuckDB hands them over.
func BenchmarkCollect(b *testing.B) {
	const chunkRows = 2048
	for _, count := range []int{10_000, 100_000, 1_000_000} {
		random := rand.New(rand.NewPCG(1, 2))
		known, rows := make([]Key, count), make([]Key, 20*count/chunkRows*chunkRows)
		for i := range known {
			known[i] = random.Uint64N(1 << 40)
		}
		for i := range rows {
			rows[i] = known[random.IntN(count)]
		}
		for name, start := range map[string]func() (add func([]Key, []uint64), finish func()){
			"masks": func() (func([]Key, []uint64), func()) {
				c := NewCollector(16)
				return c.Add, func() { c.Finish() }
			},
			"counts": func() (func([]Key, []uint64), func()) {
				c := NewCollector(16)
				counter := c.NewCounter()
				return func(keys []Key, masks []uint64) { counter.Add(c.Positions(keys), masks) }, func() {
					counter.Settle(0, func([]uint64, []int64) {})
					c.Finish()
				}
			},
		} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				keys, masks := make([]Key, chunkRows), make([]uint64, chunkRows)
				for i := range masks {
					masks[i] = 1 << (i % 4)
				}
				for b.Loop() {
					add, finish := start()
					for at := 0; at < len(rows); at += chunkRows {
						copy(keys, rows[at:])
						add(keys, masks)
					}
					finish()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
			})
		}
	}
}
