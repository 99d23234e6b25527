package indexer_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema/catalog"
)

// skewedFolder is a store whose clock differs from this machine's.
type skewedFolder struct {
	blob.Folder
	skew time.Duration
}

func (f skewedFolder) Stat(ctx context.Context, name string) (blob.File, error) {
	file, err := f.Folder.Stat(ctx, name)
	file.Modified = file.Modified.Add(f.skew)
	return file, err
}

func (f skewedFolder) List(ctx context.Context, dir string) ([]blob.File, error) {
	files, err := f.Folder.List(ctx, dir)
	for i := range files {
		files[i].Modified = files[i].Modified.Add(f.skew)
	}
	return files, err
}

// afterShards is a reporter that acts when a build has written its shards and has yet to publish them.
type afterShards struct {
	progress.Discard
	act func()
}

func (r afterShards) Start(name string, total int64, unit progress.Unit) progress.Task {
	if name == "Building" {
		return r
	}
	return r.Discard.Start(name, total, unit)
}

func (afterShards) Add(int64) {}

func (r afterShards) Done() { r.act() }

func (c *catalogue) buildAround(act func()) error {
	_, err := project.New(c.Config, afterShards{act: act}).Indexes.Build(c.Context(), "items", project.BuildOptions{})
	return err
}

func (c *catalogue) pruneWithSkew(skew time.Duration) {
	elsewhere := c.repository.Through(skewedFolder{c.repository.Folder(), skew})
	_, err := elsewhere.Prune(c.Context(), nil, 1)
	c.must(err)
}

// stallWriters makes it as though no writer had renewed its lease for an hour.
func (c *catalogue) stallWriters() {
	leases, err := filepath.Glob(filepath.Join(c.repository.URL(), "leases", "writers", "*"))
	if err != nil || len(leases) == 0 {
		c.Fatal("no lease: ", err)
	}
	for _, lease := range leases {
		c.must(os.Chtimes(lease, time.Time{}, time.Now().Add(-time.Hour)))
	}
}

func TestPruneSparesABuildWhateverTheStoresClockSays(t *testing.T) {
	c := newCatalogue(t, 4)
	for id, skew := range []time.Duration{-180 * time.Second, time.Hour} {
		c.delete(id)
		c.must(c.buildAround(func() { c.pruneWithSkew(skew) }))
		c.must(c.packageAt("").Verify())
	}
	c.equal("documents", c.hits(""), "2 3")
}

func TestABuildThatLostItsLeaseDoesNotPublish(t *testing.T) {
	c := newCatalogue(t, 4)
	c.delete(0)
	err := c.buildAround(func() {
		c.stallWriters()
		c.pruneWithSkew(2 * time.Hour)
	})
	if err == nil || !strings.Contains(err.Error(), "lost its lease") {
		t.Fatal(err)
	}
	c.equal("documents", c.hits(""), "0 1 2 3")
	c.build()
	c.equal("after another build", c.hits(""), "1 2 3")
}

func TestADeltaThatLostItsLeaseDoesNotPublish(t *testing.T) {
	c := newCatalogue(t, 2)
	c.put(`{"id": 7, "title": "zebra", "views": 7}`)
	stalled := false
	_, err := c.watched(func(name string, change func() error) error {
		if name == catalog.FileName && !stalled {
			stalled = true
			c.stallWriters()
			c.pruneWithSkew(0)
		}
		return change()
	}).Update(t.Context(), c.table)
	if err == nil || !strings.Contains(err.Error(), "lost its lease") {
		t.Fatal(err)
	}
	c.equal("documents", c.hits(""), "0 1")
	c.update()
	c.equal("after another update", c.hits(""), "0 1 7")
}
