package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

// newTwoTags has a tag that always works, and one that fails on the third day.
func newTwoTags(t *testing.T) *project.Project {
	p, err := project.Open(testenv.WriteFiles(t, map[string]string{
		"winnow.yaml": `
runs: {partitions: 1}
tags: {sound: {template: sound}, frail: {template: frail}}
deliveries: {sound: {audience: sound, folder: out/sound}, frail: {audience: frail, folder: out/frail}}`,
		"templates/sound.sql": "SELECT 1 AS xxid",
		"templates/frail.sql": "SELECT replace(${stat_date_s}, '2024-03-03', 'x')::DATE::TEXT AS xxid",
	}), progress.Discard{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func publish(t *testing.T, p *project.Project, day int, tags ...string) *project.AudienceRun {
	t.Helper()
	run, err := p.Audiences.Run(t.Context(), pipelines.Runner{}, profiling.Options{Day: modelDay(day), Tags: tags})
	if run == nil {
		t.Fatal(err)
	}
	return run
}

func TestTheWorkbenchDoesNotAnswerAFailedTag(t *testing.T) {
	p, w, ctx := newTwoTags(t), project.NewWorkbench(), t.Context()
	defer w.Close()
	publish(t, p, 1)
	publish(t, p, 2)
	latest, err := p.Audiences.Open(ctx, "")
	if err != nil {
		t.Fatal(err)
	}
	page, err := w.Sets(ctx, p, latest, project.SetQuery{Limit: 2})
	if err != nil {
		t.Fatal(err)
	}
	if frail := page.Sets[0]; frail.Count != nil || frail.Absent == nil || frail.Absent.Cause != runs.Failed || page.Sets[1].Count == nil {
		t.Errorf("the sets are listed as %+v", page.Sets)
	}
	sizes := func(q *project.Asked) (any, error) { return q.Sizes(ctx) }
	if answer, err := w.AskRun(ctx, p, latest, project.Subject{Expression: "sound"}, nil, sizes); err != nil || answer.Day != "2024-03-03" {
		t.Errorf("the other tag gives %+v and the error %v", answer, err)
	}
	if _, err := w.AskRun(ctx, p, latest, project.Subject{Expression: "sound - frail"}, nil, sizes); err == nil || !strings.Contains(err.Error(), "frail could not") {
		t.Errorf("a download gives the error %v", err)
	}
	if _, err := w.Ask(ctx, p, latest, project.Subject{Expression: "frail"}, nil, sizes); err == nil || !strings.Contains(err.Error(), "Conversion") {
		t.Errorf("a size gives the error %v", err)
	}
}

func TestOnlyARunOfEqualExtentKeepsAnotherFromDelivering(t *testing.T) {
	p := newTwoTags(t)
	expect := func(run *project.AudienceRun, want string) {
		t.Helper()
		receipts, _ := p.Deliveries.Send(t.Context(), run, project.DeliverOptions{AfterRun: true}) // Each receipt has its error.
		var got []string
		for _, receipt := range receipts {
			got = append(got, receipt.Name+" "+string(receipt.Status))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("the run for %s gives %+v, want %q", run.Day, receipts, want)
		}
	}
	publish(t, p, 4, "sound")
	expect(publish(t, p, 1), "frail delivered, sound delivered")
	expect(publish(t, p, 0), "")
	expect(publish(t, p, 2), "frail failed, sound delivered")
	expect(publish(t, p, 2), "frail failed, sound unchanged")
	if sent, err := os.ReadFile(filepath.Join(p.Config.Dir, "out/frail/frail/latest.json")); err != nil || !strings.Contains(string(sent), "2024-03-02") {
		t.Errorf("the destination of the failed tag has %s, and the error %v", sent, err)
	}
}
