package sstio

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

func randomRows(random *rand.Rand, table *schema.Table) pairs {
	cells := pairs{}
	for range 1 + random.IntN(300) {
		id := schema.IntID(random.Uint64() >> (1 + random.IntN(63)))
		if table.IDKind == schema.TextIDs {
			id = nil
			for range 1 + random.IntN(4) {
				id = append(id, []string{"a", "b", ":", "\x01", "猫"}[random.IntN(5)]...)
			}
		}
		for _, family := range []string{[]string{"stat", "text"}[random.IntN(2)], []string{"stat", "text", "~tokens"}[random.IntN(3)]} {
			cells[string(table.IDKind.AppendKey(nil, id, family))] = liveCell(strings.Repeat(fmt.Sprint(random.IntN(10)), random.IntN(20)))
		}
	}
	return cells
}

func TestExportsAndForeignFilesOfTheSameRowsAgree(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		table := testTable(t, func(c *config.Table) { c.ID, c.RangeRows = []string{"id", "name"}[seed%2], 1+random.IntN(60) })
		cells := randomRows(random, table)

		// Foreign files are cut at any cell, or partitioned by hash, and carry other metadata.
		foreign, dir := pairs{}, t.TempDir()
		parts := make([][]string, 1+random.IntN(5))
		for i, key := range cells.keys() {
			_, payload, _ := schema.SplitCell([]byte(cells[key]))
			foreign[key] = string(schema.AppendCell(nil, []byte("\x01\x01\xffopaque")[:random.IntN(9)], payload))
			part := []int{i * len(parts) / len(cells), random.IntN(len(parts))}[seed/2%2]
			parts[part] = append(parts[part], key)
		}
		for i, keys := range slices.DeleteFunc(parts, func(keys []string) bool { return keys == nil }) {
			writeForeign(t, filepath.Join(dir, fmt.Sprintf("part-%d.sst", 9-i)), "", putAll(t, foreign, keys))
		}

		ownRows, ownRanges := mustRead(t, export(t, table, cells, 2000+random.IntN(9000)), table, "text", "~tokens", "stat")
		foreignRows, foreignRanges := mustRead(t, dir, table, "stat", "text", "~tokens")
		wantEqual(t, rowsOf(t, table, cells), ownRows)
		wantEqual(t, ownRows, foreignRows)
		wantEqual(t, describeRanges(ownRanges), describeRanges(foreignRanges))
	}
}

func TestAwkwardIDsAndValuesSurvive(t *testing.T) {
	table, cells := testTable(t, rangeRows(2)), pairs{}
	for _, id := range []uint64{0, ':', ':'<<56 | ':', 1<<53 + 1, math.MaxInt64} {
		cells[intKey(id, "stat")] = liveCell("")
	}
	cells[intKey(0, "text")] = liveCell(strings.Repeat("larger than any buffer", 100_000))
	rows, _ := mustRead(t, export(t, table, cells, fileBytes), table, "stat", "text")
	wantEqual(t, rowsOf(t, table, cells), rows)
}

func TestDeletedRowsAndCellsAreLeftOut(t *testing.T) {
	table, deleted := testTable(t, nil), ownCell(schema.Meta{Deleted: true}, "old")
	dir := export(t, table, pairs{
		intKey(1, schema.TombstoneFamily): deleted, intKey(1, "stat"): liveCell("late update"), intKey(1, "~tokens"): liveCell("t"),
		intKey(2, "stat"): deleted, intKey(2, "text"): liveCell("kept"),
		intKey(3, "text"): deleted, intKey(3, "~tokens"): liveCell("orphan"),
		intKey(4, schema.TombstoneFamily): liveCell(""), intKey(4, "stat"): liveCell("revived"),
	}, fileBytes)
	want := []testRow{{"2", map[string]string{"text": "kept"}}, {"4", map[string]string{"stat": "revived"}}}
	// The file alone, whose metadata is then opaque, must not bring them back either.
	for _, url := range []string{dir, filesIn(t, dir, "*.sst")[0]} {
		rows, _ := mustRead(t, url, table, "stat", "text", "~tokens")
		wantEqual(t, want, rows)
	}
}

func TestManifestRecordsTheOrigin(t *testing.T) {
	dir, table := t.TempDir(), testTable(t, nil)
	origin := Origin{Position: []byte{0, 1}, Time: time.Unix(1700000000, 5)}
	w, err := NewWriter(t.Context(), dir, table, origin)
	must(t, err)
	written, err := w.Commit()
	must(t, errors.Join(err, w.Close()))
	opened, err := Open(t.Context(), dir)
	must(t, err)
	wantEqual(t, []any{Export, written.ID, "item", origin}, []any{opened.Kind, opened.ID, opened.Table, Origin{opened.Position, opened.Time}})
	if _, ranges := mustRead(t, dir, table); len(ranges) != 0 {
		t.Errorf("an empty table has %d ranges", len(ranges))
	}
}

func TestDigestsFollowOnlyTheirFamilies(t *testing.T) {
	table := testTable(t, nil)
	digests := func(change pairs) (text, stat [32]byte) {
		cells := numberedRows(3)
		for key, value := range change {
			cells[key] = value
		}
		_, ranges := mustRead(t, export(t, table, cells, fileBytes), table)
		return ranges[0].Digest("text"), ranges[0].Digest("stat", "~tokens")
	}
	text, stat := digests(nil)
	for name, c := range map[string]struct {
		change             pairs
		sameText, sameStat bool
	}{
		"metadata":     {pairs{intKey(1, "stat"): ownCell(schema.Meta{Version: 9}, "1")}, true, true},
		"payload":      {pairs{intKey(1, "stat"): liveCell("7")}, true, false},
		"swapped":      {pairs{intKey(1, "stat"): liveCell("2"), intKey(2, "stat"): liveCell("1")}, true, false},
		"derived cell": {pairs{intKey(1, "~tokens"): liveCell("")}, true, false},
		"new row":      {pairs{intKey(5, "stat"): liveCell("")}, false, false},
	} {
		if newText, newStat := digests(c.change); (newText == text) != c.sameText || (newStat == stat) != c.sameStat {
			t.Errorf("%s: same text digest %t, same stat digest %t", name, newText == text, newStat == stat)
		}
	}
}

func TestExportingAgainNeverLeavesAMix(t *testing.T) {
	table := testTable(t, nil)
	dir := export(t, table, numberedRows(100), 1000)
	wantRows := func(n int) {
		t.Helper()
		rows, _ := mustRead(t, dir, table, "stat", "text")
		wantEqual(t, rowsOf(t, table, numberedRows(n)), rows)
	}
	before := filesIn(t, dir, "*.sst")
	must(t, startExport(t, dir, table, numberedRows(70), 1000).Close())
	wantEqual(t, before, filesIn(t, dir, "*.sst"))

	slower := startExport(t, dir, table, numberedRows(60), 1000)
	wantRows(100)
	_, err := startExport(t, dir, table, numberedRows(5), 1000).Commit()
	must(t, err)
	_, err = slower.Commit()
	if err == nil {
		t.Fatal("both of two racing exports committed")
	}
	must(t, slower.Close())
	wantRows(5)
	wantEqual(t, 1, len(filesIn(t, dir, "*.sst")))
}

func TestUnfinishedExportIsNotASnapshot(t *testing.T) {
	table := testTable(t, nil)
	dir := export(t, table, numberedRows(100), 1000)
	must(t, os.Remove(filepath.Join(dir, ManifestName)))
	wantError(t, readError(t, dir, table), ManifestName, "did not finish")
	_, err := startExport(t, dir, table, numberedRows(1), 1000).Commit()
	must(t, err)
	wantEqual(t, 1, len(filesIn(t, dir, "*.sst")))
}

func TestWriterRefusals(t *testing.T) {
	table := testTable(t, nil)
	_, err := NewWriter(t.Context(), filepath.Dir(foreignFile(t, numberedRows(1))), table, Origin{})
	wantError(t, err, "rows.sst", "another folder")

	for want, pair := range map[string][2]string{
		"out of order":   {intKey(0, "text"), liveCell("")},
		"8-byte id":      {"short", liveCell("")},
		"malformed cell": {intKey(9, "text"), "\x09"},
	} {
		w := startExport(t, t.TempDir(), table, numberedRows(2), fileBytes)
		wantError(t, w.Add([]byte(pair[0]), []byte(pair[1])), want, quoteKey([]byte(pair[0])))
		_, err = w.Commit()
		wantError(t, err, want)
	}
}

func TestPlanChecksTheTable(t *testing.T) {
	dir := export(t, testTable(t, nil), numberedRows(40), 500)
	renamed := testTable(t, nil)
	renamed.Name = "user"
	wantError(t, readError(t, dir, renamed), "table item, not of table user")
	wantError(t, readError(t, dir, testTable(t, func(c *config.Table) { c.ID = "name" })), "type of id")
	wantError(t, readError(t, dir, testTable(t, func(c *config.Table) { c.Families = nil })), "views", "export it again")

	// A new budget needs no new export.
	small := testTable(t, rangeRows(8))
	_, replanned := mustRead(t, dir, small)
	_, recorded := mustRead(t, export(t, small, numberedRows(40), fileBytes), small)
	wantEqual(t, 5, len(replanned))
	wantEqual(t, describeRanges(recorded), describeRanges(replanned))
}

func TestReadingARange(t *testing.T) {
	table, cells := testTable(t, rangeRows(4096)), numberedRows(8192)
	cells[intKey(0, "~tokens")] = liveCell("derived")
	dir := export(t, table, cells, 100_000)
	_, ranges := mustRead(t, dir, table)
	files := filesIn(t, dir, "*.sst")
	must(t, os.Remove(files[len(files)-1])) // The first range does not need it.
	read := func(ctx context.Context, visit func(*Row) error) error {
		return ranges[0].Read(ctx, table, []string{"~tokens", "text", "stat"}, visit)
	}

	stop := errors.New("stop")
	if err := read(t.Context(), func(row *Row) error {
		wantEqual(t, "0text of row 0", string(row.Message()))
		return stop
	}); !errors.Is(err, stop) {
		t.Errorf("got %v, want the callback's error", err)
	}
	if n := testing.AllocsPerRun(1, func() { must(t, read(t.Context(), func(*Row) error { return nil })) }); n > 200 {
		t.Errorf("%v allocations for 4096 rows", n)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := read(ctx, func(*Row) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
	wantError(t, ranges[0].Read(t.Context(), table, []string{"txet"}, nil), `no family "txet"`)
}
