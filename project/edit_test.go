package project_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/project/internal/edit"
	"github.com/winnow-project/winnow/schema/config"
)

const editedProject = `# A shop.
timezone: UTC
sources:
  orders: {path: orders.csv, date: at, columns: {id: text}}
entities:
  user: {universe: SELECT id AS xxid FROM orders}
tags:
  # Where they live.
  country: {template: country, group: true}
  big: {template: spend, params: {minimum: 10}} # in pounds
  quit: {funnel: again, dropped_after: first}
audiences:
  french: country[France] & big
  mailed: big
funnels:
  again:
    window: 7d
    by: country
    steps:
      - {name: first, template: events}
      - {name: second, template: events}
deliveries:
  mailer: {audience: mailed, folder: outbox}
`

// editor is a project on disk with a workbench, as the console has them.
type editor struct {
	*project.Workbench
	t   *testing.T
	dir string
}

func newEditor(t *testing.T, yaml string) editor {
	e := editor{project.NewWorkbench(), t, testenv.WriteFiles(t, map[string]string{
		config.FileName:         yaml,
		"orders.csv":            "id,country,amount,at\n007,France,20,2024-03-01 10:00:00\n7,France,5,2024-03-02 10:00:00\n8,Spain,30,2024-03-02 10:00:00\n8,Spain,1,2024-03-03 10:00:00\n,Spain,50,2024-03-03 10:00:00\n",
		"templates/country.sql": "SELECT id AS xxid, country AS p FROM orders",
		"templates/spend.sql":   "SELECT id AS xxid FROM orders WHERE amount >= ${minimum}",
		"templates/events.sql":  `SELECT id AS xxid, "at" AS "time" FROM orders`,
	})}
	t.Cleanup(func() { e.must(e.Close()) })
	return e
}

func (e editor) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e editor) app() *project.Project {
	p, err := project.Open(e.dir, progress.Discard{})
	e.must(err)
	return p
}

func (e editor) revision(kind, name string) string {
	if kind == project.KindTemplate {
		if stored, err := e.app().Catalog.TemplateText(name); err == nil {
			return stored.Revision
		}
	} else if stored, err := e.Entry(e.app(), kind, name); err == nil {
		return stored.Revision
	}
	return ""
}

// saveOver takes a template's text or an entry's JSON, and "null" to delete either.
func (e editor) saveOver(revision, kind, name, content string) error {
	_, err := e.Save(e.t.Context(), e.app(), e.edit(revision, kind, name, content))
	return err
}

func (e editor) edit(revision, kind, name, content string) project.Edit {
	change := project.Edit{Reference: project.Reference{Kind: kind, Name: name}, Revision: revision}
	if kind != project.KindTemplate {
		e.must(json.Unmarshal([]byte(content), &change.Value))
	} else if content != "null" {
		change.Text = &content
	}
	return change
}

func (e editor) save(kind, name, content string) error {
	return e.saveOver(e.revision(kind, name), kind, name, content)
}

// files returns the names and contents of all but the state folder.
func (e editor) files() string {
	var all strings.Builder
	e.must(filepath.WalkDir(e.dir, func(path string, entry fs.DirEntry, err error) error {
		if entry.Name() == ".winnow" {
			return fs.SkipDir
		}
		content, _ := os.ReadFile(path) // A folder has none.
		fmt.Fprintf(&all, "%s\n%s\n", path, content)
		return err
	}))
	return all.String()
}

func TestSavesKeepCommentsAndCanBeUndone(t *testing.T) {
	e := newEditor(t, editedProject)
	before := e.files()
	e.must(e.save("tags", "big", `{"template": "spend", "params": {"minimum": "25"}}`))
	if want := strings.Replace(before, "minimum: 10", "minimum: 25", 1); e.files() != want {
		t.Fatalf("more than the value changed:\n%s", e.files())
	}
	added := [][3]string{
		{"templates", "everyone", "SELECT id AS xxid FROM orders"},
		{"tags", "all", `{"template": "everyone"}`},
		{"audiences", "rest", `"all - french"`},
	}
	for _, step := range added {
		e.must(e.save(step[0], step[1], step[2]))
	}
	e.must(e.app().Check(t.Context()))
	for i := range added {
		step := added[len(added)-1-i]
		e.must(e.save(step[0], step[1], "null"))
	}
	e.must(e.save("tags", "big", `{"template": "spend", "params": {"minimum": "10"}}`))
	if e.files() != before {
		t.Errorf("undoing every save leaves:\n%s", e.files())
	}
}

func TestRefusedSavesChangeNothing(t *testing.T) {
	e := newEditor(t, editedProject)
	before := e.files()
	for _, c := range [][4]string{
		{"templates", "spend", "null", "in use by tags.big"},
		{"templates", "events", "null", "in use by funnels.again:"},
		{"tags", "country", "null", "in use by audiences.french, funnels.again"},
		{"audiences", "mailed", "null", "in use by deliveries.mailer"},
		{"funnels", "again", "null", "in use by tags.quit"},

		{"templates", "new", "SELECT id AS xxid\nFROM orders WHERE amont > 1", "new.sql:2"},
		{"templates", "new", "DROP TABLE orders", "SELECT"},
		{"templates", "../new", "SELECT 'a' AS xxid", "without slashes"},
		{"templates", "<b>", "SELECT 'a' AS xxid", "<b>"},
		{"templates", "spend", "SELECT id AS xxid FROM orders WHERE amount > ${least}", "least"},
		{"templates", "events", "SELECT id AS xxid FROM orders", "time"},

		{"tags", "new", `{"template": "spnd"}`, "spend"},
		{"tags", "new", `{"template": "spend"}`, "minimum"},
		{"tags", "new", `{"template": "country", "colour": "red"}`, "colour"},
		{"tags", "french", `{"template": "country"}`, "french"},
		{"tags", "country", `{"template": "country"}`, "group"},
		{"audiences", "new", `"big & small"`, "small"},
		{"audiences", "new", `"country[Frnce]"`, "France"},
		{"audiences", "mailed", `"big & mailed"`, "mailed"},
		{"funnels", "again", `{"window": "7d", "steps": [{"template": "events"}, {"template": "events"}]}`, "first"},
		{"retention", "new", `{"period": "day", "start": {"template": "events"}, "return": {"template": "country"}}`, "time"},
		{"schedule", "audiences", `"25:00"`, "HH:MM"},

		{"deliveries", "new", `{"audience": "big", "folder": "elsewhere"}`, "section"},
		{"sources", "new", `{"path": "orders.csv"}`, "section"},
	} {
		if err := e.save(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("saving %q: got %v, want an error about %q", c[:3], err, c[3])
		}
		if e.files() != before {
			t.Fatalf("saving %q changed the files:\n%s", c[:3], e.files())
		}
	}
}

func TestOfRacingSavesOneWinsAndOtherEntriesAreKept(t *testing.T) {
	e := newEditor(t, editedProject)
	for _, c := range [][3]string{{"audiences", "mailed", `"big | big%s"`}, {"templates", "country", "SELECT id AS xxid, country AS p FROM orders --%s"}} {
		revision, results := e.revision(c[0], c[1]), make([]error, 4)
		var racing sync.WaitGroup
		for i := range results {
			racing.Go(func() { results[i] = e.saveOver(revision, c[0], c[1], fmt.Sprintf(c[2], strings.Repeat(" | big", i))) })
			racing.Go(func() {
				if err := e.saveOver("", "audiences", fmt.Sprint(c[0], i), `"big"`); err != nil {
					t.Error(err)
				}
			})
		}
		racing.Wait()
		conflicts := 0
		for _, err := range results {
			if errors.Is(err, edit.ErrConflict) {
				conflicts++
			} else {
				e.must(err)
			}
		}
		if conflicts != len(results)-1 {
			t.Errorf("%s: %v", c[0], results)
		}
	}
	if audiences := e.app().Config.Audiences; len(audiences) != 2+8 {
		t.Errorf("a save was lost: %v", audiences)
	}
}

func TestAMistakeElsewhereStopsNobodyFromSaving(t *testing.T) {
	e := newEditor(t, strings.Replace(editedProject, "mailed: big", "mailed: gone", 1))
	e.must(e.save("audiences", "new", `"!big"`))
}

func TestPreviewCountsIDsAsText(t *testing.T) {
	e := newEditor(t, editedProject)
	request := project.PreviewRequest{Name: "x", Text: "SELECT id AS xxid FROM orders WHERE amount > ${n}", Params: map[string]config.Param{"n": {Text: "0"}}}
	preview, err := e.Preview(t.Context(), e.app(), request)
	e.must(err)
	if got := fmt.Sprintln(preview.Day, preview.Total, preview.IDs, preview.Dropped); got != "2024-03-03 5 3 1\n" {
		t.Errorf("day, rows, ids and rows with no id are %s", got)
	}
	request.Text, request.Params = "SELECT content AS xxid FROM read_text('"+filepath.Join(e.dir, config.FileName)+"')", nil
	if _, err := e.Preview(t.Context(), e.app(), request); err == nil {
		t.Error("a preview read a file that is no source")
	}
}

func TestPreviewShowsFewRowsAndCountsAll(t *testing.T) {
	e := newEditor(t, editedProject)
	preview, err := e.Preview(t.Context(), e.app(), project.PreviewRequest{Name: "x", Text: "SELECT range AS xxid, repeat('猫', 301) AS p FROM range(101)"})
	e.must(err)
	shown, err := json.Marshal(preview.Rows)
	e.must(err)
	if characters := strings.Count(string(shown), "猫"); preview.Total != 101 || len(preview.Rows) != 100 || characters != 100*300 {
		t.Errorf("%d of %d rows are shown, with %d characters", len(preview.Rows), preview.Total, characters)
	}
}

func TestPreviewEndsAtItsTimeLimit(t *testing.T) {
	e := newEditor(t, editedProject+"console: {preview_timeout: 200ms}\n")
	endless := "SELECT a.range AS xxid FROM range(100000000) a, range(100000000) b WHERE hash(a.range, b.range) = 1"
	if _, err := e.Preview(t.Context(), e.app(), project.PreviewRequest{Name: "x", Text: endless, Day: "2024-03-03"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestDraftsFollowEditsAndPublishNothing(t *testing.T) {
	e := newEditor(t, editedProject)
	expectSize := func(want uint64) {
		t.Helper()
		a := e.app()
		e.must(e.Try(t.Context(), a, nil, []string{"french"}, func(run *project.AudienceRun, draft bool) error {
			if got := run.Sets["french"].Count; got != want || !draft {
				t.Errorf("got %d, want %d; draft is %t", got, want, draft)
			}
			return nil
		}))
	}
	expectSize(1)
	e.must(e.save("tags", "big", `{"template": "spend", "params": {"minimum": "1"}}`))
	expectSize(2)
	if versions, err := e.app().Audiences.Versions(t.Context()); len(versions) > 0 || err != nil {
		t.Errorf("published %v: %v", versions, err)
	}
}

func TestATemplateInAnotherEncodingIsNotOfferedForEditing(t *testing.T) {
	e := newEditor(t, editedProject)
	e.must(os.WriteFile(filepath.Join(e.dir, "templates/spain.sql"), []byte("SELECT id AS xxid FROM orders WHERE country = 'Espa\xf1a'"), 0o600))
	if stored, err := e.app().Catalog.TemplateText("spain"); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v and the error %v", stored, err)
	}
}

func TestReopeningFollowsTheFileAndNotARefusedSave(t *testing.T) {
	e := newEditor(t, editedProject)
	a := e.app()
	expect := func(want string) {
		t.Helper()
		next, err := a.Reopen()
		e.must(err)
		entry, err := e.Entry(a.Current(), "audiences", "mailed")
		e.must(err)
		var written string
		e.must(entry.Value.Decode(&written))
		if got := next.Config.Audiences["mailed"]; got != want || written != want {
			t.Errorf("the project has %q and the entry %q, want %q", got, written, want)
		}
	}
	for _, c := range []struct{ saved, want string }{{"french", "french"}, {"unknown", "french"}} {
		change := e.edit(e.revision("audiences", "mailed"), "audiences", "mailed", `"`+c.saved+`"`)
		if _, err := e.Save(t.Context(), a, change); (err == nil) != (c.saved == c.want) {
			t.Fatalf("saving %s: %v", c.saved, err)
		}
		expect(c.want)
	}
	byHand := strings.Replace(editedProject, "mailed: big", "mailed: quit", 1)
	e.must(os.WriteFile(filepath.Join(e.dir, config.FileName), []byte(byHand), 0o644))
	expect("quit")
}
