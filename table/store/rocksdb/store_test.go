package rocksdb

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dir := t.TempDir()
		return func() (store.Store, error) { return Open(dir) }
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestOneOwnerAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	view, err := first.View(t.Context())
	check(t, err)
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second Open returned %v", err)
	}
	check(t, first.Close())
	if _, err := view.Scan(t.Context(), nil, nil, 1); !errors.Is(err, store.ErrClosed) {
		t.Fatalf("a scan after Close returned %v", err)
	}
	check(t, view.Close())
	open(t, dir)
}

func TestRefusesANewerFormat(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	check(t, s.db.Put(s.durable, []byte(formatKey), encodeNumber(formatVersion+1)))
	check(t, s.Close())
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "upgrade Winnow") {
		t.Fatalf("Open returned %v", err)
	}
}

func TestShortCommandsLeaveFewFiles(t *testing.T) {
	dir := t.TempDir()
	for i := range 70 {
		s := open(t, dir)
		if i == 0 { // the commands that follow only read, which keeps the first log alive
			_, err := s.Write(t.Context(), store.Batch{Marks: map[string][]byte{"m": {1}}})
			check(t, err)
		}
		check(t, s.Close())
	}
	files, err := os.ReadDir(filepath.Join(dir, "db"))
	check(t, err)
	if len(files) > 45 {
		t.Fatalf("%d files after 70 commands", len(files))
	}
}

// TestDamageIsAnError spoils each kind of file of a store that has one ingested and one written row.
func TestDamageIsAnError(t *testing.T) {
	flip := func(path string) error {
		data, err := os.ReadFile(path)
		if len(data) > 20 {
			data[20] ^= 1
		}
		return errors.Join(err, os.WriteFile(path, data, 0o600))
	}
	for _, c := range []struct {
		files string
		spoil func(path string) error
	}{{"*.log", flip}, {"*.sst", flip}, {"*.sst", os.Remove}, {"CURRENT", os.Remove}, {"MANIFEST-*", os.Remove}} {
		dir, ctx := t.TempDir(), t.Context()
		s := open(t, dir)
		cells := []store.Cell{{Family: "f", Value: []byte("value")}}
		ingest, err := s.Ingest(ctx)
		check(t, err)
		check(t, ingest.Stage(ctx, []store.Update{{Key: []byte("a"), Cells: cells}}))
		_, err = ingest.NextRound(ctx, true)
		check(t, errors.Join(err, ingest.Commit(ctx, nil), ingest.Close(), s.Close()))
		s = open(t, dir)
		_, err = s.Write(ctx, store.Batch{Updates: []store.Update{{Key: []byte("b"), Cells: cells}}})
		check(t, errors.Join(err, s.Close()))

		paths, err := filepath.Glob(filepath.Join(dir, "db", c.files))
		check(t, err)
		for _, path := range paths {
			check(t, c.spoil(path))
		}
		for range 2 { // the first failure must not clear the way for a second try
			if s, err = Open(dir); err == nil {
				_, err = s.Read(ctx, [][]byte{[]byte("a"), []byte("b")})
				check(t, s.Close())
			}
			if err == nil || !strings.Contains(err.Error(), dir) {
				t.Errorf("after damage to %s: %v", c.files, err)
			}
		}
	}
}

func FuzzDecodeBlock(f *testing.F) {
	encode := func(changes []store.Change) []byte {
		var builder blockBuilder
		for _, change := range changes {
			builder.add(&store.Update{Key: change.Key, Changed: change.Families})
		}
		return builder.finish(changes[0].Time)
	}
	f.Add(encode([]store.Change{
		{Key: []byte("row1"), Families: []string{"a", "b"}, Time: time.Unix(1, 0)},
		{Key: []byte("row2"), Families: []string{"a"}},
		{Key: []byte("s"), Families: []string{"a", "b"}},
	}))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x02a"))
	f.Fuzz(func(t *testing.T, block []byte) {
		changes, err := decodeBlock(block)
		if err != nil || len(changes) == 0 {
			return
		}
		if again, err := decodeBlock(encode(changes)); err != nil || !reflect.DeepEqual(again, changes) {
			t.Fatalf("%v became %v (%v)", changes, again, err)
		}
	})
}

func TestAPageOfManyCellsEndsBetweenRows(t *testing.T) {
	s := open(t, t.TempDir())
	var keys [][]byte
	var updates []store.Update
	for n := range 120 {
		update := store.Update{Key: fmt.Appendf(nil, "%03d", n)}
		for family := n % 3; family < 300; family += 1 + n%2 {
			update.Cells = append(update.Cells, store.Cell{Family: fmt.Sprintf("f%03d", family), Value: []byte{byte(n), byte(family)}})
		}
		keys, updates = append(keys, update.Key), append(updates, update)
	}
	empty, err := s.Read(t.Context(), keys)
	check(t, err)
	for i := range updates {
		updates[i].Stamp = empty[i].Stamp
	}
	_, err = s.Write(t.Context(), store.Batch{Updates: updates})
	check(t, err)
	view, err := s.View(t.Context())
	check(t, err)
	pages := 0
	for from := []byte(nil); len(updates) > 0; pages++ {
		rows, err := view.Scan(t.Context(), from, nil, 1000)
		check(t, err)
		for i, row := range rows {
			if !reflect.DeepEqual(row.Cells, updates[i].Cells) {
				t.Fatalf("row %s has %v", row.Key, row.Cells)
			}
		}
		from, updates = store.After(rows[len(rows)-1].Key), updates[len(rows):]
	}
	if pages < 3 {
		t.Errorf("the scan took %d pages", pages)
	}
}
