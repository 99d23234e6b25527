package journey_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/funnel"
)

// didSQL is the template of a source `events` with the columns id, action and at.
const didSQL = `SELECT id AS xxid, "at" AS "time" FROM events WHERE action = ${action}`

var (
	direct = pipelines.Runner{}
	prism  = pipelines.Runner{Name: "prism", Workers: 2}
)

type project struct {
	*testing.T
	*app.App
}

func openProject(t *testing.T, files map[string]string) project {
	t.Helper()
	a, err := app.Open(testenv.WriteFiles(t, files), progress.Discard{})
	p := project{t, a}
	p.must(err)
	return p
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) equal(what string, got, want any) {
	p.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (p project) funnel(runner pipelines.Runner, name string, options app.JourneyOptions) *app.FunnelReport {
	p.Helper()
	report, err := p.Funnel(p.Context(), runner, name, options)
	p.must(err)
	return report
}

func (p project) retention(runner pipelines.Runner, name string, options app.JourneyOptions) *app.RetentionReport {
	p.Helper()
	report, err := p.Retention(p.Context(), runner, name, options)
	p.must(err)
	return report
}

func (p project) run(runner pipelines.Runner, date string) *app.AudienceRun {
	p.Helper()
	day, err := p.ParseDay(date)
	p.must(err)
	run, err := p.RunAudiences(p.Context(), runner, profiling.Options{Day: day})
	p.must(err)
	return run
}

// members lists the ids that match an expression, in the order of their text.
func (p project) members(run *app.AudienceRun, expression string) (ids []string) {
	p.Helper()
	selection, err := p.Select(p.Context(), run, expression)
	p.must(err)
	members, err := selection.Members(p.Context())
	p.must(err)
	rows, err := members.Rows(p.Context())
	p.must(err)
	for row := range rows.All {
		ids = append(ids, row.ID.String())
	}
	slices.Sort(ids)
	return ids
}

func counts(steps []funnel.Step) (counts []uint64) {
	for _, step := range steps {
		counts = append(counts, step.Count)
	}
	return counts
}

func stepsYAML(actions []string) (yaml string) {
	for _, action := range actions {
		yaml += fmt.Sprintf("{template: did, params: {action: '%s'}}, ", action)
	}
	return "[" + yaml + "]"
}
