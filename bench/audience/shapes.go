package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/events"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

// shape is a kind of project.
type shape struct {
	name            string
	ids             events.IDs
	layout          events.Layout
	tagsPerTemplate int
}

// The first shape is the baseline of the others.
var shapes = []shape{
	{"ordinary", events.Integers, events.OneFile, tagsPerTemplate},
	{"skewed", events.Skewed, events.OneFile, tagsPerTemplate},
	{"text-ids", events.URLs, events.OneFile, tagsPerTemplate},
	{"files", events.Integers, events.Hourly, tagsPerTemplate},
	{"tags", events.Integers, events.OneFile, 2500},
}

const (
	smallUsers, largeUsers = 10_000, 100_000

	mergedJob = "`audience run`: DuckDB, merged by hand"
)

var firstRun = "audience run --no-deliver --json --date " + lastDay

// shapeStep is a command line, in which ID stands for a user's id and HERE for the project. A bulk one reads the sources.
type shapeStep struct {
	title, line string
	bulk        bool
}

// These run in order, each on what the earlier ones left.
var shapeSteps = append([]shapeStep{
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
}, peopleSteps...)

// timeShapes runs every command that reads sources or runs, on each shape at two sizes.
func (s *settings) timeShapes(ctx context.Context) error {
	var grid measure.Grid
	for range s.Repetitions {
		for _, shape := range shapes {
			for _, users := range []int{smallUsers, largeUsers} {
				data, err := events.New(users*events.PerUser, shape.ids, shape.layout)
				if err != nil {
					return err
				}
				err = s.WithProject(ctx, data, func(project events.Project) error {
					if err := shape.write(project); err != nil || s.Prepare {
						return err
					}
					return shape.timeSteps(ctx, project, &grid)
				})
				if err != nil {
					return fmt.Errorf("shape %s, %d users: %w", shape.name, users, err)
				}
			}
		}
	}
	if s.Prepare {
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

func (s shape) timeSteps(ctx context.Context, project events.Project, grid *measure.Grid) error {
	id, large := "", project.Events == largeUsers*events.PerUser
	for _, step := range shapeSteps {
		if strings.Contains(step.line, "ID") && id == "" {
			listed, err := project.Winnow(ctx, "audience", "export", "seen1")
			if err != nil {
				return err
			}
			id = strings.Fields(string(listed.Stdout))[1]
		}
		if step.title == peopleRun {
			if err := s.writePeople(project); err != nil {
				return err
			}
		}
		cost, err := project.Winnow(ctx, strings.Fields(strings.NewReplacer("ID", id, "HERE", project.Folder).Replace(step.line))...)
		if err != nil {
			return err
		}
		grid.Add(step.title, s.name, large, cost.Result)
		if step.title == "`audience run`" && s.tagsPerTemplate == tagsPerTemplate { // The merged SQL has one tag for each category.
			peer, rows, err := peers["duckdb"].job(project.Data, false).Run(ctx)
			want, sizesErr := reportedSizes(cost.Stdout)
			if err = errors.Join(err, sizesErr); err != nil {
				return err
			}
			if err := want.check(peerSets(rows)); err != nil {
				return fmt.Errorf("DuckDB: %w", err)
			}
			grid.Add(mergedJob, s.name, large, peer)
		}
	}
	return nil
}

func (s shape) write(project events.Project) error {
	return errors.Join(project.Write(s.definitions(project)), project.Reset(events.Days))
}

func did(action string) section {
	return section{"template": "did", "params": section{"action": action}}
}

// definitions adds audiences, a funnel, a retention table and a delivery to the tags.
func (s shape) definitions(project events.Project) (all section, texts map[string]string) {
	all = sections(newTags(s.tagsPerTemplate))
	all["entities"] = section{"user": section{"universe": "SELECT user_id AS xxid FROM events"}}
	all["audiences"] = section{"audience1": "((seen1 | seen2) & frequent0) - bought1", "audience2": "(seen3 | spent0) & !bought2"}
	all["funnels"] = section{"purchase": section{"window": "7d", "steps": []section{did("view"), did("cart"), did("buy")}}}
	all["retention"] = section{"weekly": section{"period": "week", "start": did("view"), "return": did("view")}}
	all["deliveries"] = section{"warehouse": section{"audience": "audience1", "folder": "delivered"}}
	texts = templatesFor(project.Data)
	texts["did"] = `SELECT user_id AS xxid, ts AS "time" FROM events WHERE action = ${action}`
	return all, texts
}
