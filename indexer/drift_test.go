package indexer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// whileClosed changes the project's files between two commands.
func (c *catalogue) whileClosed(change func(dir string) error) {
	c.Helper()
	c.must(c.release())
	c.must(change(c.Config.Dir))
	c.open(c.Config.Dir)
}

func (c *catalogue) backUpTable() (restore func()) {
	backup, state := filepath.Join(c.TempDir(), "item"), c.Config.StatePath("tables", "item")
	c.whileClosed(func(string) error { return os.CopyFS(backup, os.DirFS(state)) })
	return func() {
		c.whileClosed(func(string) error {
			c.must(os.RemoveAll(state))
			return os.Rename(backup, state)
		})
	}
}

// rewrite edits the schema and the project file by pairs of old and new text.
func (c *catalogue) rewrite(edits ...string) {
	c.whileClosed(func(dir string) error {
		c.must(os.WriteFile(filepath.Join(dir, "item.proto"), []byte(strings.NewReplacer(edits...).Replace(catalogueSchema)), 0o600))
		return os.WriteFile(filepath.Join(dir, "winnow.yaml"), []byte(strings.NewReplacer(edits...).Replace(catalogueProject)), 0o600)
	})
}

func (c *catalogue) refused(err error, want string) {
	c.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		c.Fatalf("got %v, want an error with %q", err, want)
	}
}

func TestRestoredTableDoesNotPassItsChangesOffAsTheLostOnes(t *testing.T) {
	c := newCatalogue(t, 6)
	restore := c.backUpTable()
	c.put(`{"id": 9, "title": "lost"}`)
	c.update()
	restore()
	c.delete(1) // It takes the lost change's position.
	_, err := c.Indexes.Update(t.Context(), "items", "")
	c.refused(err, "winnow index build")

	c.build()
	_, err = c.Indexes.RollBack(t.Context(), "items", "", "", false)
	c.refused(err, "--allow-stale")
	c.delete(2)
	c.update()
	c.equal("documents", c.hits(""), "0 3 4 5")
}

func TestRestoredTableCanBeBuiltAtOnce(t *testing.T) {
	c := newCatalogue(t, 4)
	restore := c.backUpTable()
	c.put(`{"id": 9, "title": "lost"}`)
	c.update()
	restore()
	c.build()
	c.equal("documents", c.hits(""), "0 1 2 3")
}

func TestRestoredTableThatLostNothingPublishedGoesOn(t *testing.T) {
	c := newCatalogue(t, 4)
	c.delete(0)
	c.update()
	restore := c.backUpTable()
	c.delete(1)
	restore()
	c.delete(2)
	c.update()
	c.equal("documents", c.hits(""), "1 3")
}

func TestDeltaDoesNotCutAWidenedField(t *testing.T) {
	c := newCatalogue(t, 0)
	c.whileClosed(func(dir string) error { return os.RemoveAll(filepath.Join(dir, ".winnow")) })
	c.rewrite("int64 views", "int32 views", "string note", "int32 note")
	c.put(`{"id": 1, "title": "a"}`)
	c.build()
	c.rewrite("int64 views", "int32 views", "string note", "int64 note") // which the index does not use
	c.put(`{"id": 1, "views": 7}`)
	c.update()

	c.rewrite("string note", "int64 note")
	c.put(`{"id": 1, "views": 5000000000}`)
	_, err := c.Indexes.Update(t.Context(), "items", "")
	c.refused(err, "views was int32, which is now int64")
	c.build()
	c.equal("documents", c.hits("views:5000000000"), "1")
}

func TestDeltaStillReadsAFamilyThatTheTableDropped(t *testing.T) {
	c := newCatalogue(t, 3)
	c.put(`{"id": 1, "hidden": true}`)
	c.update()
	c.rewrite("int64 views = 4; bool hidden = 5;", "", "stat: [views, hidden],", "")
	c.put(`{"id": 1, "title": "still hidden"}`)
	c.update()
	c.equal("documents", c.hits(""), "0 2")
}

func TestDeleteReachesAPackageOfOnlyDroppedFamilies(t *testing.T) {
	c := newCatalogue(t, 3)
	c.rewrite("string title = 2; string blurb = 3; int64 views = 4; bool hidden = 5;", "",
		"text: [title, blurb], stat: [views, hidden],", "", "required: [text]", "")
	c.delete(1)
	c.update()
	c.equal("documents", c.hits(""), "0 2")
}
