package sstio

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linxGnu/grocksdb"
)

// A testDB is a real database with the column families default and other.
type testDB struct {
	*grocksdb.DB
	t     *testing.T
	other *grocksdb.ColumnFamilyHandle
	write *grocksdb.WriteOptions
}

func openTestDB(t *testing.T, settings string) *testDB {
	options := rocksOptions(t, "create_missing_column_families=true;"+settings)
	db, handles, err := grocksdb.OpenDbColumnFamilies(options, t.TempDir(), []string{"default", "other"}, []*grocksdb.Options{options, options})
	must(t, err)
	write := grocksdb.NewDefaultWriteOptions()
	t.Cleanup(func() {
		write.Destroy()
		handles[0].Destroy()
		handles[1].Destroy()
		db.Close()
	})
	return &testDB{db, t, handles[1], write}
}

func (db *testDB) put(cells pairs) {
	for key, value := range cells {
		must(db.t, db.Put(db.write, []byte(key), []byte(value)))
	}
}

func (db *testDB) deleteRange(from, to string) {
	batch := grocksdb.NewWriteBatch()
	defer batch.Destroy()
	batch.DeleteRange([]byte(from), []byte(to))
	must(db.t, db.Write(db.write, batch))
}

func (db *testDB) flush() {
	options := grocksdb.NewDefaultFlushOptions()
	defer options.Destroy()
	must(db.t, db.Flush(options))
}

// checkpoint leaves unflushed writes in the write-ahead log.
func (db *testDB) checkpoint() string {
	checkpoint, err := db.NewCheckpoint()
	must(db.t, err)
	defer checkpoint.Destroy()
	linked, copied := filepath.Join(db.t.TempDir(), "checkpoint"), db.t.TempDir()
	must(db.t, checkpoint.CreateCheckpoint(linked, 1<<40))
	must(db.t, os.CopyFS(copied, os.DirFS(linked)))
	return copied
}

// onlySSTs strips a checkpoint of all else.
func onlySSTs(t *testing.T, dir string) string {
	for _, path := range filesIn(t, dir, "*") {
		if !isSSTName(path) {
			must(t, os.Remove(path))
		}
	}
	return dir
}

func dump(t testing.TB, url string, selection Selection) (pairs, error) {
	snapshot, err := Open(t.Context(), url)
	if err != nil {
		return nil, err
	}
	got := pairs{}
	return got, snapshot.Pairs(t.Context(), selection, func(pair Pair) error {
		got[string(pair.Key)] = string(pair.Value)
		return nil
	})
}

func wantPairs(t *testing.T, want pairs, url string, selection Selection) {
	t.Helper()
	got, err := dump(t, url, selection)
	must(t, err)
	wantEqual(t, want, got)
}

func wantRefused(t *testing.T, url string, parts ...string) {
	t.Helper()
	_, err := dump(t, url, Selection{})
	wantError(t, err, parts...)
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
}

func TestCheckpointShowsOnlyTheNewestState(t *testing.T) {
	table := testTable(t, rangeRows(16))
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		db, model := openTestDB(t, []string{"", "enable_blob_files=true;min_blob_size=0"}[seed%2]), pairs{}
		must(t, db.PutCF(db.write, db.other, []byte("elsewhere"), []byte("1")))
		for step := range 650 {
			id := random.Uint64N(100)
			key := intKey(id, []string{"stat", "text"}[random.IntN(2)])
			switch n := random.IntN(100); {
			case step == 300:
				db.CompactRange(grocksdb.Range{})
			case step%100 == 99:
				db.flush()
			case n < 3:
				from, to := intKey(id, ""), intKey(id+1+random.Uint64N(10), "")
				db.deleteRange(from, to)
				maps.DeleteFunc(model, func(key, _ string) bool { return from <= key && key < to })
			case n < 25:
				must(t, db.Delete(db.write, []byte(key)))
				delete(model, key)
			default:
				model[key] = liveCell(fmt.Sprint("step ", step))
				db.put(pairs{key: model[key]})
			}
		}
		dir := db.checkpoint()
		before := folderState(t, dir)
		rows, ranges := mustRead(t, dir, table, "stat", "text")
		wantEqual(t, rowsOf(t, table, model), rows)
		_, exported := mustRead(t, export(t, table, model, fileBytes), table)
		wantEqual(t, describeRanges(exported), describeRanges(ranges))
		wantPairs(t, pairs{"elsewhere": "1"}, dir, Selection{ColumnFamily: "other"})
		wantEqual(t, before, folderState(t, dir))
	}
}

func TestIncompleteCheckpointIsAnError(t *testing.T) {
	db, table := openTestDB(t, ""), testTable(t, nil)
	db.put(numberedRows(200))
	db.flush()
	db.put(numberedRows(300))
	db.flush()
	db.put(numberedRows(310))
	cut := func(path string) error {
		info, err := os.Stat(path)
		return errors.Join(err, os.Truncate(path, info.Size()-10))
	}
	flip := func(path string) error { return flipBit(path, 100) }
	for _, c := range []struct {
		pattern string
		damage  func(path string) error
		named   bool
	}{
		{"*.sst", os.Remove, true}, {"*.sst", cut, true}, {"*.sst", flip, true},
		{"CURRENT", os.Remove, true}, {"MANIFEST-*", os.Remove, true}, {"MANIFEST-*", flip, true},
		{"*.log", cut, false}, {"*.log", flip, false},
	} {
		dir := db.checkpoint()
		paths := filesIn(t, dir, c.pattern)
		path := paths[len(paths)-1]
		must(t, c.damage(path))
		err := readError(t, dir, table)
		wantCorrupt(t, err, dir)
		if c.named {
			wantError(t, err, filepath.Base(path))
		}
	}
}

func TestShortManifestNeverShowsAnOlderState(t *testing.T) {
	db := openTestDB(t, "")
	db.write.DisableWAL(true)
	for _, value := range []string{"old", "new"} {
		db.put(pairs{"a": value})
		db.flush()
	}
	dir := db.checkpoint()
	path := filesIn(t, dir, "MANIFEST-*")[0]
	info, err := os.Stat(path)
	must(t, err)
	for size := info.Size(); size >= 0; size -= 3 {
		must(t, os.Truncate(path, size))
		if got, err := dump(t, dir, Selection{}); err != nil {
			wantCorrupt(t, err, dir)
		} else {
			wantEqual(t, pairs{"a": "new"}, got)
		}
	}
}

func TestFilesOfADatabaseWithoutItsManifest(t *testing.T) {
	twoFiles := func(second func(*testDB)) string {
		db := openTestDB(t, "")
		db.put(pairs{"a": "1", "b": "1", "c": "1"})
		db.flush()
		second(db)
		db.flush()
		return onlySSTs(t, db.checkpoint())
	}
	wantRefused(t, twoFiles(func(db *testDB) { db.put(pairs{"b": "2"}) }), `key "b"`, "MANIFEST")
	for _, key := range []string{"a", "c"} {
		wantRefused(t, twoFiles(func(db *testDB) { must(t, db.Delete(db.write, []byte(key))) }), "deletions", "MANIFEST")
	}
	wantRefused(t, twoFiles(func(db *testDB) { db.deleteRange("a", "c") }), "range deletions")
	wantPairs(t, pairs{"a": "1", "b": "1", "c": "1", "e": "new"}, twoFiles(func(db *testDB) {
		db.put(pairs{"d": "old", "e": "old"})
		held := db.NewSnapshot() // Keeps the old versions in the file.
		t.Cleanup(func() { db.ReleaseSnapshot(held) })
		must(t, db.Delete(db.write, []byte("d")))
		db.put(pairs{"e": "new"})
	}), Selection{})
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	for settings, want := range map[string]string{
		"merge_operator=stringappend":                  "merge operator",
		"comparator=rocksdb.ReverseBytewiseComparator": "rocksdb.ReverseBytewiseComparator",
	} {
		db := openTestDB(t, settings)
		db.put(pairs{"a": "1"})
		if strings.HasPrefix(settings, "merge") {
			must(t, db.Merge(db.write, []byte("b"), []byte("2")))
		}
		wantRefused(t, db.checkpoint(), want)
		db.flush()
		wantRefused(t, db.checkpoint(), want)
		wantRefused(t, onlySSTs(t, db.checkpoint()), want)
	}
	db := openTestDB(t, "enable_blob_files=true;min_blob_size=0")
	db.put(pairs{"a": "1"})
	db.flush()
	wantRefused(t, onlySSTs(t, db.checkpoint()), "blob files")
}
