package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/schema/config"
)

// comparison measures everything at one size.
type comparison struct {
	settings
	events int
	dir    string
}

func (c comparison) run() error {
	fmt.Printf("## %s events, %d cores\n\n", humanize.Comma(int64(c.events)), runtime.NumCPU())
	table := measure.NewTable("Question and engine", "Time", "CPU", "Peak memory", "Time / Winnow's")
	for _, name := range c.questions {
		if err := c.compare(name, table); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Println(table)
	return nil
}

// compare tries each form once, and then runs the fastest and Winnow in turns.
func (c comparison) compare(name string, table *measure.Table) error {
	q, err := config.Lookup("question", questions, name)
	if err != nil {
		return err
	}
	warmUp, err := c.winnow(q.command, name) // It also brings the file into the page cache.
	if err != nil {
		return err
	}
	want, err := countsOf(warmUp.Stdout)
	if err != nil {
		return err
	}
	forms := slices.DeleteFunc(slices.Clone(q.forms), func(f form) bool {
		return c.forms != nil && !slices.Contains(c.forms, f.name) || f.name == packed && (c.textIDs || c.events > mostPackedEvents)
	})
	if len(forms) == 0 {
		return fmt.Errorf("it has none of the forms %v", c.forms)
	}
	tried, fastest := make([]measure.Result, len(forms)), 0
	for i, f := range forms {
		if tried[i], err = c.ask(f, want, time.Duration(c.patience*float64(tried[fastest].Wall))); err != nil {
			return err
		}
		if !tried[i].Stopped && tried[i].Wall < tried[fastest].Wall {
			fastest = i
		}
	}
	ours, theirs := make([]measure.Result, max(c.repetitions, 1)), []measure.Result{tried[fastest]}
	for i := range ours {
		if ours[i], err = c.winnow(q.command, name); err == nil && i > 0 {
			theirs = append(theirs, measure.Result{})
			theirs[i], err = c.ask(forms[fastest], want, 0)
		}
		if err != nil {
			return err
		}
	}
	winnow := measure.Median(ours)
	tried[fastest] = measure.Median(theirs)
	table.Add(append([]string{name + ": Winnow"}, winnow.Cells()...)...)
	for i, result := range tried {
		cells := append([]string{name + ": DuckDB, " + forms[i].name}, result.Cells()...)
		if !result.Stopped {
			cells = append(cells, measure.Ratio(result.Wall, winnow.Wall))
		}
		table.Add(cells...)
	}
	return nil
}

func (c comparison) winnow(command, name string) (measure.Result, error) {
	return measure.Run(exec.Command(os.Getenv("WINNOW"), "-C", c.dir, command, name, "--json"), 0)
}

// countsOf lists a funnel's counts, or a retention table's cells row by row.
func countsOf(report []byte) (counts []uint64, err error) {
	var parsed struct {
		Steps   []struct{ Count uint64 }
		Cohorts []struct{ Returned []uint64 }
	}
	err = json.Unmarshal(report, &parsed)
	for _, step := range parsed.Steps {
		counts = append(counts, step.Count)
	}
	for _, cohort := range parsed.Cohorts {
		counts = append(counts, cohort.Returned...)
	}
	return slices.DeleteFunc(counts, func(count uint64) bool { return count == 0 }), err // SQL has no row for an empty cell
}

// ask runs a form, and fails unless it is stopped or gives the wanted counts.
func (c comparison) ask(f form, want []uint64, limit time.Duration) (measure.Result, error) {
	result, err := c.duckDB(prelude+f.sql, limit)
	if err != nil || result.Stopped {
		return result, err
	}
	var got []uint64
	if err := json.Unmarshal(result.Stdout, &got); err != nil {
		return result, err
	}
	if !slices.Equal(got, want) {
		return result, fmt.Errorf("the form %s counts %v, and Winnow %v", f.name, got, want)
	}
	return result, nil
}

func (c comparison) duckDB(statements string, limit time.Duration) (measure.Result, error) {
	self, err := os.Executable()
	if err != nil {
		return measure.Result{}, err
	}
	child := exec.Command(self, "duckdb", statements)
	child.Dir = c.dir
	return measure.Run(child, limit)
}
