package indexer_test

import (
	"os"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/sstio"
)

func TestOnlyItsOwnerCanReadABuildsExport(t *testing.T) {
	c := newCatalogue(t, 1)
	repository, err := c.Indexes.Repository(t.Context(), "items", t.TempDir())
	c.must(err)
	build, err := repository.BeginBuild(t.Context(), indexer.Consent{})
	c.must(err)
	defer func() { c.must(build.Close(t.Context())) }()
	snapshot, err := build.Export(t.Context(), repository, func(url string) (*sstio.Snapshot, error) { return c.Tables.Export(t.Context(), "item", url) })
	c.must(err)
	info, err := os.Stat(snapshot.URL)
	c.must(err)
	c.equal("mode", info.Mode().Perm(), os.FileMode(0o700))
}

func TestLocalBuildPutsNoCopyOfTheTableInTheBucket(t *testing.T) {
	c := newCatalogue(t, 2)
	out := blobtest.GCS(t) + "/items"
	_, err := c.Indexes.Build(t.Context(), "items", project.BuildOptions{Out: out})
	c.must(err)
	p := c.packageAt(out)
	c.equal("documents", len(c.documents(p)), 2)
	url := p.Manifest.Source.Url
	if _, err := os.Stat(url); !strings.HasPrefix(url, c.Config.Dir) || !os.IsNotExist(err) {
		t.Errorf("the table was exported to %s, which now gives %v", url, err)
	}
}

func TestABuildRemovesItsExportFromABucket(t *testing.T) {
	c := newCatalogue(t, 1)
	staging, err := c.Indexes.Repository(t.Context(), "items", blobtest.GCS(t)+"/staging")
	c.must(err)
	build, err := c.repository.BeginBuild(t.Context(), indexer.Consent{})
	c.must(err)
	snapshot, err := build.Export(t.Context(), staging, func(url string) (*sstio.Snapshot, error) { return c.Tables.Export(t.Context(), "item", url) })
	c.must(err)
	c.equal("exported rows", snapshot.Rows(), int64(1))
	c.must(build.Close(t.Context()))
	left, err := staging.Folder().List(t.Context(), "snapshots")
	c.must(err)
	c.equal("files that are left", len(left), 0)
}
