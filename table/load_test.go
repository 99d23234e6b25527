package table_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/table"
)

func TestLoadingTwiceChangesNothing(t *testing.T) {
	f := newFixture(t, embedded)
	rows := []string{`{"id": 1, "title": "a", "colour": 1}`, `{"id": 2, "views": 1}`, `{"id": 1, "title": "b"}`, `{"id": 2}`}
	want := table.LoadResult{Rows: 4, IDs: 2, Repeats: 2, EmptyRows: 1, Added: 2, UnknownColumns: map[string]int64{"colour": 1}}
	equal(t, *f.load(table.LoadOptions{}, rows...), want)
	start, row := f.end(), f.get(1)
	result := f.load(table.LoadOptions{}, rows...)
	equal(t, []int64{result.Added, result.Updated, result.Unchanged}, []int64{0, 0, 2})
	equal(t, f.end(), start)
	equal(t, f.get(1), row)
}

func TestBadRows(t *testing.T) {
	f := newFixture(t, embedded)
	rows := generation(500, 1)
	rows[77], rows[78], rows[400] = `{"id": 77, "views": "first"}`, `{"id": -1}`, `{"id"`
	for _, options := range []table.LoadOptions{{}, {MaxBadRows: 2}, {MaxBadRows: 3, Replace: true}} {
		if _, err := f.Load(t.Context(), rows, options); err == nil || !strings.Contains(err.Error(), "first") {
			t.Fatalf("%+v gave %v", options, err)
		}
	}
	equal(t, len(f.items()), 0)
	var aside []string
	result := f.load(table.LoadOptions{MaxBadRows: 3, SetAside: func(row table.BadRow) error {
		aside = append(aside, row.Text)
		return nil
	}}, rows...)
	equal(t, aside, []string{rows[77], rows[78], rows[400]})
	equal(t, []int64{result.Rows, result.BadRows, int64(len(f.items()))}, []int64{497, 3, 497})
}

func TestReplace(t *testing.T) {
	for _, how := range everyAccess {
		f := newFixture(t, how)
		const rows = 20_000 // several chunks
		f.load(table.LoadOptions{}, generation(rows, 1)...)
		start := f.end()
		_, err := f.Load(t.Context(), generation(rows/2-1, 2), table.LoadOptions{Replace: true})
		if err == nil || !strings.Contains(err.Error(), "10001 of the 20000 rows") {
			t.Fatalf("%s: got %v", how, err)
		}
		equal(t, f.end(), start)

		f.put(`{"id": 1, "note": "edited"}`)
		f.write(counters, f.upsert(`{"id": 3, "views": 9}`))
		var even []string
		for id := 0; id < rows; id += 2 {
			even = append(even, fmt.Sprintf(`{"id": %d, "note": "%0200d"}`, id, id))
		}
		result := f.load(table.LoadOptions{Replace: true, Checkpoint: []byte("day 2")}, even...)
		equal(t, []int64{result.Updated, result.Deleted, result.Kept}, []int64{rows / 2, rows/2 - 1, 1})
		equal(t, []bool{f.get(1).Exists(), f.get(3).Exists(), f.get(rows - 1).Exists()}, []bool{true, false, false})
		checkpoint, err := f.Checkpoint(t.Context(), "")
		check(t, err)
		equal(t, string(checkpoint), "day 2")
	}
}

// interloper writes once a load has merged its rows, and before it commits them.
type interloper struct {
	progress.Discard
	write func()
}

func (i interloper) Start(name string, _ int64, _ progress.Unit) progress.Task {
	if name == "Writing" {
		return i
	}
	return i.Discard
}

func (i interloper) Done() { i.write() }

func TestALoadRedoesRowsThatChangedMeanwhile(t *testing.T) {
	for _, how := range []access{embedded, throughSocket} {
		f := newFixture(t, how)
		f.load(table.LoadOptions{}, `{"id": 1, "title": "same"}`, `{"id": 2, "title": "old"}`, `{"id": 8, "title": "old"}`, `{"id": 9, "title": "old"}`)
		meanwhile := interloper{write: func() {
			f.put(`{"id": 1, "title": "same"}`) // emits nothing, yet takes precedence
			f.write(table.Source{}, deletion(2), deletion(3))
			f.put(`{"id": 8, "note": "wanted"}`)
		}}
		var rows []string
		for id := 1; id <= 4; id++ {
			rows = append(rows, fmt.Sprintf(`{"id": %d, "title": "bulk", "views": 1}`, id))
		}
		f.load(table.LoadOptions{Replace: true, Report: meanwhile}, rows...)
		equal(t, f.items(), map[string]item{
			"1": {Title: "same", Views: 1}, "4": {Title: "bulk", Views: 1}, "8": {Title: "old", Note: "wanted"},
		})
	}
}

func TestLoadsRacingAStreamLoseNoWrite(t *testing.T) {
	f := newFixture(t, embedded)
	const rows, loads = 15_000, 3
	loading, stop := context.WithCancel(t.Context())
	notes := map[string]string{}
	var stream errgroup.Group
	stream.Go(func() error {
		for random, n := rand.New(rand.NewPCG(1, 1)), 0; loading.Err() == nil; {
			var batch []table.Mutation
			for range 40 {
				n++
				id := strconv.Itoa(random.IntN(rows))
				notes[id] = strconv.Itoa(n)
				batch = append(batch, f.upsert(`{"id": %s, "note": "%d"}`, id, n))
			}
			f.write(table.Source{}, batch...)
		}
		return nil
	})
	for number := 1; number <= loads; number++ {
		f.load(table.LoadOptions{}, generation(rows, number)...)
	}
	stop()
	check(t, stream.Wait())
	items := f.items()
	equal(t, len(items), rows)
	for id, row := range items {
		if row.Note != notes[id] || row.Views != loads {
			t.Fatalf("row %s is %+v, after note %q", id, row, notes[id])
		}
	}
}

var kills = flag.Int("kills", 8, "how many times TestSurvivesKills kills its writer")

const (
	victimVariable = "WINNOW_TEST_VICTIM_DIR"
	victimRows     = 5000
)

// TestSurvivesKills kills a process that loads and puts without end. Each load must be there whole
// or not at all, with its change messages, and so must every put that was acknowledged.
func TestSurvivesKills(t *testing.T) {
	described := compile(t, itemFields, itemFamilies)
	if dir := os.Getenv(victimVariable); dir != "" {
		writeUntilKilled(openFixture(t, dir, embedded, described))
	}
	f := openFixture(t, t.TempDir(), embedded, described)
	start, random := f.end(), rand.New(rand.NewPCG(2, 2))
	f.load(table.LoadOptions{}, generation(victimRows, 1)...)
	// A kill may fall between two loads, so the rounds go on until one has not.
	for round, interrupted := 0, false; round < *kills || !interrupted; round++ {
		if round > *kills+50 {
			t.Fatal("no kill interrupted a load")
		}
		f.close()
		acknowledged, begun := runAndKill(t, f.dir, random.IntN(30), time.Duration(random.IntN(20_000))*time.Microsecond)
		check(t, f.reopen(described))
		items := f.items()
		loads, puts := items["0"].Views, items[strconv.Itoa(victimRows)].Views
		for id := range victimRows {
			if row := items[strconv.Itoa(id)]; row.Views != loads || !strings.HasSuffix(row.Title, strconv.Itoa(loads)) {
				t.Fatalf("row %d is %+v, but row 0 is from load %d", id, row, loads)
			}
		}
		interrupted = interrupted || loads < begun
		if puts < acknowledged {
			t.Fatalf("put %d was acknowledged, but the table has %d", acknowledged, puts)
		}
		equal(t, len(f.changesSince(start)), loads*victimRows+puts)
	}
	t.Logf("%d loads and %d puts got through", f.decode(f.get(0)).Views, f.decode(f.get(victimRows)).Views)
	equal(t, f.load(table.LoadOptions{}, generation(victimRows, -1)...).Updated, victimRows)
}

func writeUntilKilled(f *fixture) {
	go func() {
		for number := f.decode(f.get(0)).Views + 1; ; number++ {
			rows := generation(victimRows, number)
			fmt.Println("load", number)
			f.load(table.LoadOptions{TempDir: f.dir}, rows...)
		}
	}()
	for n := f.decode(f.get(victimRows)).Views + 1; ; n++ {
		f.put(`{"id": %d, "views": %d}`, victimRows, n)
		fmt.Println("put", n)
		time.Sleep(3 * time.Millisecond)
	}
}

// runAndKill returns the last put that was acknowledged, and the last load that was begun.
func runAndKill(t *testing.T, dir string, puts int, delay time.Duration) (acknowledged, begun int) {
	victim := exec.Command(os.Args[0], "-test.run=^TestSurvivesKills$")
	victim.Env = append(os.Environ(), victimVariable+"="+dir, "TMPDIR="+t.TempDir())
	output, err := victim.StdoutPipe()
	check(t, err)
	check(t, victim.Start())
	doomed := false
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, err := fmt.Sscanf(lines.Text(), "put %d", &acknowledged); err == nil {
			puts--
		} else if _, err := fmt.Sscanf(lines.Text(), "load %d", &begun); err != nil {
			t.Errorf("the writer said: %s", lines.Text())
		}
		if puts < 0 && begun > 0 && !doomed {
			doomed = true
			time.AfterFunc(delay, func() { _ = victim.Process.Kill() })
		}
	}
	if err := victim.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("the writer ended with %v", err)
	}
	return acknowledged, begun
}
