package rocksdb

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/winnow-project/winnow/table/store"
)

// BenchmarkStore reports CPU time, which other work on the machine disturbs less than it does the clock's.
func BenchmarkStore(b *testing.B) {
	const rows = 100_000
	ctx, s := b.Context(), open(b, b.TempDir())
	key := func(i int) []byte { return fmt.Appendf(nil, "%08d", i) }
	cells := []store.Cell{{Family: "stat", Value: make([]byte, 20)}, {Family: "text", Value: bytes.Repeat([]byte("word "), 40)}}
	updates := make([]store.Update, rows)
	for i := range updates {
		updates[i] = store.Update{Key: key(i), Cells: cells, Changed: []string{"stat", "text"}}
	}
	measure := func(name string, run func() error) {
		b.Run(name, func(b *testing.B) {
			before := cpuNanoseconds(b)
			for b.Loop() {
				check(b, run())
			}
			b.ReportMetric(float64(cpuNanoseconds(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
	load := func() error {
		ingest, err := s.Ingest(ctx)
		check(b, err)
		check(b, ingest.Stage(ctx, updates))
		_, err = ingest.NextRound(ctx, true)
		check(b, err)
		check(b, ingest.Commit(ctx, nil))
		return ingest.Close()
	}
	check(b, load())
	check(b, s.settle())
	view, err := s.View(ctx)
	check(b, err)
	measure("scan", func() error {
		for from := []byte(nil); ; {
			page, err := view.Scan(ctx, from, nil, 1024)
			if len(page) == 0 {
				return err
			}
			from = store.After(page[len(page)-1].Key)
		}
	})
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 500} {
		measure(fmt.Sprint("read ", count), func() error {
			keys := make([][]byte, count)
			for i := range keys {
				keys[i] = key(random.IntN(rows))
			}
			_, err := s.Read(ctx, keys)
			return err
		})
	}
	measure("changes", func() error {
		_, _, err := s.Changes(ctx, s.position(0), rows)
		return err
	})
	measure("load", load)
}

func cpuNanoseconds(b *testing.B) int64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
