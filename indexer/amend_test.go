package indexer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index"
)

// everyNumber gives the index each kind of number field, and a keyword and a vector that change with the counter now and then.
var everyNumber = []string{"views: {type: int}", `views: {type: int}, twice: {type: int, from: "[views, -views]"},
    some: {type: int, from: "views < 0 ? [] : [views * 10]"}, share: {type: float, from: "double(views) / -7.0"},
    even: {type: bool, from: "views % 2 == 0"}, seen: {type: time, from: views, stored: false},
    size: {type: keyword, from: "views > 900000 ? 'large' : 'small'"}, place: {type: vector, from: "[views == 77777 ? 1.0 : 2.0, 0.3]"}`}

// count gives the first rows new counters.
func (c *catalogue) count(rows int, views func(id int) int) {
	var writes []string
	for id := range rows {
		writes = append(writes, fmt.Sprintf(`{"id": %d, "views": %d}`, id, views(id)))
	}
	c.put(writes...)
}

func TestChangedNumbersWriteNoShard(t *testing.T) {
	c := newCatalogue(t, 3000, everyNumber...)
	// The values fit their columns, or else lie above them, below them or between their steps.
	for _, views := range []func(int) int{
		func(id int) int { return 2999 - id }, func(id int) int { return 800_000 + 10*id }, func(id int) int { return id % 3 },
		func(int) int { return 4 }, func(int) int { return c.random.IntN(5000) },
	} {
		for _, rows := range []int{70, 3000} {
			c.count(rows, views)
			if updated := c.update(); updated.Deltas != 0 || updated.Removed != 0 || updated.Indexed != int64(updated.Changes) {
				t.Fatalf("%+v", updated)
			}
			c.checkAgainstFreshBuild()
		}
	}
	current := c.packageAt("")
	if first := current.Manifest.Shards[0]; first.Columns == nil || len(first.Amendments) > 0 {
		t.Errorf("the amendments of every row are still in the manifest: %.200v", first)
	}
	c.equal("files of columns", c.files("deltas"), len(current.Manifest.Shards))
}

func TestOtherChangesThanNumbersReplaceTheDocument(t *testing.T) {
	c := newCatalogue(t, 10, everyNumber...)
	c.put(`{"id": 1, "views": -1}`, `{"id": 2, "views": 900001}`, `{"id": 3, "views": 77777}`, `{"id": 4, "title": "zebra"}`,
		`{"id": 5, "views": 50}`, `{"id": 6, "blurb": "in no field"}`)
	c.equal("indexed", c.update().Indexed, int64(6))
	c.equal("replaced", c.packageAt("").Deleted(0).ToArray(), []uint32{1, 2, 3, 4})
	c.checkAgainstFreshBuild()
}

func TestOpenPackageKeepsItsNumbers(t *testing.T) {
	c := newCatalogue(t, 400)
	opened := []*index.Package{c.packageAt("")}
	for _, rows := range []int{5, 400, 6} {
		c.count(rows, func(id int) int { return 1000*rows - id })
		c.update()
		next, err := opened[len(opened)-1].Reopen()
		c.must(err)
		c.Cleanup(func() { c.must(next.Close()) })
		opened = append(opened, next)
	}
	for i, want := range []string{"399", "0", "0", "6"} {
		c.equal("most viewed", c.answer(opened[i], index.Request{Sort: []string{"-views"}}).Hits[0].ID, want)
	}
}

func TestDamagedColumnsAreReported(t *testing.T) {
	c := newCatalogue(t, 400)
	c.count(400, func(id int) int { return id + 1 })
	c.update()
	name := c.packageAt("").Manifest.Shards[0].Columns.Name
	path := filepath.Join(c.repository.URL(), name)
	data, err := os.ReadFile(path)
	c.must(err)
	data[10]++
	c.must(os.WriteFile(path, data, 0o600))
	_, searchErr := c.packageAt("").Search(t.Context(), index.Request{Query: "views:>5"})
	for _, err := range []error{searchErr, c.packageAt("").Verify()} {
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, and wanted an error about %s", err, name)
		}
	}
}

func TestValuesThatKeepFallingOrRisingSeldomRewriteAColumn(t *testing.T) {
	c := newCatalogue(t, 17_000, "range_rows: 2048", "range_rows: 131072")
	for _, step := range []int{-3000, 30_000} {
		files := map[string]bool{}
		for round := 1; round <= 20; round++ {
			c.count(1, func(int) int { return step * round })
			c.update()
			files[c.packageAt("").Manifest.Shards[0].Columns.GetName()] = true
		}
		if files[""] || len(files) > 5 {
			t.Errorf("steps of %d led to the files %v", step, files)
		}
		c.checkAgainstFreshBuild()
	}
}
