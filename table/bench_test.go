package table_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
)

const benchmarkRows = 1_000_000

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWrite makes durable updates to uniformly random rows, and reports the cores that it kept busy.
func BenchmarkWrite(b *testing.B) {
	f := newFixture(b, embedded)
	f.load(table.LoadOptions{}, generation(benchmarkRows, 1)...)
	update := func() table.Mutation {
		mutation, _, err := f.UpsertJSON(schema.IntID(rand.Uint64N(benchmarkRows)), fmt.Appendf(nil, `{"views": %d}`, rand.Int32()))
		check(b, err)
		return mutation
	}
	measure := func(name string, run func(rows int)) {
		b.Run(name, func(b *testing.B) {
			cpu, start := cpuTime(b), time.Now()
			run(b.N)
			b.ReportMetric(float64(b.N)/time.Since(start).Seconds(), "rows/s")
			b.ReportMetric((cpuTime(b)-cpu).Seconds()/time.Since(start).Seconds(), "cores")
		})
	}
	measure("single rows at 5000 a second", func(rows int) {
		var writers sync.WaitGroup
		start := time.Now()
		for i := range rows {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / 5000)))
			writers.Go(func() { f.write(counters, update()) })
		}
		writers.Wait()
	})
	measure("batches of 1000", func(rows int) {
		for batch := make([]table.Mutation, 1000); rows > 0; rows -= len(batch) {
			for i := range batch {
				batch[i] = update()
			}
			f.write(counters, batch[:min(rows, len(batch))]...)
		}
	})
}
