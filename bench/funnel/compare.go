package main

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"github.com/winnow-project/winnow/bench/internal/engines"
	"github.com/winnow-project/winnow/bench/internal/events"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

// comparison measures one size and shape.
type comparison struct {
	*settings
	project events.Project
}

// A round is one question, and the runs of those that answer it.
type round struct {
	name     string
	question question
	winnow   []events.Cost
	rivals   []*rival
}

type rival struct {
	title string
	job   engines.Job
	runs  []events.Cost
}

func (c comparison) has(engine engines.Engine) bool { return slices.Contains(c.Peers, string(engine)) }

func (c comparison) prepare(ctx context.Context) error {
	if err := c.project.Write(sections(), templates); err != nil {
		return err
	}
	if err := c.project.Reset(events.Days); err != nil || !c.has(engines.ClickHouse) {
		return err
	}
	return loadTable(ctx, c.project.Data)
}

// run has the engines take turns, so that a slow spell of the machine falls on all.
func (c comparison) run(ctx context.Context) error {
	table := measure.NewTable("Question and engine", "Time", "CPU", "Peak memory", "Disk kept", "Time / Winnow's")
	for _, name := range c.questions {
		rounds := []*round{c.firstRound(name), c.laterRound(name)}
		for range c.Repetitions {
			if err := c.project.Reset(events.Days); err != nil {
				return err
			}
			if err := c.askBoth(ctx, rounds[0], rounds[1]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, r := range rounds {
			r.report(table)
		}
	}
	fmt.Printf("## %s, %d cores\n\n%s\n", c.project.Data, runtime.NumCPU(), table)
	return nil
}

func (c comparison) askBoth(ctx context.Context, first, later *round) error {
	if err := first.ask(ctx, c.project); err != nil {
		return err
	}
	if command := []string{first.question.command(), first.name}; c.Mornings > 1 {
		if err := c.project.LiveThrough(ctx, c.Mornings, command...); err != nil {
			return err
		}
		if _, err := c.project.Winnow(ctx, command...); err != nil {
			return err
		}
	}
	return later.ask(ctx, c.project)
}

// firstRound has the peers read the same files as Winnow.
func (c comparison) firstRound(name string) *round {
	r, data := &round{name: name, question: pairs[name].first}, c.project.Data
	if c.has(engines.ClickHouse) {
		script := append(data.Setup(engines.ClickHouse), r.question.clickHouseSQL(filesOf(data)))
		r.rivals = append(r.rivals, &rival{title: "ClickHouse, same files", job: engines.Job{Engine: engines.ClickHouse, Script: script}})
	}
	if c.has(engines.DuckDB) {
		script := append(data.Setup(engines.DuckDB), r.question.duckDBSQL(data))
		r.rivals = append(r.rivals, &rival{title: "DuckDB, same files", job: engines.Job{Engine: engines.DuckDB, Script: script}})
	}
	return r
}

// laterRound has ClickHouse read its own table.
func (c comparison) laterRound(name string) *round {
	r := &round{name: name + laterSuffix, question: pairs[name].later}
	if c.has(engines.ClickHouse) {
		script := engines.Script{engines.ClickHouseSettings(), r.question.clickHouseSQL(sortedTable)}
		job := engines.Job{Engine: engines.ClickHouse, Script: script, Database: databaseOf(c.project.Data)}
		r.rivals = append(r.rivals, &rival{title: "ClickHouse, sorted table", job: job})
	}
	return r
}

// ask fails unless every rival gives Winnow's counts.
func (r *round) ask(ctx context.Context, project events.Project) error {
	cost, err := project.Winnow(ctx, r.question.command(), r.name, "--json")
	if err != nil {
		return err
	}
	r.winnow = append(r.winnow, cost)
	want, err := countsOf(cost.Stdout)
	if err != nil {
		return err
	}
	for _, other := range r.rivals {
		if err := other.ask(ctx, want); err != nil {
			return fmt.Errorf("%s: %w", other.title, err)
		}
	}
	return nil
}

func (r *rival) ask(ctx context.Context, want []int64) error {
	result, rows, err := r.job.Run(ctx)
	if err != nil {
		return err
	}
	if got := withoutZeros(slices.Concat(rows...)); !slices.Equal(got, want) {
		return fmt.Errorf("it counts %v, and Winnow %v", got, want)
	}
	cost := events.Cost{Result: result}
	if r.job.Database != "" {
		cost.Disk, err = measure.FolderSize(r.job.Database)
	}
	r.runs = append(r.runs, cost)
	return err
}

func (r *round) report(table *measure.Table) {
	winnow := events.Median(r.winnow)
	table.Add(slices.Concat([]string{r.name + ": Winnow"}, winnow.Cells())...)
	for _, other := range r.rivals {
		cost := events.Median(other.runs)
		table.Add(slices.Concat([]string{r.name + ": " + other.title}, cost.Cells(), []string{measure.Ratio(cost.Wall, winnow.Wall)})...)
	}
}

// countsOf lists a funnel's counts, or a retention table's cells row by row.
func countsOf(report []byte) (counts []int64, err error) {
	var parsed struct {
		Steps   []struct{ Count int64 }
		Cohorts []struct{ Returned []int64 }
	}
	err = json.Unmarshal(report, &parsed)
	for _, step := range parsed.Steps {
		counts = append(counts, step.Count)
	}
	for _, cohort := range parsed.Cohorts {
		counts = append(counts, cohort.Returned...)
	}
	return withoutZeros(counts), err
}

// withoutZeros is needed because SQL has no row for an empty cell.
func withoutZeros(counts []int64) []int64 {
	return slices.DeleteFunc(counts, func(count int64) bool { return count == 0 })
}
