package profiling_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
)

var march10 = time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)

type files = map[string]string

// testProject is a folder whose definitions are read afresh for each step, as a command reads them.
type testProject struct {
	*testing.T
	dir   string
	store *runs.Store
}

func newProject(t *testing.T, content files) *testProject {
	t.Helper()
	p := &testProject{T: t, dir: testenv.WriteFiles(t, content)}
	p.store = must(runs.OpenStore(t.Context(), filepath.Join(p.dir, "runs")))
	return p
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (p *testProject) write(name, content string) {
	p.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		p.Fatal(err)
	}
}

func (p *testProject) edit(name, old, new string) {
	p.Helper()
	text := string(must(os.ReadFile(filepath.Join(p.dir, name))))
	if !strings.Contains(text, old) {
		p.Fatalf("%s has no %q", name, old)
	}
	p.write(name, strings.Replace(text, old, new, 1))
}

func (p *testProject) definitions() *profiling.Definitions {
	return profiling.NewDefinitions(must(config.Load(p.dir)))
}

func (p *testProject) tryRun(options profiling.Options) (*runs.Run, error) {
	if options.Day.IsZero() {
		options.Day = march10
	}
	job, err := p.definitions().Plan(p.Context(), p.store, options)
	if err == nil {
		err = job.Compute(p.Context())
	}
	if err != nil {
		return nil, err
	}
	return p.store.Open(p.Context(), job.Manifest.ID)
}

func (p *testProject) runWith(options profiling.Options) *runs.Run {
	p.Helper()
	run, err := p.tryRun(options)
	if err != nil {
		p.Fatal(err)
	}
	return run
}

func (p *testProject) run() *runs.Run {
	p.Helper()
	return p.runWith(profiling.Options{Cores: 2})
}

func (p *testProject) runFails(parts ...string) {
	p.Helper()
	_, err := p.tryRun(profiling.Options{Cores: 2})
	p.wantError(err, parts...)
}

func (p *testProject) wantError(err error, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			p.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// members lists who matches, in order, each followed by its values of the tags.
func (p *testProject) members(run *runs.Run, expression string, tags ...string) []string {
	p.Helper()
	members, err := run.Evaluate(p.Context(), must(expr.Parse(expression)))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	var list []string
	for row := range must(members.Rows(p.Context(), tags...)).All {
		text := row.ID.String()
		for _, values := range row.Values {
			text += "=" + strings.Join(values, "+")
		}
		list = append(list, text)
	}
	return list
}

// want compares members with a list that spaces separate.
func (p *testProject) want(run *runs.Run, expression, want string, tags ...string) {
	p.Helper()
	if got := p.members(run, expression, tags...); !slices.Equal(got, strings.Fields(want)) {
		p.Errorf("%s has %q, want %s", expression, got, want)
	}
}

type notices struct {
	progress.Discard
	text strings.Builder
}

func (n *notices) Notice(format string, args ...any) { fmt.Fprintf(&n.text, format+"\n", args...) }

// check returns what `winnow check` would print as notices, and its error.
func (p *testProject) check() (string, error) {
	report, definitions := &notices{}, p.definitions()
	err := definitions.Project.Locate(definitions.Check(p.Context(), report))
	return report.text.String(), err
}

// newShop has five users. Eve has no order, and the newest order is of March 10.
func newShop(t *testing.T, definitions string) *testProject {
	t.Helper()
	t.Parallel()
	return newProject(t, files{
		"users.csv": "id,name,country\n1,Ann,France\n2,O'Brien,Ireland\n3,Cy,United Kingdom\n4,Di,France\n5,Eve,\n",
		"orders.csv": "user_id,day,item,amount\n1,2024-01-05,tea,10\n1,2024-03-10,cup,25\n2,2024-02-01,tea,5\n" +
			"3,2024-03-09,pot,80\n4,2023-12-24,cup,25\n,2024-03-01,tea,5\n",
		"templates/bought.sql":  "SELECT user_id AS xxid FROM orders",
		"templates/item.sql":    "SELECT user_id AS xxid, ${tag} AS tag FROM orders WHERE item IN (${items})",
		"templates/named.sql":   "SELECT id AS xxid FROM users WHERE name = ${name}",
		"templates/since.sql":   "SELECT user_id AS xxid FROM orders WHERE day BETWEEN ${start} AND ${stat_date}",
		"templates/country.sql": "SELECT id AS xxid, country AS p FROM users",
		"templates/basket.sql":  "SELECT user_id AS xxid, item AS p FROM orders WHERE amount >= ${least}",
		"winnow.yaml": `
sources:
  users: {path: users.csv}
  orders: {path: orders.csv, date: day}
entities:
  user: {universe: SELECT id AS xxid FROM users}
  product: {}
runs: {partitions: 2}
` + definitions,
	})
}
