package sstio

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

const benchmarkRows = 1_000_000

// exportBenchmarkRows writes rows of 16 bytes of counters and 320 bytes of text, on average.
func exportBenchmarkRows(b *testing.B, dir string, table *schema.Table) *Snapshot {
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, 1<<20)
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	w, err := NewWriter(b.Context(), dir, table, Origin{})
	must(b, err)
	defer w.Close()
	meta := (&schema.Meta{Version: 1, Time: 1.7e15, Source: "load"}).Append(nil)
	var id, key, value []byte
	for row := range uint64(benchmarkRows) {
		id = binary.BigEndian.AppendUint64(id[:0], row)
		payload := text[random.IntN(len(text)-640):]
		for i, size := range [...]int{16, random.IntN(640)} {
			key, value = schema.IntIDs.AppendKey(key[:0], id, table.Families[i].Name), schema.AppendCell(value[:0], meta, payload[:size])
			if err := w.Add(key, value); err != nil {
				b.Fatal(err)
			}
		}
	}
	snapshot, err := w.Commit()
	must(b, err)
	b.SetBytes(snapshot.Size())
	return snapshot
}

func BenchmarkExport(b *testing.B) {
	table := testTable(b, nil)
	for b.Loop() {
		exportBenchmarkRows(b, b.TempDir(), table)
	}
}

func BenchmarkRead(b *testing.B) {
	table := testTable(b, nil)
	ranges, err := exportBenchmarkRows(b, b.TempDir(), table).Plan(b.Context(), table)
	must(b, err)
	readRanges(b, table, ranges)
}

func readRanges(b *testing.B, table *schema.Table, ranges []Range) {
	b.ReportAllocs()
	for b.Loop() {
		for _, r := range ranges {
			must(b, r.Read(b.Context(), table, []string{"stat", "text"}, func(*Row) error { return nil }))
		}
	}
}

func BenchmarkPlanForeign(b *testing.B) {
	table, dir := testTable(b, nil), b.TempDir()
	exportBenchmarkRows(b, dir, table)
	must(b, os.Remove(filepath.Join(dir, ManifestName)))
	for i, path := range filesIn(b, dir, "*.sst") {
		must(b, os.Rename(path, filepath.Join(dir, fmt.Sprint(i, ".sst"))))
	}
	snapshot, err := Open(b.Context(), dir)
	must(b, err)
	for b.Loop() {
		_, err := snapshot.Plan(b.Context(), table)
		must(b, err)
	}
}

// Dense decimal ids interleave keys of every width, which is the worst case for reading in id order.
func BenchmarkReadDecimalKeys(b *testing.B) {
	table, stored := layoutTable(b, config.Layout{Prefix: "item:"}, 0), pairs{}
	value := stringField(3, string(make([]byte, 100)))
	for id := range benchmarkRows {
		stored[fmt.Sprint("item:", id)] = value
	}
	snapshot, err := Open(b.Context(), foreignFile(b, stored))
	must(b, err)
	ranges, err := snapshot.Plan(b.Context(), table)
	must(b, err)
	readRanges(b, table, ranges)
}
