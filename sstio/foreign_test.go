package sstio

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/testenv"
)

func TestEveryCompression(t *testing.T) {
	cells := numberedRows(500)
	var plainSize int64
	for _, name := range []string{"kNoCompression", "kSnappyCompression", "kZlibCompression", "kBZip2Compression", "kLZ4Compression", "kLZ4HCCompression", "kZSTD",
		"kZSTD;compression_opts={max_dict_bytes=1024}"} {
		path := writeForeign(t, filepath.Join(t.TempDir(), "a.sst"), "compression="+name, putAll(t, cells, cells.keys()))
		wantPairs(t, cells, path, Selection{})
		info, err := os.Stat(path)
		must(t, err)
		if plainSize == 0 {
			plainSize = info.Size()
		} else if info.Size() >= plainSize {
			t.Errorf("%s did not compress: this RocksDB was built without it", name)
		}
	}
}

func TestFoldersAsJobsLeaveThem(t *testing.T) {
	dir := testenv.WriteFiles(t, map[string]string{"_SUCCESS": "", "._a.sst": "junk", "_temporary/0/a.sst": "junk", "part=1/.a.sst.crc": ""})
	cells := pairs{"a": "1", "b": "2"}
	writeForeign(t, filepath.Join(dir, "a.SST"), "", putAll(t, cells, []string{"a"}))
	writeForeign(t, filepath.Join(dir, "part=1", "a.sst"), "", putAll(t, cells, []string{"b"}))
	wantPairs(t, cells, dir, Selection{})
	wantPairs(t, pairs{"b": "2"}, "file://"+dir, Selection{Prefix: "b"})
	t.Chdir(dir)
	wantPairs(t, pairs{"a": "1"}, "a.SST", Selection{})

	if _, err := Open(t.Context(), "absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing folder", err)
	}
	_, err := Open(t.Context(), testenv.WriteFiles(t, map[string]string{"monday/" + ManifestName: ""}))
	wantError(t, err, "did you mean", "monday")
}

func TestPebbleFixtures(t *testing.T) {
	dir := testenv.Data(t, "rocksdb", "pebble-v1-fixtures")
	listing, err := os.ReadFile(filepath.Join(dir, "h.txt"))
	must(t, err)
	want := pairs{}
	for line := range strings.Lines(string(listing)) {
		count, word, _ := strings.Cut(strings.TrimSpace(line), " ")
		want[word] = count
	}
	// Their range deletions are as old as their keys, and so delete none.
	files := filesIn(t, dir, "*.sst")
	wantEqual(t, 8, len(files))
	for _, path := range files {
		wantPairs(t, want, path, Selection{})
	}
	// RocksDB reads LevelDB's format up to version 10.
	if got, err := dump(t, filepath.Join(dir, "h.ldb"), Selection{}); err != nil {
		wantError(t, err, "h.ldb", "legacy")
	} else {
		wantEqual(t, want, got)
	}
}

func TestExportOfTheFirstFormatStillOpens(t *testing.T) {
	table := testTable(t, rangeRows(4))
	dir := filepath.Join("testdata", "format1")
	rows, ranges := mustRead(t, dir, table, "stat", "text")
	wantEqual(t, rowsOf(t, table, numberedRows(10)), rows)
	_, fresh := mustRead(t, export(t, table, numberedRows(10), fileBytes), table)
	wantEqual(t, describeRanges(ranges), describeRanges(fresh))
}
