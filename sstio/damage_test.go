package sstio

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/pb"
)

func flipBit(path string, offset int) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	content[offset] ^= 1 << (offset % 8)
	return os.WriteFile(path, content, 0o644)
}

func wantCorrupt(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, corrupt := errors.AsType[*CorruptError](err); !corrupt {
		t.Fatalf("got %v, want a CorruptError", err)
	}
	wantError(t, err, parts...)
}

func TestEveryFlippedByteOfAnExportIsAnError(t *testing.T) {
	table := testTable(t, nil)
	dir := export(t, table, numberedRows(6), 200)
	for _, path := range []string{filesIn(t, dir, "*.sst")[1], filepath.Join(dir, ManifestName)} {
		content, err := os.ReadFile(path)
		must(t, err)
		for offset := range content {
			must(t, flipBit(path, offset))
			if err := readError(t, dir, table); err == nil {
				t.Errorf("%s: byte %d of %d went unnoticed", path, offset, len(content))
			} else {
				wantCorrupt(t, err, path)
			}
			must(t, flipBit(path, offset))
		}
	}
}

// Older formats have bytes that no checksum covers and nothing reads.
func TestNoFlippedByteOfAForeignFileChangesTheRows(t *testing.T) {
	table, cells := testTable(t, nil), numberedRows(6)
	path := writeForeign(t, filepath.Join(t.TempDir(), "old.sst"), "block_based_table_factory={format_version=2;block_size=64}", putAll(t, cells, cells.keys()))
	content, err := os.ReadFile(path)
	must(t, err)
	for offset := range content {
		must(t, flipBit(path, offset))
		if rows, _, err := readAll(t, path, table, "stat", "text"); err != nil {
			wantError(t, err, path)
		} else if !cmp.Equal(rowsOf(t, table, cells), rows) {
			t.Errorf("byte %d changed the rows", offset)
		}
		must(t, flipBit(path, offset))
	}
}

func TestMissingOrShortFileIsNamed(t *testing.T) {
	table := testTable(t, nil)
	for want, damage := range map[string]func(string) error{
		"missing":   os.Remove,
		"900 bytes": func(path string) error { return os.Truncate(path, 900) },
	} {
		dir := export(t, table, numberedRows(100), 1000)
		_, ranges := mustRead(t, dir, table)
		path := filesIn(t, dir, "*.sst")[2]
		must(t, damage(path))
		_, err := Open(t.Context(), dir)
		wantCorrupt(t, err, path, want, ":stat")
		wantCorrupt(t, ranges[0].Read(t.Context(), table, nil, func(*Row) error { return nil }), path, want)
	}
	for _, size := range []int64{0, 900} {
		path := foreignFile(t, numberedRows(100))
		must(t, os.Truncate(path, size))
		wantCorrupt(t, readError(t, filepath.Dir(path), table), path)
	}
}

func TestDamageInsideAFileNamesTheLastGoodKey(t *testing.T) {
	cells := numberedRows(1000)
	path := writeForeign(t, filepath.Join(t.TempDir(), "a.sst"), "compression=kNoCompression", putAll(t, cells, cells.keys()))
	must(t, flipBit(path, 20_000))
	read, err := dump(t, path, Selection{})
	wantCorrupt(t, err, path, quoteKey([]byte(read.keys()[len(read)-1])), "checksum")
}

func TestMalformedPairsAreNamed(t *testing.T) {
	for key, value := range map[string]string{
		"no id":                  liveCell(""),
		intKey(1<<63, "text"):    liveCell(""),
		intKey(2, ""):            liveCell(""),
		intKey(3, "text"):        "\x05ab",
		intKey(4, "text"):        "",
		intKey(5, "not-ordered"): "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff",
	} {
		cells := numberedRows(10)
		cells[key] = value
		path := foreignFile(t, cells)
		wantCorrupt(t, readError(t, path, testTable(t, nil)), path, quoteKey([]byte(key)))
	}
	endless := pairs{}
	for i := range maxFamilies + 1 {
		endless[intKey(1, fmt.Sprint(i))] = liveCell("")
	}
	wantError(t, readError(t, foreignFile(t, endless), testTable(t, nil)), "more than 4096 families")
	wantError(t, readError(t, foreignFile(t, numberedRows(1)), testTable(t, func(c *config.Table) { c.Families = nil })), `its families are ["stat", "text"]`)
}

func TestManifestThatDisagreesWithTheFiles(t *testing.T) {
	table := testTable(t, rangeRows(32))
	for want, change := range map[string]func(*pb.SnapshotManifest){
		"should be 33 rows":       func(m *pb.SnapshotManifest) { m.Ranges[1].Rows++ },
		"should be 32 rows":       func(m *pb.SnapshotManifest) { m.Files = m.Files[1:] },
		"manifest counts 101":     func(m *pb.SnapshotManifest) { m.Ranges[1].Rows++; m.MaxRangeRows++ },
		"upgrade Winnow":          func(m *pb.SnapshotManifest) { m.FormatVersion++ },
		"not a file of an export": func(m *pb.SnapshotManifest) { m.Files[0].Name = "../other.sst" },
	} {
		dir := export(t, table, numberedRows(100), 1000)
		snapshot, err := Open(t.Context(), dir)
		must(t, err)
		change(snapshot.manifest)
		data, err := encodeManifest(snapshot.manifest)
		must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, ManifestName), data, 0o644)))
		wantError(t, readError(t, dir, table), dir, want)
	}
}

func TestVerifyChecksWholeFiles(t *testing.T) {
	dir := export(t, testTable(t, nil), numberedRows(10), fileBytes)
	snapshot, err := Open(t.Context(), dir)
	must(t, err)
	must(t, snapshot.Verify(t.Context()))
	path := filesIn(t, dir, "*.sst")[0]
	must(t, flipBit(path, 5))
	wantCorrupt(t, snapshot.Verify(t.Context()), path, "checksum")
}

func TestForeignFileThatChangesAfterThePlan(t *testing.T) {
	table, cells := testTable(t, nil), numberedRows(3)
	path := filepath.Join(t.TempDir(), "a.sst")
	write := func() { writeForeign(t, path, "compression=kNoCompression", putAll(t, cells, cells.keys())) }
	write()
	_, ranges := mustRead(t, path, table)
	cells[intKey(1, "stat")] = liveCell("7")
	write()
	wantCorrupt(t, ranges[0].Read(t.Context(), table, nil, func(*Row) error { return nil }), path, "changed after")
}

func FuzzManifest(f *testing.F) {
	data, err := os.ReadFile(filepath.Join(export(f, testTable(f, nil), numberedRows(3), fileBytes), ManifestName))
	must(f, err)
	f.Add(data)
	f.Add([]byte{0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := decodeManifest("the-file", data); err != nil {
			wantError(t, err, "the-file")
		}
	})
}
