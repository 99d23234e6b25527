package project_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/project"
)

func (e editor) rename(kind, name, to string) error {
	return e.Rename(e.t.Context(), e.app(), project.Renaming{Reference: project.Reference{Kind: kind, Name: name}, Revision: e.revision(kind, name), To: to})
}

func TestImpactFollowsAnEditAsFarAsItChangesAnything(t *testing.T) {
	e := newEditor(t, strings.Replace(editedProject, "audiences:\n", "audiences:\n  indirect: mailed - quit\n", 1))
	before := e.files()
	events := `{"name": "%s", "template": "events"}`
	swapped := fmt.Sprintf(`{"window": "7d", "steps": [`+events+`, `+events+`, `+events+`]}`, "zeroth", "first", "second")
	for _, c := range [][4]string{
		{"tags", "big", `{"template": "spend", "params": {"minimum": "25"}}`, "mailer french:1>0 indirect:1>1 mailed:2>1"},
		{"tags", "big", `{"template": "spend", "params": {"minimum": "10"}, "description": "Spenders"}`, ""},
		{"templates", "spend", "-- @description Spenders\nSELECT id AS xxid FROM orders WHERE amount >= ${minimum}", ""},
		{"templates", "spend", "SELECT id AS xxid FROM orders WHERE amount < ${minimum}", "mailer french:1>1 indirect:1>1 mailed:2>2 big:2>2"},
		{"audiences", "mailed", `"(big)"`, ""},
		{"audiences", "mailed", `"french"`, "mailer indirect:1>0"},
		{"funnels", "again", swapped, "indirect:1>1 quit:2>1"},
	} {
		impact, err := e.Impact(t.Context(), e.app(), nil, e.edit(e.revision(c[0], c[1]), c[0], c[1], c[2]))
		e.must(err)
		var got []string
		for _, affected := range impact.Affected {
			if affected.After == nil {
				got = append(got, affected.Name)
			} else {
				got = append(got, fmt.Sprintf("%s:%d>%d", affected.Name, *affected.Before, *affected.After))
			}
		}
		if strings.Join(got, " ") != c[3] || impact.Problem != "" {
			t.Errorf("%q affects %q (%s), want %q", c[:3], got, impact.Problem, c[3])
		}
	}
	if e.files() != before {
		t.Errorf("the files have changed:\n%s", e.files())
	}
}

func TestRenamingTakesUsersAlongAndChangesNothingElse(t *testing.T) {
	for _, c := range []struct {
		kind, name string
		changes    []string
	}{
		{"tags", "big", []string{"big: {", "new: {", "mailed: big", "mailed: new", "country[France] & big", `"country[France] & new"`}},
		{"tags", "country", []string{"country: {", "new: {", "by: country", "by: new", "country[France] & big", `"new[France] & big"`}},
		{"audiences", "mailed", []string{"mailed", "new"}},
		{"funnels", "again", []string{"again", "new"}},
		{"templates", "events", []string{"template: events", "template: new", "events.sql", "new.sql"}},
	} {
		e := newEditor(t, editedProject)
		want := strings.NewReplacer(c.changes...).Replace(e.files())
		e.must(e.rename(c.kind, c.name, "new"))
		if e.files() != want {
			t.Errorf("after renaming %s the files are:\n%s", c.name, e.files())
		}
		e.must(e.app().Check(t.Context()))
	}
}

func TestRenamingLeavesMembersAndLongerNamesAlone(t *testing.T) {
	e := newEditor(t, strings.Replace(editedProject, "audiences:\n", "audiences:\n  bigger: big OR country[big]\n  biggest: bigger AND quit\n  folded: >\n    quit -\n    big\n", 1))
	e.must(e.rename("tags", "big", "大"))
	audiences := e.app().Config.Audiences
	if got := audiences["bigger"] + "; " + audiences["biggest"] + "; " + audiences["folded"]; got != "大 | country[big]; bigger AND quit; quit - 大" {
		t.Errorf("the audiences are %s", got)
	}
}

func TestRefusedRenamingsChangeNothing(t *testing.T) {
	e := newEditor(t, strings.Replace(editedProject, "folder: outbox", "with: [country], folder: outbox", 1))
	e.must(e.save("templates", "named", "SELECT id AS xxid FROM orders WHERE country = ${tag}"))
	e.must(e.save("tags", "Spain", `{"template": "named"}`))
	before := e.files()
	for _, c := range [][4]string{
		{"tags", "big", "quit", "exists"},
		{"tags", "big", "french", "already"},
		{"tags", "big", "or", "letters"},
		{"tags", "country", "land", "sends a column"},
		{"tags", "Spain", "spanish", "other ids"},
		{"templates", "spend", "events", "exists"},
		{"templates", "spend", "../spend", "slashes"},
		{"deliveries", "mailer", "post", "kind"},
	} {
		if err := e.rename(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) || e.files() != before {
			t.Errorf("renaming %q: got %v, want an error about %q and the files as they were", c[:3], err, c[3])
		}
	}
}

func TestValuesFollowARenamedPlaceholder(t *testing.T) {
	e := newEditor(t, editedProject)
	want := strings.ReplaceAll(e.files(), "minimum", "least")
	change := e.edit(e.revision("templates", "spend"), "templates", "spend", "SELECT id AS xxid FROM orders WHERE amount >= ${least}")
	change.Renamed = map[string]string{"minimum": "least"}
	_, err := e.Save(t.Context(), e.app(), change)
	e.must(err)
	if e.files() != want {
		t.Errorf("the files are:\n%s", e.files())
	}
}

func TestTagsFollowARenamedStep(t *testing.T) {
	e := newEditor(t, editedProject)
	want := strings.ReplaceAll(e.files(), "first", "visit")
	steps := `{"window": "7d", "by": "country", "steps": [{"name": "visit", "template": "events"}, {"name": "second", "template": "events"}]}`
	change := e.edit(e.revision("funnels", "again"), "funnels", "again", steps)
	change.Renamed = map[string]string{"first": "visit"}
	_, err := e.Save(t.Context(), e.app(), change)
	e.must(err)
	if e.files() != want {
		t.Errorf("the files are:\n%s", e.files())
	}
}

func TestOnlySoManySetsAreComputedForAnEditOrASuggestion(t *testing.T) {
	var tags, audiences strings.Builder
	for i := range 30 {
		fmt.Fprintf(&tags, "  country%d: {template: country, group: true}\n", i)
		fmt.Fprintf(&audiences, "  big%d: big\n", i)
	}
	e := newEditor(t, "sources: {orders: {path: orders.csv, columns: {id: text}}}\n"+
		"tags:\n  big: {template: spend, params: {minimum: 10}}\n"+tags.String()+"audiences:\n"+audiences.String())

	raised := e.edit(e.revision(project.KindTag, "big"), project.KindTag, "big", `{"template": "spend", "params": {"minimum": "25"}}`)
	impact, err := e.Impact(t.Context(), e.app(), nil, raised)
	e.must(err)
	sized := slices.IndexFunc(impact.Affected, func(affected project.Affected) bool { return affected.After == nil })
	if len(impact.Affected) != 30 || sized != 24 {
		t.Errorf("%d audiences are named and %d counted, want 30 and 24", len(impact.Affected), sized)
	}
	if found := e.FindMembers(t.Context(), e.app(), nil, project.SetQuery{Text: "France", Limit: 100}); len(found) != 4 {
		t.Errorf("got %v, want the member of four tags", found)
	}
}
