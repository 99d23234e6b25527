package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/testenv"
)

// Each round rewrites every row with its own number, by a load and a build, and kills one of the two at a random moment.
func TestKillingALoadOrABuildLeavesTheLastGoodState(t *testing.T) {
	const rows = 4000
	rounds, err := strconv.Atoi(os.Getenv("WINNOW_KILLS"))
	if err != nil {
		rounds = 6
	}
	dir := testenv.WriteFiles(t, map[string]string{
		"row.proto": `syntax = "proto3"; message Row { int64 id = 1; string text = 2; }`,
		"winnow.yaml": "tables: {row: {proto: row.proto, message: Row, id: id, range_rows: 300}}\n" +
			"indexes: {rows: {table: row, fields: {text: {type: text}}}}",
	})
	steps := [][]string{{"table", "load", "row", "rows.csv"}, {"index", "build", "rows", "--out", "out"}}
	command := func(args []string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "winnow", args...)
		cmd.Dir = dir
		return cmd
	}
	run := func(args ...string) []byte {
		output, err := command(args).CombinedOutput()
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
	took := make([]time.Duration, len(steps))
	for round := range rounds + 1 {
		var csv strings.Builder
		csv.WriteString("id,text\n")
		for id := range rows {
			fmt.Fprintf(&csv, "%d,round%d\n", id, round)
		}
		if err := os.WriteFile(filepath.Join(dir, "rows.csv"), []byte(csv.String()), 0o644); err != nil {
			t.Fatal(err)
		}
		for i, count := range []func(int) int{stored, indexed} {
			if round > 0 && (round%3 == 0) == (i == 0) {
				victim := command(steps[i])
				if err := victim.Start(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Duration(random.Int64N(int64(min(took[i], time.Second)))))
				_, _ = victim.Process.Kill(), victim.Wait()
				if old, fresh := count(round-1), count(round); old+fresh != rows || old != 0 && fresh != 0 {
					t.Fatalf("round %d, %v: %d old rows and %d new", round, steps[i], old, fresh)
				}
			}
			started := time.Now()
			run(steps[i]...)
			took[i] = time.Since(started)
		}
		if got := indexed(round); got != rows {
			t.Fatalf("round %d: %d new documents", round, got)
		}
	}
}
