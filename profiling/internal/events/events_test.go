package events

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
	"github.com/winnow-project/winnow/profiling/xxid"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, reader *Reader) map[string]Timeline {
	timelines := map[string]Timeline{}
	for share := range Shares {
		must(t, reader.Visit(t.Context(), share, func(id ids.ID, timeline Timeline) error {
			if timelines[id.String()] != nil {
				t.Errorf("%s is visited twice", id)
			}
			for _, times := range timeline {
				timelines[id.String()] = append(timelines[id.String()], append([]int64(nil), times...))
			}
			return nil
		}))
	}
	return timelines
}

// Two writers hold the same ids, and one of them spills to files midway.
func TestTimelinesEqualSortedLists(t *testing.T) {
	const streams, events = 3, 150_000
	random, shelf := rand.New(rand.NewPCG(1, 2)), Shelf{URL: t.TempDir(), Dir: "job", InProcess: true}
	writers, want := []*Writer{NewWriter(shelf, streams, Property{}), NewWriter(shelf, streams, Property{})}, map[string]Timeline{}
	writers[0].limit = 100_000
	for range events {
		number := random.Uint64N(1 + random.Uint64N(1+random.Uint64N(5000))) // a few ids have long lists
		id := fmt.Sprintf([]string{"%d", "0%d", "9223372036854%06d"}[number%3], number)
		stream, time, w := random.IntN(streams), (random.Int64()-math.MaxInt64/2)>>(number%64), writers[random.IntN(2)]
		w.Add(stream, xxid.Parse([]byte(id)), time)
		must(t, w.Spill(t.Context()))
		if want[id] == nil {
			want[id] = make(Timeline, streams)
		}
		want[id][stream] = append(want[id][stream], time)
	}
	reader := &Reader{Shelf: shelf, Streams: streams}
	for _, w := range writers {
		written, err := w.Close(t.Context())
		must(t, err)
		reader.Written = reader.Written.Plus(written)
	}
	for _, timeline := range want {
		for _, times := range timeline {
			slices.Sort(times)
		}
	}
	if written := reader.Written; written.Events != events || len(written.Fragments) < 3 {
		t.Errorf("written: %+v", written)
	}
	if !reflect.DeepEqual(readAll(t, reader), want) {
		t.Error("the timelines differ")
	}
	must(t, shelf.Clear(t.Context()))
	if reader.Visit(t.Context(), 0, func(ids.ID, Timeline) error { return nil }) == nil {
		t.Error("the events outlive their shelf")
	}
}

// A template's own arithmetic on times is DuckDB's, so the two must agree on skipped and repeated readings.
func TestZonesAgreeWithDuckDB(t *testing.T) {
	for _, name := range []string{"UTC", "Europe/London", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"} {
		zone, err := NewZone(name)
		must(t, err)
		session, err := warehouse.Open(t.Context(), name, warehouse.Limits{}, nil)
		must(t, err)
		const sql = `SELECT t, t::TIMESTAMPTZ, t::TIMESTAMPTZ::DATE FROM range(TIMESTAMP '2011-01-01', TIMESTAMP '2012-01-09', INTERVAL 30 MINUTE) AS r(t)`
		must(t, session.Scan(t.Context(), sql, func(chunk *duckdb.Chunk) error {
			readings, days := chunk.Columns[0].Int64s(), chunk.Columns[2].Int64s()
			instants := slices.Clone(readings)
			zone.toInstants(instants)
			for row, instant := range chunk.Columns[1].Int64s() {
				day := days[row]
				if instants[row] != instant || zone.DayOf(instant) != day || instant < zone.StartOf(day) || instant >= zone.StartOf(day+1) {
					return fmt.Errorf("%s: the reading %d is %d on day %d, not %d on day %d", name, readings[row], instant, day, instants[row], zone.DayOf(instant))
				}
			}
			return nil
		}))
		must(t, session.Close())
	}
}

func FuzzReadBlocks(f *testing.F) {
	data := make([]byte, maxBlockBytes)
	f.Add(data[:packBlock(data, 1, []event{{7, 1 << 50}, {ids.TextKey(0), 3}})])
	f.Fuzz(func(t *testing.T, data []byte) {
		reader := &Reader{Streams: 2}
		reader.begin(1<<16, reader.Streams)
		if reader.readBlocks(data, []uint32{reader.entities.Add(xxid.Parse([]byte("a")))}) != nil {
			return
		}
		unvisited := len(slices.Concat(reader.piles...))
		must(t, reader.visit(0, reader.entities.Len(), reader.Streams, reader.entities.At, func(_ ids.ID, timeline Timeline) error {
			unvisited -= len(timeline[0]) + len(timeline[1])
			return nil
		}))
		if unvisited != 0 {
			t.Errorf("%d events are in no timeline", unvisited)
		}
	})
}

func BenchmarkWriteAndRead(b *testing.B) {
	const events, chunkRows = 5_000_000, 2048
	random := rand.New(rand.NewPCG(1, 2))
	numbers, times, masks := make([]int64, events), make([]int64, events), make([]uint64, events)
	for i := range events {
		numbers[i], times[i], masks[i] = random.Int64N(events/20)*50_021, int64(i)*Second, []uint64{1, 1, 1, 1, 2, 4}[random.IntN(6)]
	}
	for b.Loop() {
		reader := &Reader{Shelf: Shelf{URL: b.TempDir(), Dir: "job", InProcess: true}, Streams: 3}
		w := NewWriter(reader.Shelf, reader.Streams, Property{})
		for at := 0; at < events; at += chunkRows {
			w.addNumbers(numbers[at:], times[at:], masks[at:min(at+chunkRows, events)], []int{0, 1, 2})
		}
		var err error
		reader.Written, err = w.Close(b.Context())
		must(b, err)
		for share := range Shares {
			must(b, reader.Visit(b.Context(), share, func(ids.ID, Timeline) error { return nil }))
		}
		must(b, reader.Shelf.Clear(b.Context()))
	}
}

func Example() {
	ctx, shelf := context.Background(), Shelf{URL: "scratch", Dir: "example", InProcess: true}
	const views, buys = 0, 1
	w := NewWriter(shelf, 2, Property{})
	w.Add(buys, xxid.Parse([]byte("007")), 30)
	w.Add(views, xxid.Parse([]byte("007")), 20)
	w.Add(views, xxid.Parse([]byte("007")), 10)
	written, err := w.Close(ctx)
	reader := Reader{Shelf: shelf, Written: written, Streams: 2}
	for share := 0; share < Shares && err == nil; share++ {
		err = reader.Visit(ctx, share, func(id ids.ID, timeline Timeline) error {
			fmt.Println(id, "viewed at", timeline[views], "and bought at", timeline[buys])
			return nil
		})
	}
	if err != nil {
		panic(err)
	}
	// Output: 007 viewed at [10 20] and bought at [30]
}
