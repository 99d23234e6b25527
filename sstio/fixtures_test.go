package sstio

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

// testTable has the families stat and text, and integer ids unless change says otherwise.
func testTable(t testing.TB, change func(*config.Table)) *schema.Table {
	t.Helper()
	declared := config.Table{
		Proto: "item.proto", Message: "Item", ID: "id",
		Families: map[string][]string{"text": {"name", "title", "tags"}, "stat": {"id", "views"}},
	}
	if change != nil {
		change(&declared)
	}
	table, err := schema.Compile(t.Context(), "testdata", "item", declared)
	must(t, err)
	return table
}

func rangeRows(n int) func(*config.Table) { return func(c *config.Table) { c.RangeRows = n } }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one that mentions %q", err, part)
		}
	}
}

func wantEqual(t testing.TB, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// pairs is the content of a store, by key.
type pairs map[string]string

func (p pairs) keys() []string { return slices.Sorted(maps.Keys(p)) }

func intKey(id uint64, family string) string {
	return string(schema.IntIDs.AppendKey(nil, schema.IntID(id), family))
}

func ownCell(meta schema.Meta, payload string) string {
	return string(schema.AppendCell(nil, meta.Append(nil), []byte(payload)))
}

func liveCell(payload string) string { return ownCell(schema.Meta{Version: 1}, payload) }

// numberedRows has both families for the ids from 0 to n-1.
func numberedRows(n int) pairs {
	cells := pairs{}
	for id := range uint64(n) {
		cells[intKey(id, "text")], cells[intKey(id, "stat")] = liveCell(fmt.Sprint("text of row ", id)), liveCell(fmt.Sprint(id))
	}
	return cells
}

// startExport adds cells to a writer that cuts files at about fileSize bytes.
func startExport(t testing.TB, dir string, table *schema.Table, cells pairs, fileSize int) *Writer {
	t.Helper()
	w, err := NewWriter(t.Context(), dir, table, Origin{})
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	w.files.batchBytes = fileSize
	for _, key := range cells.keys() {
		must(t, w.Add([]byte(key), []byte(cells[key])))
	}
	return w
}

func export(t testing.TB, table *schema.Table, cells pairs, fileSize int) string {
	t.Helper()
	dir := t.TempDir()
	_, err := startExport(t, dir, table, cells, fileSize).Commit()
	must(t, err)
	return dir
}

func rocksOptions(t testing.TB, settings string) *grocksdb.Options {
	t.Helper()
	base := grocksdb.NewDefaultOptions()
	defer base.Destroy()
	options, err := grocksdb.GetOptionsFromString(base, "create_if_missing=true;disable_auto_compactions=true;"+settings)
	must(t, err)
	t.Cleanup(options.Destroy)
	return options
}

// writeForeign writes an SST file as another program would.
func writeForeign(t testing.TB, path, settings string, fill func(*grocksdb.SSTFileWriter)) string {
	t.Helper()
	environment := grocksdb.NewDefaultEnvOptions()
	defer environment.Destroy()
	w := grocksdb.NewSSTFileWriter(environment, rocksOptions(t, settings))
	defer w.Destroy()
	must(t, w.Open(path))
	fill(w)
	must(t, w.Finish())
	return path
}

func putAll(t testing.TB, cells pairs, keys []string) func(*grocksdb.SSTFileWriter) {
	return func(w *grocksdb.SSTFileWriter) {
		for _, key := range keys {
			must(t, w.Put([]byte(key), []byte(cells[key])))
		}
	}
}

func foreignFile(t testing.TB, cells pairs) string {
	t.Helper()
	return writeForeign(t, filepath.Join(t.TempDir(), "rows.sst"), "", putAll(t, cells, cells.keys()))
}

// A testRow is an id as users write it, and payloads by family.
type testRow struct {
	ID    string
	Cells map[string]string
}

// readAll plans a snapshot and reads each range from its encoded form, as a worker does.
func readAll(t testing.TB, url string, table *schema.Table, families ...string) ([]testRow, []Range, error) {
	snapshot, err := Open(t.Context(), url)
	if err != nil {
		return nil, nil, err
	}
	ranges, err := snapshot.Plan(t.Context(), table)
	if err != nil {
		return nil, nil, err
	}
	var rows []testRow
	for _, planned := range ranges {
		encoded, err := planned.MarshalBinary()
		must(t, err)
		var sent Range
		must(t, sent.UnmarshalBinary(encoded))
		err = sent.Read(t.Context(), table, families, func(row *Row) error {
			got := testRow{table.IDKind.Format(row.ID), map[string]string{}}
			for i, family := range families {
				if payload, present := row.Payload(i); present {
					got.Cells[family] = string(payload)
				}
			}
			rows = append(rows, got)
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return rows, ranges, nil
}

func mustRead(t testing.TB, url string, table *schema.Table, families ...string) ([]testRow, []Range) {
	t.Helper()
	rows, ranges, err := readAll(t, url, table, families...)
	must(t, err)
	return rows, ranges
}

func readError(t testing.TB, url string, table *schema.Table) error {
	_, _, err := readAll(t, url, table, "stat", "text")
	return err
}

// rowsOf is the brute-force twin of reading: it groups live cells by id.
func rowsOf(t testing.TB, table *schema.Table, cells pairs) []testRow {
	var rows []testRow
	for _, key := range cells.keys() {
		id, family, err := table.IDKind.SplitKey([]byte(key))
		must(t, err)
		_, payload, err := schema.SplitCell([]byte(cells[key]))
		must(t, err)
		if text := table.IDKind.Format(id); len(rows) == 0 || rows[len(rows)-1].ID != text {
			rows = append(rows, testRow{text, map[string]string{}})
		}
		rows[len(rows)-1].Cells[string(family)] = string(payload)
	}
	return rows
}

// describeRanges prints all that two plans of the same rows must agree on.
func describeRanges(ranges []Range) (lines []string) {
	for _, r := range ranges {
		lines = append(lines, fmt.Sprintf("%d %x..%x %d %d %x", r.Index(), r.First(), r.Last(), r.Rows(), r.PayloadBytes(), r.Digest("stat", "text", "~tokens")))
	}
	return lines
}

// folderState changes if any file in dir is added, removed or written.
func folderState(t testing.TB, dir string) (state []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		content, _ := os.ReadFile(path)
		state = append(state, fmt.Sprint(path, info.ModTime(), sha256.Sum256(content)))
		return err
	}))
	return state
}

func filesIn(t testing.TB, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return paths
}
