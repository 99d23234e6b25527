package question_test

import (
	"strings"
	"testing"

	"github.com/winnow-project/winnow/project"
)

func withDatedEvents(t *testing.T, start string) testProject {
	step := func(action string) string {
		return "{template: did, params: {action: " + action + ", start: " + start + "}}"
	}
	return openProject(t, map[string]string{
		"events.csv":        "id,action,at\n1,view,2024-03-09 12:00:00\n1,buy,2024-03-10 15:00:00\n",
		"templates/did.sql": didSQL + ` AND "at" BETWEEN ${start} AND ${stat_date}`,
		"winnow.yaml": "sources: {events: {path: events.csv}}\n" +
			"funnels: {f: {window: 2d, steps: [" + step("view") + ", " + step("buy") + "]}}\n" +
			"retention: {r: {period: day, start: " + step("view") + ", return: " + step("buy") + "}}\n",
	})
}

func TestEventsOfTheWholeLastDayCount(t *testing.T) {
	p, options := withDatedEvents(t, "stat_date - 1w"), project.JourneyOptions{Date: "2024-03-10"}
	p.equal("the funnel", counts(p.funnel(direct, "f", options).Steps), "[1 1]")
	p.equal("those who return", p.retention(direct, "r", options).Cohorts[0].Returned, "[0 1]")

	workbench := project.NewWorkbench()
	defer workbench.Close()
	preview, err := workbench.Preview(t.Context(), p.Project, project.PreviewRequest{
		Name: "t", Text: `SELECT id AS xxid FROM events WHERE "at" = ${stat_date}`, Day: options.Date,
	})
	p.must(err)
	p.equal("the preview's rows", preview.Total, 1)
}

func TestCheckLooksAtTheValuesOfSteps(t *testing.T) {
	p := withDatedEvents(t, "7 days")
	err := p.Check(t.Context())
	for _, place := range []string{"funnels.f", "retention.r"} {
		if want := place + `: templates/did.sql:1: ${start}: "7 days" is not a date or a time`; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnEventInTheFutureEndsNoPeriod(t *testing.T) {
	p := withEvents(t, "UTC", "1,view,2024-03-09 12:00:00\n1,buy,2024-03-10 15:00:00\n2,buy,2099-01-01 00:00:00",
		"retention: {r: {period: day, periods: 3, start: {template: did, params: {action: view}}, return: {template: did, params: {action: buy}}}}")
	cohort := p.retention(direct, "r", project.JourneyOptions{}).Cohorts[0]
	p.equal("those who return", cohort.Returned, "[0 1]")
	p.equal("the periods that are over", cohort.Complete, 1)
}
