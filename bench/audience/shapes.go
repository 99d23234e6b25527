package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/schema/config"
)

// shape is a kind of project. Its zero value has the data of the comparison.
type shape struct {
	name string
	// userID is SQL for the id of user u, and eventUser for the user of event i, given the number of users.
	userID, eventUser string
	// hourly divides the events into a file for each hour.
	hourly   bool
	manyTags bool
}

// The first shape is the baseline of the others.
var shapes = []shape{
	{name: "ordinary"},
	{name: "skewed", userID: "(1::BIGINT << (20 + pick(u, 0, 42))) + u", eventUser: "CASE WHEN uniform(i, 9) < 0.5 THEN 0 ELSE pick(i, 4, %d) END"},
	{name: "text-ids", userID: "'https://example.org/people/' || hex(hash(u))"},
	{name: "files", hourly: true},
	{name: "tags", manyTags: true},
}

const (
	smallUsers, largeUsers = 10_000, 100_000
	mostTags               = 10_000

	firstRun  = "audience run --no-deliver --json --date " + lastDay
	mergedJob = "`audience run`: DuckDB, merged by hand"
)

// shapeStep is a command line, in which ID stands for a user's id. A bulk one reads the sources.
type shapeStep struct {
	title, line string
	bulk        bool
}

// These run in order, each on what the earlier ones left.
var shapeSteps = []shapeStep{
	{"`--version`", "--version", false},
	{"`check`", "check", true},
	{"`audience run`", firstRun, true},
	{"`audience run`, nothing changed", firstRun, true},
	{"`funnel`", "funnel purchase", true},
	{"`retention`", "retention weekly", true},
	{"`audience count`", "audience count audience1", false},
	{"`audience list`", "audience list", false},
	{"`audience explain`", "audience explain audience1 ID", false},
	{"`audience tags`", "audience tags ID", false},
	{"`audience changes`", "audience changes audience1", false},
	{"`audience overlap`", "audience overlap audience1 audience2", false},
	{"`audience export`", "audience export audience1", false},
	{"`audience deliver`", "audience deliver --allow-change", false},
	{"`audience deliveries`", "audience deliveries", false},
	{"`audience versions`", "audience versions", false},
	{"`audience prune`", "audience prune", false},
}

const journeySections = `
funnels:
  purchase:
    window: 7d
    steps:
      - {name: view, template: did, params: {action: view}}
      - {name: cart, template: did, params: {action: cart}}
      - {name: buy, template: did, params: {action: buy}}
retention:
  weekly:
    period: week
    start: {template: did, params: {action: view}}
    return: {template: did, params: {action: view}}
deliveries:
  warehouse: {audience: audience1, folder: delivered}
`

// timeShapes runs every command that reads sources or runs, on each shape at two sizes.
func (s settings) timeShapes(ctx context.Context, cache string) error {
	var grid measure.Grid
	for range max(s.repetitions, 1) {
		for _, shape := range shapes {
			for _, users := range []int{smallUsers, largeUsers} {
				c := s.newComparison(cache, shape, users)
				if err := c.timeSteps(ctx, &grid); err != nil {
					return fmt.Errorf("shape %s, %d users: %w", shape.name, users, err)
				}
			}
		}
	}
	if s.prepare {
		return nil
	}
	titles := map[bool][]string{}
	for _, step := range shapeSteps {
		titles[step.bulk] = append(titles[step.bulk], step.title)
	}
	fmt.Printf("Wall time in ms on %d / %d users. In brackets, the larger against the ordinary project.\n\n%s\n",
		smallUsers, largeUsers, grid.AgainstOrdinary(measure.Wall, titles[true]))
	fmt.Printf("The peer's. In brackets, Winnow against it on the larger input.\n\n%s\n",
		grid.Against(measure.Wall, []string{mergedJob}, map[string]string{mergedJob: "`audience run`"}))
	fmt.Printf("Wall time in ms. The target is 150, and the floor is `--version`.\n\n%s", grid.Times(measure.Wall, titles[false]))
	return nil
}

func (c *comparison) timeSteps(ctx context.Context, grid *measure.Grid) error {
	if err := c.begin(); err != nil || c.prepare {
		return err
	}
	if err := c.writeWholeProject(); err != nil {
		return err
	}
	id, large := "", c.users == largeUsers
	for _, step := range shapeSteps {
		if strings.Contains(step.line, "ID") && id == "" {
			listed, err := measure.Run(c.winnow("export", "active1"), 0)
			if err != nil {
				return err
			}
			id = strings.Fields(string(listed.Stdout))[1]
		}
		result, err := measure.Run(measure.Winnow(ctx, c.scratch, strings.Fields(strings.Replace(step.line, "ID", id, 1))...), 0)
		if err != nil {
			return err
		}
		grid.Add(step.title, c.shape.name, large, result)
		if step.title == "`audience run`" && !c.shape.manyTags { // The merged SQL has 64 bits for a template's tags.
			peer, err := c.runPeer("merged")
			want, sizesErr := winnowSizes(result.Stdout)
			if err = errors.Join(err, sizesErr); err != nil {
				return err
			}
			if err := sameSizes(peer.Stdout, want); err != nil {
				return fmt.Errorf("DuckDB: %w", err)
			}
			grid.Add(mergedJob, c.shape.name, large, peer)
		}
	}
	return nil
}

// writeWholeProject adds a funnel, a retention table and a delivery to the workload.
func (c *comparison) writeWholeProject() error {
	if c.shape.manyTags {
		c.repeatTags(mostTags)
	}
	if err := c.writeProject(c.scratch, c.dataDir); err != nil {
		return err
	}
	path := filepath.Join(c.scratch, config.FileName)
	project, err := os.ReadFile(path)
	return errors.Join(err, os.WriteFile(path, append(project, journeySections...), 0o644),
		os.WriteFile(filepath.Join(c.scratch, profiling.TemplateDir, "did.sql"), []byte(`SELECT user_id AS xxid, ts AS "time" FROM events WHERE action = ${action}`), 0o644))
}
