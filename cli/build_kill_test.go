package cli

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

// killMoment is a point in a load or a build: when a task first makes progress, or when it is done.
type killMoment struct {
	operation, task, event string
	// late puts the kill off by a random time, so that it falls within the commit or the publication, or after it.
	late bool
}

var killMoments = []killMoment{
	{"load", "Reading", "done", false},
	{"load", "Writing", "add", false},
	{"build", "Exporting", "add", false},
	{"build", "Building", "add", false},
	{"build", "Building", "done", false},
	{"load", "Writing", "done", true},
	{"build", "Building", "done", true},
}

// killer is a reporter that kills its own process, so that no load on the machine can make it miss its moment.
type killer struct {
	progress.Discard
	task, event string
	delay       time.Duration
	struck      atomic.Bool
}

func (k *killer) Start(name string, _ int64, _ progress.Unit) progress.Task {
	if name == k.task {
		return k
	}
	return progress.Discard{}
}

func (k *killer) Add(int64) { k.at("add") }

func (k *killer) Done() { k.at("done") }

func (k *killer) at(event string) {
	if event != k.event {
		return
	}
	k.struck.Store(true)
	time.AfterFunc(k.delay, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
	if k.delay == 0 {
		time.Sleep(time.Hour)
	}
}

// runVictim is a command. Its arguments are an operation, a task, an event and a delay in nanoseconds.
func runVictim() {
	delay, _ := strconv.Atoi(os.Args[4])
	k := &killer{task: os.Args[2], event: os.Args[3], delay: time.Duration(delay)}
	p, err := project.Open(".", k)
	if err == nil && os.Args[1] == "load" {
		_, err = p.Tables.Load(context.Background(), project.LoadRequest{Table: "row", Paths: []string{"rows.csv"}})
	} else if err == nil {
		_, err = p.Indexes.Build(context.Background(), "rows", project.BuildOptions{Out: "out"})
	}
	if err == nil && k.struck.Load() {
		time.Sleep(time.Hour)
	}
	fmt.Println("the moment never came:", err)
}

// Each round rewrites every row with its own number, by a load and a build, and kills one of the two.
// WINNOW_KILLS sets the number of rounds.
func TestKillingALoadOrABuildLeavesTheLastGoodState(t *testing.T) {
	const rows = 4000
	rounds, err := strconv.Atoi(os.Getenv("WINNOW_KILLS"))
	if err != nil {
		rounds = len(killMoments)
	}
	dir := testenv.WriteFiles(t, map[string]string{
		"row.proto": `syntax = "proto3"; message Row { int64 id = 1; string text = 2; }`,
		"winnow.yaml": "tables: {row: {proto: row.proto, message: Row, id: id, range_rows: 300}}\n" +
			"indexes: {rows: {table: row, keep: 1, fields: {text: {type: text}}}}",
	})
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = dir
		return cmd
	}
	run := func(args ...string) []byte {
		output, err := command("winnow", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return output
	}
	indexed := func(round int) int {
		current, err := index.Open(filepath.Join(dir, "out"))
		if err != nil {
			t.Fatal(err)
		}
		defer current.Close()
		result, err := current.Search(t.Context(), index.Request{Query: fmt.Sprint("round", round), CountAll: true})
		if err != nil || current.Verify() != nil || current.Count() != rows {
			t.Fatalf("round %d: %v; %v; %d documents", round, err, current.Verify(), current.Count())
		}
		return int(result.Total)
	}
	stored := func(round int) int {
		return bytes.Count(run("table", "scan", "row"), fmt.Appendf(nil, `"round%d"`, round))
	}
	random := rand.New(rand.NewPCG(9, 9))
	kill := func(round int, moment killMoment, count func(int) int) {
		delay := 0
		if moment.late {
			delay = 1 + random.IntN(int(20*time.Millisecond))
		}
		victim := command("winnow-victim", moment.operation, moment.task, moment.event, strconv.Itoa(delay))
		if said, err := victim.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("round %d, %+v: the process ended with %v: %s", round, moment, err, said)
		}
		old, fresh := count(round-1), count(round)
		interrupted, finished := old == rows && fresh == 0, old == 0 && fresh == rows
		if !interrupted && (!finished || !moment.late) {
			t.Fatalf("round %d, %+v: %d old rows and %d new", round, moment, old, fresh)
		}
	}

	for round := range rounds + 1 {
		var csv strings.Builder
		csv.WriteString("id,text\n")
		for id := range rows {
			fmt.Fprintf(&csv, "%d,round%d\n", id, round)
		}
		if err := os.WriteFile(filepath.Join(dir, "rows.csv"), []byte(csv.String()), 0o644); err != nil {
			t.Fatal(err)
		}
		var moment killMoment
		if round > 0 {
			moment = killMoments[(round-1)%len(killMoments)]
		}
		if moment.operation == "load" {
			kill(round, moment, stored)
		}
		run("table", "load", "row", "rows.csv")
		if moment.operation == "build" {
			kill(round, moment, indexed)
		}
		run("index", "build", "rows", "--out", "out")
		if got := indexed(round); got != rows {
			t.Fatalf("round %d: %d new documents", round, got)
		}
		exports, _ := filepath.Glob(filepath.Join(dir, ".winnow/exports/snapshots/*/*.sst"))
		manifests, _ := filepath.Glob(filepath.Join(dir, "out/manifests/*"))
		if len(exports) != 0 || len(manifests) != 1 {
			t.Fatalf("round %d, %+v: the next build left %v and %v", round, moment, exports, manifests)
		}
	}
}
