package indexer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/table"
)

func TestBuildReplaysTheChangesSinceItsSnapshot(t *testing.T) {
	c := newCatalogue(t, 300)
	snapshot, err := c.Tables.Export(t.Context(), "item", t.TempDir())
	c.must(err)
	c.churn(200, 350)
	c.update()
	c.churn(50, 350) // These reach no delta of the old base.
	c.keptChanges()
	_, err = c.Indexes.Build(t.Context(), "items", project.BuildOptions{Snapshot: snapshot.URL})
	c.must(err)
	c.checkAgainstFreshBuild()
}

func TestRollbackKeepsATakedownThatIsPublishedAtTheLastMoment(t *testing.T) {
	c := newCatalogue(t, 4)
	first := c.packageAt("").Manifest.Id
	c.delete(1)
	c.build()
	c.keptChanges()
	manifest, err := c.watched(func(name string, change func() error) error {
		if name == catalog.FileName {
			c.delete(2)
			c.update()
		}
		return change()
	}).Rollback(t.Context(), c.table, "", false)
	c.must(err)
	c.equal("version", manifest.Id, first)
	c.equal("documents", c.hits(""), "0 3")
}

func TestLogIsKeptForOlderVersionsUntilTheyArePruned(t *testing.T) {
	c := newCatalogue(t, 4)
	c.delete(0)
	c.build()
	c.delete(1)
	c.update()
	c.equal("with two versions", c.keptChanges(), 2)
	_, err := c.Indexes.Prune(t.Context(), "items", "", 1)
	c.must(err)
	c.equal("with one", c.keptChanges(), 0)
}

func TestRefusedBuildDoesNotKeepTheLog(t *testing.T) {
	c := newCatalogue(t, 4)
	c.delete(0)
	c.delete(1)
	c.delete(2)
	if _, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{}); err == nil || !strings.Contains(err.Error(), "--allow-shrink") {
		t.Fatal(err)
	}
	c.put(`{"id": 5, "title": "zebra"}`)
	c.update()
	c.equal("kept changes", c.keptChanges(), 0)
}

func TestMovedProjectDoesNotKeepTheLog(t *testing.T) {
	c := newCatalogue(t, 4)
	moved := filepath.Join(t.TempDir(), "moved")
	c.must(c.release())
	c.must(os.Rename(c.Config.Dir, moved))
	c.open(moved)
	c.delete(0)
	c.update()
	c.equal("kept changes", c.keptChanges(), 0)
}

func TestUpdateRefusesALogThatWasTrimmedPastThePackage(t *testing.T) {
	c := newCatalogue(t, 4)
	c.delete(0)
	c.must(c.table.Release(t.Context(), c.onlyHold()))
	c.keptChanges()
	if _, err := c.Indexes.Update(t.Context(), "items", ""); err == nil || !strings.Contains(err.Error(), "winnow index build") {
		t.Fatal(err)
	}
	c.build()
	c.equal("documents", c.hits(""), "1 2 3")
}

func (c *catalogue) onlyHold() string {
	holds, err := c.Tables.Holds(c.Context(), "item", nil)
	if err != nil || len(holds) != 1 || strings.HasPrefix(holds[0].Name, table.SnapshotHoldPrefix) {
		c.Fatal(holds, err)
	}
	return holds[0].Name
}
