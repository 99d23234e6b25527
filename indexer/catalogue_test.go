package indexer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

const (
	catalogueSchema = `syntax = "proto3";
message Item { int64 id = 1; string title = 2; string blurb = 3; int64 views = 4; bool hidden = 5; string note = 6; }`
	catalogueProject = `tables:
  item:
    proto: item.proto
    message: Item
    id: id
    families: {text: [title, blurb], stat: [views, hidden], unindexed: [note]}
    required: [text]
    range_rows: 2048
indexes:
  items: {table: item, where: "!hidden", fields: {title: {type: text}, views: {type: int}}}
`
)

// catalogue is a project with one table, which it holds, and one index.
type catalogue struct {
	testing.TB
	*project.Project
	table      *table.Table
	repository *indexer.Repository
	release    func() error
	random     *rand.Rand
}

// unstoredTitle makes merges look rows up instead of copying documents.
var unstoredTitle = []string{"{type: text}", "{type: text, stored: false}"}

// eachWayOfMerging runs a test with the edits for newCatalogue that lead to each.
func eachWayOfMerging(t *testing.T, test func(t *testing.T, edits []string)) {
	t.Run("copied", func(t *testing.T) { test(t, nil) })
	t.Run("looked up", func(t *testing.T) { test(t, unstoredTitle) })
}

// newCatalogue builds an index of the rows 0 to rows-1. Edits are pairs of old and new text for the project file.
func newCatalogue(t testing.TB, rows int, edits ...string) *catalogue {
	c := &catalogue{TB: t, random: rand.New(rand.NewPCG(1, 2))}
	dir := t.TempDir()
	c.must(os.WriteFile(filepath.Join(dir, "item.proto"), []byte(catalogueSchema), 0o600))
	c.must(os.WriteFile(filepath.Join(dir, "winnow.yaml"), []byte(strings.NewReplacer(edits...).Replace(catalogueProject)), 0o600))
	c.open(dir)
	var writes []string
	for id := range rows {
		writes = append(writes, fmt.Sprintf(`{"id": %d, "title": %q, "views": %[1]d}`, id, c.title()))
	}
	c.put(writes...)
	c.build()
	return c
}

func (c *catalogue) open(dir string) {
	var err error
	c.Project, err = project.Open(dir, progress.Discard{})
	c.must(err)
	c.table, c.release, err = c.Tables.Hold(c.Context(), "item")
	c.must(err)
	c.Cleanup(func() { c.must(c.release()) })
	c.repository, err = c.Indexes.Repository(c.Context(), "items", "")
	c.must(err)
}

func (c *catalogue) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *catalogue) equal(what string, got, want any) {
	c.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.Fatalf("%s, -wanted +got:\n%.3000s", what, diff)
	}
}

// title has a few words, of which w0 is the most frequent.
func (c *catalogue) title() string {
	words := make([]string, 1+c.random.IntN(8))
	for i := range words {
		words[i] = fmt.Sprint("w", c.random.IntN(1+c.random.IntN(40)))
	}
	return strings.Join(words, " ")
}

func (c *catalogue) write(writes ...project.RowWrite) {
	c.Helper()
	_, err := c.Tables.WriteRows(c.Context(), "item", writes)
	c.must(err)
}

func (c *catalogue) put(rows ...string) {
	c.Helper()
	var writes []project.RowWrite
	for _, row := range rows {
		writes = append(writes, project.RowWrite{Put: json.RawMessage(row)})
	}
	c.write(writes...)
}

func (c *catalogue) delete(id int) {
	c.write(project.RowWrite{ID: project.RowID(fmt.Sprint(id)), Delete: true})
}

// churn makes writes of every kind to ids below a bound.
func (c *catalogue) churn(count, below int) {
	writes := make([]project.RowWrite, count)
	for i := range writes {
		w := &writes[i]
		w.ID = project.RowID(fmt.Sprint(c.random.IntN(below)))
		switch kind := c.random.IntN(10); {
		case kind == 0:
			w.Delete = true
		case kind == 1:
			w.Put = fmt.Appendf(nil, `{"hidden": %t}`, c.random.IntN(2) == 0)
		case kind < 5:
			w.Put = fmt.Appendf(nil, `{"views": %d}`, c.random.IntN(1000))
		default:
			w.Put = fmt.Appendf(nil, `{"title": %q}`, c.title())
		}
	}
	c.write(writes...)
}

func (c *catalogue) build() *project.Built {
	c.Helper()
	built, err := c.Indexes.Build(c.Context(), "items", project.BuildOptions{})
	c.must(err)
	return built
}

func (c *catalogue) update() project.IndexUpdate {
	c.Helper()
	updated, err := c.Indexes.Update(c.Context(), "items", "")
	c.must(err)
	return updated
}

func (c *catalogue) packageAt(from string) *index.Package {
	c.Helper()
	p, err := c.Indexes.Open(c.Context(), "items", from)
	c.must(err)
	c.Cleanup(func() { c.must(p.Close()) })
	return p
}

func (c *catalogue) freshBuild() *index.Package {
	c.Helper()
	out := c.TempDir()
	_, err := c.Indexes.Build(c.Context(), "items", project.BuildOptions{Out: out})
	c.must(err)
	return c.packageAt(out)
}

func (c *catalogue) answer(p *index.Package, request index.Request) *index.Result {
	c.Helper()
	result, err := p.Search(c.Context(), request)
	c.must(err)
	return result
}

func (c *catalogue) hits(query string) string {
	c.Helper()
	var ids []string
	for _, hit := range c.answer(c.packageAt(""), index.Request{Query: query, Sort: []string{"views"}, Limit: 100}).Hits {
		ids = append(ids, hit.ID)
	}
	return strings.Join(ids, " ")
}

func (c *catalogue) documents(p *index.Package) map[string]string {
	documents := map[string]string{}
	c.must(indexer.Dump(c.Context(), p, func(d index.JSONDocument) error {
		if _, twice := documents[d.ID]; twice {
			return fmt.Errorf("document %s is live twice", d.ID)
		}
		documents[d.ID] = string(d.Fields)
		return nil
	}))
	return documents
}

var catalogueRequests = []index.Request{
	{Query: "w0", CountAll: true}, {Query: "w30"}, {Query: "w1 w7"}, {Query: `"w0 w1"`}, {Query: "w2 -w0 views:>100"},
	{Query: "w3 w20 zebra", Match: index.MatchAny, Highlight: true},
	{Query: "w4", Sort: []string{"-views"}, Facets: []index.Facet{{Field: "views"}}},
}

// checkAgainstFreshBuild compares documents, hits and scores, the last to the bit.
func (c *catalogue) checkAgainstFreshBuild() {
	c.Helper()
	current, fresh := c.packageAt(""), c.freshBuild()
	c.must(current.Verify())
	c.equal("documents", c.documents(current), c.documents(fresh))
	for _, request := range catalogueRequests {
		c.equal(request.Query, c.answer(current, request), c.answer(fresh, request))
	}
}

func (c *catalogue) files(dir string) int {
	listed, err := c.repository.Folder().List(c.Context(), dir)
	c.must(err)
	return len(listed)
}

// keptChanges trims the change log as far as its holds allow, and returns its length.
func (c *catalogue) keptChanges() int {
	c.must(c.table.Trim(c.Context(), 0))
	first, end, err := c.table.LogBounds(c.Context())
	c.must(err)
	return int(end.Since(first))
}

func (c *catalogue) eventually(what string, holds func() bool) {
	c.Helper()
	for attempt := 0; !holds(); attempt++ {
		if attempt == 3000 {
			c.Fatal("it never came to pass that ", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// watchedFolder calls around in place of each change to a folder.
type watchedFolder struct {
	blob.Folder
	around func(name string, change func() error) error
}

func (c *catalogue) watched(around func(name string, change func() error) error) *indexer.Repository {
	return c.repository.Through(watchedFolder{c.repository.Folder(), around})
}

func (f watchedFolder) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	return f.around(name, func() error { return f.Folder.Write(ctx, name, fill) })
}

func (f watchedFolder) Update(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	return f.around(name, func() error { return f.Folder.Update(ctx, name, change) })
}
