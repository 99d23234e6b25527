package publish_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/schema/catalog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func add(ctx context.Context, folder blob.Folder, id, order string) error {
	return publish.Update(ctx, folder, func(c *catalog.Catalog) error {
		c.Add(catalog.Version{ID: id, Manifest: "files/" + id + ".manifest", Order: order})
		return nil
	})
}

func TestRacingPublishersAreAllListedAndTheGreatestIsCurrent(t *testing.T) {
	dir := t.TempDir()
	var racers sync.WaitGroup
	for i := range 10 {
		racers.Go(func() {
			if err := add(t.Context(), must(blob.Open(t.Context(), dir)), fmt.Sprint("v", i), fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if c := must(publish.Read(t.Context(), must(blob.Open(t.Context(), dir)))); len(c.Versions) != 10 || c.Current != "v9" {
		t.Errorf("got %+v", c)
	}
}

func TestPruneSparesKeptVersionsAndLiveWriters(t *testing.T) {
	ctx := t.Context()
	dir := testenv.WriteFiles(t, map[string]string{
		"files/old.manifest": "", "files/old.data": "", "files/new.manifest": "", "files/new.data": "",
		"files/running.data": "", "files/abandoned.data": "", "files/mine": "", "other/mine": "",
		"leases/writers/elsewhere.1.x": "files/abandoned",
	})
	longAgo := time.Now().Add(-time.Hour)
	if err := os.Chtimes(filepath.Join(dir, "leases/writers/elsewhere.1.x"), longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	folder := must(blob.Open(ctx, dir))
	for _, id := range []string{"old", "new"} {
		if err := add(ctx, folder, id, ""); err != nil {
			t.Fatal(err)
		}
	}
	left := func() string {
		must(publish.Prune(ctx, folder, publish.Retention{
			Dirs:  []string{"files"},
			Names: regexp.MustCompile(`\.(manifest|data)$`),
			Keep:  func(*catalog.Catalog) []catalog.Version { return nil },
			Files: func(v catalog.Version) ([]string, error) { return []string{"files/" + v.ID + ".data"}, nil },
		}))
		return fmt.Sprint(must(fs.Glob(os.DirFS(dir), "[fo]*/*")))
	}
	held := must(publish.Lease(ctx, folder, "files/running"))
	if got := left(); got != "[files/mine files/new.data files/new.manifest files/running.data other/mine]" {
		t.Errorf("under a lease: %s", got)
	}
	held.Release()
	if got := left(); got != "[files/mine files/new.data files/new.manifest other/mine]" {
		t.Errorf("after it: %s", got)
	}
}
