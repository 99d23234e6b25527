package question_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/project"
)

func TestMissingDaysFlagAReportAndATag(t *testing.T) {
	rows := "id,action,at\n"
	for day := 1; day <= 8; day++ {
		rows += fmt.Sprintf("%d,view,2024-03-%02[1]d 12:00:00\n", day)
	}
	p := openProject(t, map[string]string{
		"events.csv":        rows,
		"templates/did.sql": didSQL,
		"winnow.yaml": `
sources: {events: {path: events.csv}}
funnels: {f: {window: 2d, steps: [{name: view, template: did, params: {action: view}}, {name: buy, template: did, params: {action: buy}}]}}
tags: {viewed: {funnel: f, reached: view}}`,
	})
	p.equal("the flags of a whole day", p.funnel(direct, "f", project.JourneyOptions{Date: "2024-03-08"}).Flags, "[]")
	day, err := p.Audiences.ParseDay("2024-03-10")
	p.must(err)
	run, err := p.Audiences.Run(t.Context(), direct, profiling.Options{Day: day})
	p.must(err)
	selection, err := p.Audiences.Select(t.Context(), run, "viewed")
	p.must(err)
	for _, flags := range [][]string{p.funnel(direct, "f", project.JourneyOptions{Date: run.Day}).Flags, selection.Flags} {
		if len(flags) != 1 || !strings.Contains(flags[0], "no rows with at on 2024-03-09, 2024-03-10") {
			t.Errorf("got the flags %q, want one for the last two days", flags)
		}
	}
}
