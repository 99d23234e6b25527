package rocksdb

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/table/store"
)

// The rows are spread over the cache, the memtable, flushed files with filters and ingested ones without. The cache's ring turns twice.
func TestReadsAgreeWithAMap(t *testing.T) {
	const ids, rounds = 3000, 100
	ctx, s, random := t.Context(), open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	key := func(id int) []byte { return binary.BigEndian.AppendUint64(nil, ':'<<16+uint64(id)) }
	model := map[string]map[string][]byte{}
	someKeys := func() (keys [][]byte) {
		step := []int{1, 1, 2, 23}[random.IntN(4)]
		for id, count := random.IntN(ids), 1+random.IntN(1+random.IntN(1500)); id < ids && len(keys) < count; id += step {
			keys = append(keys, key(id))
		}
		return keys
	}
	change := func(row store.Row) store.Update {
		if model[string(row.Key)] == nil {
			model[string(row.Key)] = map[string][]byte{}
		}
		update := store.Update{Key: row.Key, Stamp: row.Stamp}
		for _, family := range []string{"", "a", "ab", "b"} {
			if random.IntN(2) == 0 {
				size := []int{0, 1, 9000}[random.IntN(3)]
				if random.IntN(2000) == 0 {
					size = cachePageBytes
				}
				value := bytes.Repeat([]byte{byte(random.Int())}, size)
				update.Cells, model[string(row.Key)][family] = append(update.Cells, store.Cell{Family: family, Value: value}), value
			}
		}
		return update
	}
	checked := func(rows []store.Row, err error) []store.Row {
		check(t, err)
		for _, row := range rows {
			var want []store.Cell
			for _, family := range slices.Sorted(maps.Keys(model[string(row.Key)])) {
				if value := model[string(row.Key)][family]; len(value) > 0 {
					want = append(want, store.Cell{Family: family, Value: value})
				}
			}
			if !reflect.DeepEqual(row.Cells, want) {
				t.Fatalf("row %x has %.3q, want %.3q", row.Key, row.Cells, want)
			}
		}
		return rows
	}
	for round := range rounds {
		var updates []store.Update
		for _, row := range checked(s.Read(ctx, someKeys())) {
			updates = append(updates, change(row))
		}
		if round == 0 || round == 5 {
			ingest, err := s.Ingest(ctx)
			check(t, err)
			check(t, ingest.Stage(ctx, updates))
			_, err = ingest.NextRound(ctx, true)
			check(t, err)
			check(t, ingest.Commit(ctx, nil))
			check(t, ingest.Close())
		} else if refused, err := s.Write(ctx, store.Batch{Updates: updates}); err != nil || len(refused) > 0 {
			t.Fatal(refused, err)
		}
		if round%9 == 3 {
			options := grocksdb.NewDefaultFlushOptions()
			check(t, s.db.Flush(options))
			options.Destroy()
		}
		keys := slices.Concat(someKeys(), someKeys())
		view, err := s.View(ctx)
		check(t, err)
		checked(view.Read(ctx, keys))
		check(t, view.Close())
		checked(s.Read(ctx, keys))
	}
	if s.recent.end < 2*cachePages*cachePageBytes {
		t.Errorf("only %d bytes went through the cache", s.recent.end)
	}
}

func TestRowThatWasWrittenDuringItsReadIsNotKept(t *testing.T) {
	s, keys := open(t, t.TempDir()), [][]byte{[]byte("k")}
	stale := s.emptyRows(keys)
	_, err := s.Write(t.Context(), store.Batch{Updates: []store.Update{{Key: keys[0], Cells: []store.Cell{{Family: "a", Value: []byte("new")}}}}})
	check(t, err)
	s.recent.keep(stale, []int{0})
	if rows, err := s.Read(t.Context(), keys); err != nil || len(rows[0].Cells) != 1 {
		t.Fatal(rows, err)
	}
}
