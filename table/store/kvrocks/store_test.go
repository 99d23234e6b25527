package kvrocks

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/winnow-project/winnow/table/source/sourcetest"
	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, count int, settings ...string) ([]*sourcetest.Kvrocks, Options) {
	t.Helper()
	program := os.Getenv(sourcetest.KvrocksVariable)
	if program == "" {
		t.Skip("run by scripts/test-sources")
	}
	nodes, err := sourcetest.StartKvrocks(program, t.TempDir(), count, settings...)
	for _, node := range nodes {
		t.Cleanup(node.Kill)
	}
	check(t, err)
	return nodes, Options{Addresses: []string{nodes[0].Address}, Password: sourcetest.KvrocksPassword, Name: "t"}
}

const durable = syncSetting + " yes"

func open(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestConformance(t *testing.T) {
	for name, count := range map[string]int{"node": 1, "cluster": 2} {
		t.Run(name, func(t *testing.T) {
			_, options := start(t, count, durable)
			storetest.Run(t, func(t *testing.T) storetest.Opener {
				options.Name = t.Name()
				return func() (store.Store, error) { return Open(t.Context(), options) }
			})
		})
	}
}

func TestUnsuitableServersAndStoresAreRefused(t *testing.T) {
	_, unsynced := start(t, 1)
	nodes, newer := start(t, 1, durable)
	check(t, nodes[0].Do("set", "{winnow:t}store", `{"format": 2, "partitions": "another shape"}`))
	wrong := newer
	wrong.Password = "wrong"
	for want, options := range map[string]Options{durable: unsynced, "upgrade Winnow": newer, "password": wrong} {
		if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	nodes, options := start(t, 1, durable)
	for _, command := range [][]any{
		{"set", "{winnow:t}store", `{"format":1,"id":"s","partitions":16}`},
		{"hset", "{winnow:t}marks", "pin/x", "here"},
		{"hset", "{winnow:t:11}rows", "a\x00", "\x00\x00\x00\x00\x00\x00\x00\x07", "a\x00:", "tombstone", "a\x00:text", "cell"},
		{"hset", "{winnow:t:11}log", "000000000000000a", "\x00\x00\x00\x00\x00\x0f\x42\x40\x02a\x00stat:text"},
		{"hset", "{winnow:t:11}bounds", "first", "10", "end", "11"},
	} {
		check(t, nodes[0].Do(command...))
	}
	s := open(t, options)
	rows, err := s.Read(t.Context(), [][]byte{[]byte("a\x00")})
	check(t, err)
	first, _, err := s.Bounds(t.Context())
	check(t, err)
	changes, _, err := s.Changes(t.Context(), first, 10)
	check(t, err)
	marks, err := s.Marks(t.Context(), "pin/")
	check(t, err)
	if diff := cmp.Diff([]any{
		[]store.Row{{Key: []byte("a\x00"), Stamp: 7, Cells: []store.Cell{{Value: []byte("tombstone")}, {Family: "text", Value: []byte("cell")}}}},
		[]store.Change{{Key: []byte("a\x00"), Families: []string{"stat", "text"}, Time: time.Unix(1, 0)}},
		map[string][]byte{"pin/x": []byte("here")},
	}, []any{rows, changes, marks}); diff != "" {
		t.Error(diff)
	}
}

// Rows with no cells left, and rows wider than a page of fields, must neither end a scan nor be cut.
func TestScansAgreeWithReads(t *testing.T) {
	_, options := start(t, 1, durable)
	options.Partitions = 3
	s, random := open(t, options), rand.New(rand.NewPCG(1, 1))
	var batch store.Batch
	var want []store.Row
	for n := range 400 {
		update := store.Update{Key: []byte{byte(n >> 8), byte(n)}, Cells: []store.Cell{{Family: "removed"}}}
		if n < 100 || n > 250 {
			update.Cells = nil
			for family := range 1 + random.IntN(1<<random.IntN(7)) {
				update.Cells = append(update.Cells, store.Cell{Family: fmt.Sprintf("f%02d", family), Value: []byte("8 bytes.")})
			}
			want = append(want, store.Row{Key: update.Key, Cells: update.Cells})
		}
		batch.Updates = append(batch.Updates, update)
	}
	_, err := s.Write(t.Context(), batch)
	check(t, err)
	view, err := s.View(t.Context())
	check(t, err)
	for _, limit := range []int{1, 7, 1000} {
		var got []store.Row
		for from := []byte(nil); ; from = store.After(got[len(got)-1].Key) {
			page, err := view.Scan(t.Context(), from, nil, limit)
			check(t, err)
			if len(page) == 0 || len(page) > limit {
				break
			}
			got = append(got, page...)
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(store.Row{}, "Stamp")); diff != "" {
			t.Errorf("pages of %d: %s", limit, diff)
		}
	}
}

// Each write gives many rows the next count. After any crash, each row's count must equal its changes in the log.
func TestAKilledNodeKeepsRowsAndLogTogether(t *testing.T) {
	nodes, options := start(t, 2, durable)
	keys := make([][]byte, 300)
	for i := range keys {
		keys[i] = fmt.Appendf(nil, "%03d", i)
	}
	count := func(row store.Row) int {
		if len(row.Cells) == 0 {
			return 0
		}
		return len(row.Cells[0].Value)
	}
	random, acknowledged := rand.New(rand.NewPCG(2, 2)), 0
	for round := range 6 {
		s := open(t, options)
		written, failed := make(chan struct{}, 1), make(chan struct{})
		go func() {
			defer close(failed)
			for {
				rows, err := s.Read(t.Context(), keys)
				var batch store.Batch
				for _, row := range rows {
					cells := []store.Cell{{Family: "n", Value: make([]byte, count(row)+1)}}
					batch.Updates = append(batch.Updates, store.Update{Key: row.Key, Stamp: row.Stamp, Cells: cells, Changed: []string{"n"}})
				}
				if refused, writeErr := s.Write(t.Context(), batch); err != nil || writeErr != nil || len(refused) > 0 {
					return
				}
				acknowledged++
				select {
				case written <- struct{}{}:
				default:
				}
			}
		}()
		select {
		case <-written:
		case <-failed:
			t.Fatal("no write succeeded")
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		select {
		case <-failed:
			t.Fatal("the writer stopped before the kill")
		default:
		}
		nodes[round%2].Kill()
		<-failed
		check(t, nodes[round%2].Start())

		s = open(t, options)
		first, _, err := s.Bounds(t.Context())
		check(t, err)
		changes, _, err := s.Changes(t.Context(), first, 1<<30)
		check(t, err)
		logged := map[string]int{}
		for _, change := range changes {
			logged[string(change.Key)]++
		}
		rows, err := s.Read(t.Context(), keys)
		check(t, err)
		for _, row := range rows {
			if count(row) != logged[string(row.Key)] || count(row) < acknowledged {
				t.Fatalf("round %d: row %s counts %d, with %d changes, after %d writes", round, row.Key, count(row), logged[string(row.Key)], acknowledged)
			}
		}
	}
}

func FuzzDecodeChange(f *testing.F) {
	f.Add(encodeChange(store.Update{Key: []byte("k:"), Changed: []string{"a", "~b"}}, time.Unix(5, 0)))
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if change, ok := decodeChange(data); ok {
			again, _ := decodeChange(encodeChange(store.Update{Key: change.Key, Changed: change.Families}, change.Time))
			if diff := cmp.Diff(change, again); diff != "" {
				t.Error(diff)
			}
		}
	})
}
