package main

import (
	"cmp"
	"context"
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
	tags    []tag
	// plain, for a lake table, ORC or Hive's dialect, has the same events as Parquet files, and templates in DuckDB's. The peers read its files.
	plain *comparison

	cold, nextDay []events.Cost
	others        map[string][]events.Cost
	// The first cold run's, which every other run must match.
	wantSizes, wantMembers sets
}

// run has Winnow and the peers take turns, so that a slow spell of the machine falls on all.
func (c *comparison) run(ctx context.Context) error {
	if c.Prepare {
		return c.project.Reset(events.Days)
	}
	c.others = map[string][]events.Cost{}
	for turn := range c.Repetitions {
		members := c.members && turn == 0
		if err := c.runCold(ctx, members); err != nil {
			return fmt.Errorf("cold: %w", err)
		}
		for _, name := range c.Peers {
			if peers[name].slow && turn > 0 {
				continue
			}
			if err := c.runPeer(ctx, name, members); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := c.runNextDay(ctx, members); err != nil {
			return fmt.Errorf("next day: %w", err)
		}
		if err := c.runPlain(ctx); err != nil {
			return fmt.Errorf("plain Parquet: %w", err)
		}
	}
	c.report()
	return nil
}

func (c *comparison) runPlain(ctx context.Context) error {
	if c.plain == nil {
		return nil
	}
	c.plain.wantSizes = c.wantSizes
	if err := c.plain.runCold(ctx, false); err != nil {
		return err
	}
	return c.plain.runNextDay(ctx, false)
}

func (c *comparison) runCold(ctx context.Context, members bool) error {
	if err := c.project.Reset(events.Days); err != nil {
		return err
	}
	cost, err := c.runLastDay(ctx, members)
	c.cold = append(c.cold, cost)
	return err
}

func (c *comparison) runNextDay(ctx context.Context, members bool) error {
	if err := c.project.LiveThrough(ctx, c.Mornings, "audience", "run"); err != nil {
		return err
	}
	cost, err := c.runLastDay(ctx, members)
	c.nextDay = append(c.nextDay, cost)
	return err
}

// runLastDay measures Winnow's run, and then checks it.
func (c *comparison) runLastDay(ctx context.Context, members bool) (events.Cost, error) {
	cost, err := c.project.Winnow(ctx, "audience", "run", "--date", lastDay, "--json")
	if err != nil {
		return cost, err
	}
	sizes, err := reportedSizes(cost.Stdout)
	if err != nil {
		return cost, err
	}
	if c.wantSizes == nil {
		c.wantSizes = sizes
	}
	if err := c.wantSizes.check(sizes); err != nil || !members {
		return cost, err
	}
	exported, err := exportedSets(ctx, c.project, c.tags)
	if err != nil {
		return cost, err
	}
	if c.wantMembers == nil {
		c.wantMembers = exported
	}
	return cost, c.wantMembers.check(exported)
}

// runPeer measures a peer that only counts its sets. The checksums take a second run, which is not measured.
func (c *comparison) runPeer(ctx context.Context, name string, members bool) error {
	data := cmp.Or(c.plain, c).project.Data
	job := peers[name].job(data, false)
	job.Limit = c.limit
	result, rows, err := job.Run(ctx)
	if err != nil {
		return err
	}
	c.others[name] = append(c.others[name], events.Cost{Result: result})
	if result.Stopped {
		return nil
	}
	if err := c.wantSizes.check(peerSets(rows)); err != nil || !members {
		return err
	}
	if _, rows, err = peers[name].job(data, true).Run(ctx); err != nil {
		return err
	}
	return c.wantMembers.check(peerSets(rows))
}

func (c *comparison) report() {
	cold, nextDay := events.Median(c.cold), events.Median(c.nextDay)
	equal := "sizes"
	if c.members {
		equal = "members"
	}
	table := measure.NewTable("Engine", "Time", "CPU", "Peak memory", "Disk kept", "Time / cold", "Time / next day", "Equal to cold in")
	table.Add(slices.Concat([]string{"Winnow, cold"}, cold.Cells())...)
	table.Add(slices.Concat([]string{"Winnow, next day"}, nextDay.Cells(), []string{"", "", equal})...)
	if c.plain != nil {
		title := "Winnow on plain Parquet"
		if c.hive {
			title += ", in DuckDB's dialect"
		}
		plainCold, plainNext := events.Median(c.plain.cold), events.Median(c.plain.nextDay)
		table.Add(slices.Concat([]string{title + ", cold"}, plainCold.Cells(), []string{measure.Ratio(plainCold.Wall, cold.Wall), "", "sizes"})...)
		table.Add(slices.Concat([]string{title + ", next day"}, plainNext.Cells(), []string{"", measure.Ratio(plainNext.Wall, nextDay.Wall), "sizes"})...)
	}
	for _, name := range c.Peers {
		cost := events.Median(c.others[name])
		cells := slices.Concat([]string{peers[name].title}, cost.Cells())
		if peers[name].engine == engines.Spark { // Its JVM is not a child that Python waits for.
			cells[2], cells[3] = "", ""
		}
		if !cost.Stopped {
			cells = append(cells, measure.Ratio(cost.Wall, cold.Wall), measure.Ratio(cost.Wall, nextDay.Wall), equal)
		}
		table.Add(cells...)
	}
	fmt.Printf("## %s, %d tags, %d cores\n\n%s\n", c.project.Data, len(c.tags), runtime.NumCPU(), table)
}
