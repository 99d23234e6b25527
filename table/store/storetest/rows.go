package storetest

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/store"
)

func readsWhatWasWritten(f *fixture) {
	f.put(2, "b=1 ~d=2")
	f.put(2, "a=3 b=4")
	f.put(4, "a=5 b=6")
	f.put(4, "a=")
	rows, err := f.store.Read(f.t.Context(), [][]byte{key(4), key(3), key(2), key(9), key(4), key(0)})
	f.check(err)
	for i, want := range []string{"b=6", "", "a=3 b=4 ~d=2", "", "b=6", ""} {
		f.equal(format(rows[i]), want)
	}
	f.equal(rows[1].Key, key(3))
}

// readsManyRows reads rows that lie close together, and then far apart. Every third is absent.
func readsManyRows(f *fixture) {
	const rows = 18_000
	cells := func(n int) string { return []string{"", fmt.Sprint("a=", n), fmt.Sprintf("a=%d b=x c=y", n)}[n%3] }
	var batch store.Batch
	for n := range rows {
		if cells(n) != "" {
			batch.Updates = append(batch.Updates, update(n, 0, cells(n)))
		}
	}
	refused, err := f.store.Write(f.t.Context(), batch)
	f.check(err)
	f.equal(refused, "[]")
	var numbers []int
	var keys [][]byte
	for n := rows + 50; n >= 0; n -= 1 + n/5000*10 {
		numbers, keys = append(numbers, n, n), append(keys, key(n), key(n))
	}
	read, err := f.store.Read(f.t.Context(), keys)
	f.check(err)
	for i, n := range numbers {
		if f.equal(read[i].Key, key(n)); n < rows {
			f.equal(format(read[i]), cells(n))
		} else {
			f.equal(format(read[i]), "")
		}
	}
}

func refusesStaleUpdates(f *fixture) {
	f.put(1, "a=old")
	stale, absent := f.read(1), f.read(2)
	f.put(1, "b=other")
	f.put(2, "a=first")
	start := f.end()
	refused, err := f.store.Write(f.t.Context(), store.Batch{
		Updates: []store.Update{update(1, stale.Stamp, "a=lost"), update(3, f.read(3).Stamp, "a=new"), update(2, absent.Stamp, "a=lost")},
		Marks:   map[string][]byte{"source/s": []byte("7")},
	})
	f.check(err)
	f.equal(refused, []int{0, 2})
	f.equal([]string{format(f.read(1)), format(f.read(2)), format(f.read(3))}, "[a=old b=other a=first a=new]")
	f.equal(f.changes(start, 10), "[k:00003[a]]")
	f.equal(f.marks(""), "map[]")

	refused, err = f.store.Write(f.t.Context(), store.Batch{
		Updates: []store.Update{update(1, f.read(1).Stamp, "a=retried")},
		Marks:   map[string][]byte{"source/s": []byte("7"), "sourdough": []byte("8")},
	})
	f.check(err)
	f.equal(refused, "[]")
	f.equal(f.marks("source/"), "map[source/s:7]")
	f.mark("source/s", "")
	f.equal(f.marks(""), "map[sourdough:8]")
}

// count adds one to a row's counter.
func (f *fixture) count(n int) error {
	return f.modify(n, func(row store.Row) store.Update {
		return update(n, row.Stamp, fmt.Sprintf("a=%d b=%[1]d", counter(row)+1))
	})
}

func counter(row store.Row) int {
	if len(row.Cells) == 0 {
		return 0
	}
	n, _ := strconv.Atoi(string(row.Cells[0].Value))
	return n
}

const racers, raceWrites, racedRows = 6, 30, 3

func (f *fixture) race() *errgroup.Group {
	var writers errgroup.Group
	for range racers {
		writers.Go(func() error {
			for i := range raceWrites {
				if err := f.count(i % racedRows); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return &writers
}

func racingWritersLoseNothing(f *fixture) {
	start := f.end()
	f.check(f.race().Wait())
	for n := range racedRows {
		f.equal(counter(f.read(n)), racers*raceWrites/racedRows)
	}
	f.equal(len(f.changes(start, 50)), racers*raceWrites)
}

func scansInOrder(f *fixture) {
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(40) {
		f.put(n, fmt.Sprintf("a=%d b=x", n))
	}
	f.mark("m", "not a row")
	view, err := f.store.View(f.t.Context())
	f.check(err)
	defer func() { f.check(view.Close()) }()
	f.equal(len(f.scan(view, nil, nil, 7)), 40)
	rows := f.scan(view, key(10), key(20), 3)
	f.equal(len(rows), 10)
	for i, row := range rows {
		f.equal(row.Key, key(10+i))
		f.equal(format(row), fmt.Sprintf("a=%d b=x", 10+i))
	}
	rows, err = view.Read(f.t.Context(), [][]byte{key(5), key(50)})
	f.check(err)
	f.equal(format(rows[0])+"|"+format(rows[1]), "a=5 b=x|")
}

// viewAndLogAddUp checks that a view taken among writes has whole rows, and misses no write that
// the log after its position lacks.
func viewAndLogAddUp(f *fixture) {
	writers := f.race()
	f.check(f.count(racedRows))
	view, err := f.store.View(f.t.Context())
	f.check(err)
	defer func() { f.check(view.Close()) }()
	seen := 0
	for _, row := range f.scan(view, nil, nil, 2) {
		f.equal(format(row), fmt.Sprintf("a=%d b=%[1]d", counter(row)))
		seen += counter(row)
	}
	f.check(writers.Wait())
	if later := len(f.changes(view.Position(), 64)); seen+later < racers*raceWrites+1 {
		f.t.Fatalf("the view has %d writes and the log after it %d, of %d", seen, later, racers*raceWrites+1)
	}
}

func survivesReopening(f *fixture) {
	start := f.end()
	f.put(1, "a=1")
	f.mark("m", "kept")
	f.reopen()
	f.put(2, "b=2")
	f.equal(format(f.read(1)), "a=1")
	f.equal(f.marks(""), "map[m:kept]")
	f.equal(f.changes(start, 10), "[k:00001[a] k:00002[b]]")
}
