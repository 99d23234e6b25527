package question_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/project"
)

func withEvents(t *testing.T, zone, rows, definitions string) testProject {
	return openProject(t, map[string]string{
		"events.csv": "id,action,at\n" + rows + "\n", "templates/did.sql": didSQL,
		"templates/distinct.sql": strings.Replace(didSQL, "SELECT", "SELECT DISTINCT", 1),
		"winnow.yaml":            "timezone: " + zone + "\nsources:\n  events: {path: events.csv, date: at}\n" + definitions,
	})
}

func TestFunnelCases(t *testing.T) {
	for _, c := range []struct{ name, zone, rows, steps, want string }{
		{"one view is not two", "UTC", "1,view,2024-03-09 12:00:00", "view view", "[1 0]"},
		{"two views at one time are two", "UTC", "1,view,2024-03-09 12:00:00\n1,view,2024-03-09 12:00:00", "view view", "[1 1]"},
		{"equal times count in step order", "UTC", "1,buy,2024-03-09 12:00:00\n1,view,2024-03-09 12:00:00", "view buy", "[1 1]"},
		{"the window's end is in it", "UTC", "1,view,2024-03-09 12:00:00\n1,buy,2024-03-10 12:00:00", "view buy", "[1 1]"},
		{"a microsecond later is not", "UTC", "1,view,2024-03-09 12:00:00\n1,buy,2024-03-10 12:00:00.000001", "view buy", "[1 0]"},
		{"23.5 hours pass as clocks go forward", "America/New_York", "1,view,2024-03-09 12:00:00\n1,buy,2024-03-10 12:30:00", "view buy", "[1 1]"},
		{"24.5 hours pass as they go back", "America/New_York", "1,view,2024-11-02 12:00:00\n1,buy,2024-11-03 11:30:00", "view buy", "[1 0]"},
		{"007 is not 7", "UTC", "7,view,2024-03-09 12:00:00\n007,buy,2024-03-09 13:00:00", "view buy", "[1 0]"},
		{"no event matches", "UTC", "1,cart,2024-03-09 12:00:00", "view buy", "[0 0]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := withEvents(t, c.zone, c.rows, "funnels:\n  f: {window: 24h, steps: "+stepsYAML(strings.Fields(c.steps))+"}")
			p.equal("counts", counts(p.funnel(direct, "f", project.JourneyOptions{}).Steps), c.want)
		})
	}
}

func TestDistinctIsKeptWhenStepsShareATemplate(t *testing.T) {
	steps := strings.ReplaceAll(stepsYAML([]string{"view", "buy", "buy"}), "did", "distinct")
	p := withEvents(t, "UTC", "1,view,2024-03-09\n1,buy,2024-03-10\n1,buy,2024-03-10", "funnels:\n  f: {window: 1d, steps: "+steps+"}")
	p.equal("counts", counts(p.funnel(direct, "f", project.JourneyOptions{}).Steps), "[1 1 0]")
}

func TestRetentionUsesTheProjectsDays(t *testing.T) {
	p := withEvents(t, "Asia/Shanghai", "1,view,2024-03-09 23:30:00\n1,view,2024-03-10 00:30:00\n2,view,2024-03-09 10:00:00", `
retention:
  r: {period: day, start: &view {template: did, params: {action: view}}, return: *view}
tags:
  lost: {retention: r, cohort: 2024-03-09, not_returned: 1}
  too_early_to_say: {retention: r, cohort: 2024-03-09, not_returned: 2}
`)
	for _, runner := range []pipelines.Runner{direct, prism} {
		p.equal("with the newest event's day open", p.retention(runner, "r", project.JourneyOptions{}).Cohorts, "[{2024-03-09 2 [2 1] 1}]")
	}
	report := p.retention(direct, "r", project.JourneyOptions{Date: "2024-03-10"})
	p.equal("as of that day's end", report.Cohorts, "[{2024-03-09 2 [2 1] 2}]")
	p.equal("average", *report.Average[1], 0.5)
	if _, err := p.Journeys.Retention(t.Context(), direct, "r", project.JourneyOptions{Date: "2024-03-11"}); err == nil || !strings.Contains(err.Error(), "does not reach") {
		t.Errorf("a day after the data's end gave %v", err)
	}
	run := p.run(direct, "2024-03-10")
	p.equal("lost", p.members(run, "lost"), "[2]")
	p.equal("a period that has not begun", p.members(run, "too_early_to_say"), "[]")
}

func TestStrayDatesDoNotFillTheMemory(t *testing.T) {
	rows := "0,view,2024-03-09"
	for day := 1; day <= 9; day++ {
		rows += fmt.Sprintf("\n%d,view,0024-03-0%[1]d", day)
	}
	p := withEvents(t, "UTC", rows, "retention:\n  r: {period: day, start: &view {template: did, params: {action: view}}, return: *view}")
	if _, err := p.Journeys.Retention(t.Context(), direct, "r", project.JourneyOptions{}); err == nil || !strings.Contains(err.Error(), "stray date") {
		t.Errorf("got %v", err)
	}
}
