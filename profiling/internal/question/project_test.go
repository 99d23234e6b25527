package question_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/funnel"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

// didSQL is the template of a source `events` with the columns id, action and at.
const didSQL = `SELECT id AS xxid, "at" AS "time" FROM events WHERE action = ${action}`

var (
	direct = pipelines.Runner{}
	prism  = pipelines.Runner{Name: "prism", Workers: 2}
)

type testProject struct {
	*testing.T
	*project.Project
	dir     string
	notices *notices
}

type notices struct {
	progress.Discard
	mutex sync.Mutex
	texts []string
}

func (n *notices) Notice(format string, args ...any) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.texts = append(n.texts, fmt.Sprintf(format, args...))
}

// about counts the notices that have a word.
func (n *notices) about(word string) int {
	return len(slices.DeleteFunc(slices.Clone(n.texts), func(text string) bool { return !strings.Contains(text, word) }))
}

func openProject(t *testing.T, files map[string]string) testProject {
	t.Helper()
	return openFolder(t, testenv.WriteFiles(t, files))
}

func openFolder(t *testing.T, dir string) testProject {
	t.Helper()
	report := &notices{}
	proj, err := project.Open(dir, report)
	p := testProject{t, proj, dir, report}
	p.must(err)
	return p
}

func (p testProject) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p testProject) equal(what string, got, want any) {
	p.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (p testProject) funnel(runner pipelines.Runner, name string, options project.JourneyOptions) *project.FunnelReport {
	p.Helper()
	report, err := p.Journeys.Funnel(p.Context(), runner, name, options)
	p.must(err)
	return report
}

func (p testProject) retention(runner pipelines.Runner, name string, options project.JourneyOptions) *project.RetentionReport {
	p.Helper()
	report, err := p.Journeys.Retention(p.Context(), runner, name, options)
	p.must(err)
	return report
}

func (p testProject) run(runner pipelines.Runner, date string) *project.AudienceRun {
	p.Helper()
	day, err := p.Audiences.ParseDay(date)
	p.must(err)
	run, err := p.Audiences.Run(p.Context(), runner, profiling.Options{Day: day})
	p.must(err)
	return run
}

// members lists the ids that match an expression, in the order of their text.
func (p testProject) members(run *project.AudienceRun, expression string) (ids []string) {
	p.Helper()
	selection, err := p.Audiences.Select(p.Context(), run, expression)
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
