package indexer_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema/catalog"
)

const month = 31 * 24 * time.Hour

// keptAfter is keptChanges as the project trims the log, once some time has passed.
func (c *catalogue) keptAfter(wait time.Duration) int {
	c.must(c.Tables.TrimLog(c.Context(), c.table, 0, time.Now().Add(wait)))
	return c.keptChanges()
}

func TestDailyBuildsLevelOff(t *testing.T) {
	c := newCatalogue(t, 4)
	for day := 1; day <= 8; day++ {
		c.put(fmt.Sprintf(`{"id": 1, "title": "day %d"}`, day))
		c.update()
		c.put(fmt.Sprintf(`{"id": 2, "views": %d}`, 200+day))
		c.build()
		if day >= 3 {
			// Each version has a shard, its result and a manifest. The two older ones have a delta, and lack 1 and 3 changes.
			c.equal("files and changes", []int{c.files("shards"), c.files("manifests"), c.files("deltas"), c.keptChanges()}, []int{6, 3, 2, 3})
		}
	}
	for range 2 {
		_, err := c.Indexes.RollBack(t.Context(), "items", "", "", false)
		c.must(err)
	}
	c.checkAgainstFreshBuild()
}

func TestBuildsThatFailEveryDayLevelOff(t *testing.T) {
	c := newCatalogue(t, 4)
	for id := range 3 {
		c.delete(id)
	}
	for day := range 4 {
		c.put(fmt.Sprintf(`{"id": 3, "views": %d}`, 100+day))
		if _, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{}); err == nil || !strings.Contains(err.Error(), "--allow-shrink") {
			t.Fatal(err)
		}
		c.equal("the published shard and the refused one, with their results", c.files("shards"), 4)
		c.onlyHold()
	}
	built, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{AllowShrink: true})
	c.must(err)
	c.equal("reused", built.ReusedShards, int64(1))
}

func TestVersionsOfTheFirstReleaseGoOnlyByPrune(t *testing.T) {
	c := newCatalogue(t, 4, `where: "!hidden"`, "keep: 1")
	c.must(publish.Update(t.Context(), c.repository.Folder(), func(versions *catalog.Catalog) error {
		versions.Versions[0].Expires = false
		return nil
	}))
	for id := range 2 {
		c.delete(id)
		c.build()
	}
	c.equal("kept changes", c.keptAfter(month), 2)
	holds, err := c.Tables.Holds(t.Context(), "item", nil)
	c.must(err)
	var advice string
	for _, hold := range holds {
		advice += hold.Advice
	}
	if len(holds) != 2 || strings.Count(advice, "`winnow index prune items --keep 1`") != 1 {
		t.Fatalf("got %+v", holds)
	}
	_, err = c.Indexes.Prune(t.Context(), "items", "", 1)
	c.must(err)
	c.equal("after a prune", c.keptChanges(), 0)
}

func TestADeletedPackageFolderDoesNotKeepTheLog(t *testing.T) {
	c := newCatalogue(t, 4)
	out := t.TempDir()
	_, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{Out: out})
	c.must(err)
	c.delete(0)
	c.update()
	c.equal("while it is there", c.keptAfter(0), 1)
	c.must(os.RemoveAll(out))
	c.equal("afterwards", c.keptAfter(0), 0)
}

func TestReadersThatWentAwayLoseTheLogAndNoDeletion(t *testing.T) {
	c := newCatalogue(t, 6)
	m := c.newMirror("default")
	m.feed(nil)
	snapshot, err := c.Tables.Export(t.Context(), "item", t.TempDir())
	c.must(err)
	_, end, err := c.table.LogBounds(t.Context())
	c.must(err)
	c.must(c.table.Hold(t.Context(), "publish/removed/changes", end))
	c.build()
	c.delete(0)
	c.put(`{"id": 1, "hidden": true}`)
	c.update()
	c.equal("within the month", c.keptAfter(29*24*time.Hour), 2)
	c.equal("after it", c.keptAfter(month), 0)

	c.delete(2)
	m.feed(nil)
	c.equal("the mirror's documents", len(m.held), 3)
	if _, err := c.Indexes.RollBack(t.Context(), "items", "", "", false); err == nil || !strings.Contains(err.Error(), "--allow-stale") {
		t.Errorf("a rollback gave %v", err)
	}
	if _, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{Snapshot: snapshot.URL}); err == nil || !strings.Contains(err.Error(), "--allow-stale") {
		t.Errorf("a build of the export gave %v", err)
	}
	c.equal("documents", c.hits(""), "3 4 5")
}
