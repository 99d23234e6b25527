package project_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/project"
)

// run computes a day of March 2024, and returns the latest run.
func (e editor) run(day int) *project.AudienceRun {
	_, err := e.app().Audiences.Run(e.t.Context(), pipelines.Runner{}, profiling.Options{Day: time.Date(2024, 3, day, 0, 0, 0, 0, time.UTC)})
	e.must(err)
	latest, err := e.app().Audiences.Open(e.t.Context(), "")
	e.must(err)
	return latest
}

func (e editor) opened(kind, name string) project.Subject {
	return project.Subject{Reference: project.Reference{Kind: kind, Name: name}, Revision: e.revision(kind, name)}
}

// countedList is a download as a page holds it once it is counted.
type countedList struct {
	subject  project.Subject
	download project.Download
	ticket   string
}

func (e editor) count(latest *project.AudienceRun, subject project.Subject, d project.Download) countedList {
	e.t.Helper()
	answer, err := e.CountList(e.t.Context(), e.app(), latest, subject, d)
	e.must(err)
	subject.Basis, d.Format = answer.Basis, "csv-raw"
	return countedList{subject, d, answer.Value.(project.List).Ticket}
}

// expectList checks a download's ids, or the remedy of its refusal.
func (e editor) expectList(latest *project.AudienceRun, list countedList, want string) {
	e.t.Helper()
	var out strings.Builder
	err := e.WriteList(e.t.Context(), &out, e.app(), latest, list.subject, list.download, list.ticket)
	if refusal, ok := errors.AsType[*project.Refusal](err); ok {
		out.WriteString(string(refusal.Remedy))
	} else {
		e.must(err)
	}
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		e.t.Errorf("got %q, want %q", got, want)
	}
}

func TestADownloadIsWhatWasCountedOrIsRefused(t *testing.T) {
	e := newEditor(t, editedProject)
	latest := e.run(3)
	list := e.count(latest, e.opened("audiences", "mailed"), project.Download{})
	e.expectList(latest, list, "xxid 8 007")

	other := list
	other.ticket = ""
	e.expectList(latest, other, "recount")
	other = list
	other.download.Holdout, other.download.Salt = 50, "spring"
	e.expectList(latest, other, "recount")

	e.must(e.save("audiences", "unrelated", `"quit"`))
	e.expectList(latest, list, "xxid 8 007")

	e.must(e.save("tags", "big", `{"template": "spend", "params": {"minimum": "25"}}`))
	e.expectList(latest, list, "run")
	latest = e.run(3)
	e.expectList(latest, list, "recount")

	list = e.count(latest, e.opened("audiences", "mailed"), project.Download{})
	e.expectList(latest, list, "xxid 8")
	e.must(e.save("audiences", "mailed", `"country"`))
	e.expectList(e.run(3), list, "reopen")
}

func TestADownloadWhoseRowsHaveChangedOffersARun(t *testing.T) {
	e := newEditor(t, editedProject)
	latest := e.run(3)
	list := e.count(latest, e.opened("tags", "big"), project.Download{})
	e.must(os.WriteFile(filepath.Join(e.dir, "orders.csv"), []byte("id,country,amount,at\n8,Spain,30,2024-03-03 10:00:00\n"), 0o644))
	e.expectList(latest, list, "run")
}

func TestAnUnsavedTagIsCountedAsItIsTyped(t *testing.T) {
	e := newEditor(t, editedProject)
	latest, subject := e.run(3), e.opened("tags", "big")
	ask := func(minimum string) (*project.Answer, error) {
		e.must(json.Unmarshal(fmt.Appendf(nil, `{"template": "spend", "params": {"minimum": %q}}`, minimum), &subject.Unsaved))
		return e.Ask(t.Context(), e.app(), latest, subject, nil, func(asked *project.Asked) (any, error) { return asked.Sizes(t.Context()) })
	}
	answer, err := ask("25")
	e.must(err)
	if sizes := answer.Value.(*project.Sizes); !answer.Draft || *sizes.Tree.Count != 1 || sizes.Sentence != "Those whom spend selects, where minimum is 25." {
		t.Errorf("got %+v with %+v", answer, sizes)
	}
	e.expectList(latest, countedList{subject: subject}, "run")
	if _, err := ask("1,000"); err == nil || !strings.HasPrefix(err.Error(), `minimum: "1,000" is not a number`) {
		t.Errorf("got %v", err)
	}
}

func TestChangesOfWhatTheEarlierRunLacked(t *testing.T) {
	e := newEditor(t, editedProject)
	e.run(2)
	e.must(e.save("audiences", "gone", `"quit"`))
	e.must(e.save("tags", "huge", `{"template": "spend", "params": {"minimum": "25"}}`))
	latest, left := e.run(3), project.Download{Only: project.Left}
	list := e.count(latest, e.opened("audiences", "gone"), left)
	e.expectList(latest, list, "xxid 8") // Its second order is on the 3rd.

	_, err := e.CountList(t.Context(), e.app(), latest, e.opened("tags", "huge"), left)
	if refusal, ok := errors.AsType[*project.Refusal](err); !ok || refusal.Remedy != project.RemedyRun || refusal.Day != "2024-03-02" {
		t.Errorf("got %#v", err)
	}
	e.expectList(e.run(2), list, "recount") // The run to compare with is another now.
}

func TestPartsKeepToTheirFilters(t *testing.T) {
	e := newEditor(t, editedProject+
		"retention:\n  daily: {period: day, audience: big, start: {template: events}, return: {template: events}}\n")
	latest := e.run(3)
	dropped := map[string]string{"dropped_after": "first"}
	funnel := project.JourneySubject{Subject: e.opened("funnels", "again")}
	dated, among := funnel, funnel
	dated.From, among.Audience = "2024-03-02", "big | country[Spain]"
	cohort := project.JourneySubject{Subject: e.opened("retention", "daily")}
	for _, c := range []struct {
		part project.Part
		want string
	}{
		{project.Part{JourneySubject: dated, Keys: dropped, Count: 1, As: "a"}, "a: {funnel: again, dropped_after: first, from: 2024-03-02}"},
		{project.Part{JourneySubject: among, Keys: dropped, Count: 1, As: "b"}, `b: "b_unfiltered & (big | country[Spain])"`},
		{project.Part{JourneySubject: funnel, Keys: dropped, Member: new("France"), Count: 2, As: "c"}, `c: "c_unfiltered & country[France]"`},
		{project.Part{JourneySubject: funnel, Keys: dropped, Member: new(""), Count: 0, As: "d"}, "d: d_unfiltered - country"},
		{project.Part{JourneySubject: cohort, Keys: map[string]string{"cohort": "2024-03-02"}, Count: 1, As: "e"}, "e: e_unfiltered & big"},
	} {
		before := e.files()
		wrong := c.part
		wrong.Count++
		if _, err := e.SavePart(t.Context(), e.app(), latest, wrong); err == nil || e.files() != before {
			t.Errorf("%s was saved with another size than the page's", c.part.As)
		}
		if _, err := e.SavePart(t.Context(), e.app(), latest, c.part); err != nil || !strings.Contains(e.files(), c.want) {
			t.Errorf("got %v, want %s in:\n%s", err, c.want, e.files())
		}
	}
}

func TestSuggestionsAreRealValues(t *testing.T) {
	e := newEditor(t, editedProject)
	if got := fmt.Sprint(e.FindMembers(t.Context(), e.app(), nil, project.SetQuery{Text: "A", Limit: 5})); got != "[{France country[France] 2 2} {Spain country[Spain] 1 1}]" {
		t.Errorf("the members are %s", got)
	}
	e.must(e.save("templates", "from", "SELECT id AS xxid FROM orders o WHERE o.country NOT IN (${places}) AND amount = ${paid}"))
	for _, c := range [][3]string{{"places", "", "[{Spain 3} {France 2}]"}, {"places", "FR", "[{France 2}]"}, {"places", "'", "[]"}, {"paid", "", "[]"}} {
		values, err := e.Values(t.Context(), e.app(), project.ValueQuery{Template: "from", Param: c[0], Text: c[1], Limit: 5})
		if err != nil || fmt.Sprint(values) != c[2] {
			t.Errorf("%q: got %v and the error %v", c, values, err)
		}
	}
}
