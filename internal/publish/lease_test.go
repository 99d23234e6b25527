package publish_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/schema/catalog"
)

// A renewal that was held up may put back a lease that a pruner has deleted.
func TestALeaseThatWasRenewedTooLateStaysLost(t *testing.T) {
	dir := t.TempDir()
	folder := must(blob.Open(t.Context(), dir))
	held := must(publish.Lease(t.Context(), folder, ""))
	defer held.Release()
	file := must(filepath.Glob(filepath.Join(dir, "leases/writers/*")))[0]
	renewed := time.Now()
	for _, step := range []struct {
		gap  time.Duration
		want error
	}{{time.Minute, nil}, {time.Minute, nil}, {3 * time.Minute, publish.ErrLeaseLost}, {time.Second, publish.ErrLeaseLost}} {
		renewed = renewed.Add(step.gap)
		if err := os.Chtimes(file, renewed, renewed); err != nil {
			t.Fatal(err)
		}
		if err := publish.Update(t.Context(), folder, func(*catalog.Catalog) error { return nil }, held); !errors.Is(err, step.want) {
			t.Errorf("after a gap of %v: %v", step.gap, err)
		}
	}
}

func TestEveryPruneChangesTheCatalog(t *testing.T) {
	folder := must(blob.Open(t.Context(), t.TempDir()))
	afterPrune := func() []byte {
		must(publish.Prune(t.Context(), folder, publish.Retention{Keep: func(*catalog.Catalog) []catalog.Version { return nil }}))
		return must(folder.ReadFile(t.Context(), catalog.FileName))
	}
	if first, second := afterPrune(), afterPrune(); bytes.Equal(first, second) {
		t.Error("a writer that read the catalog before a prune could swap it afterwards")
	}
}

func TestWritersDoNotWaitForAPrunerThatWasKilledWhileItAnnouncedItself(t *testing.T) {
	dir := testenv.WriteFiles(t, map[string]string{"leases/pruners/.tmp-ABCDEFGHIJKLMNOPQRSTUVWXYZ": ""})
	must(publish.Lease(t.Context(), must(blob.Open(t.Context(), dir)), "")).Release()
	if left := must(filepath.Glob(filepath.Join(dir, "leases/pruners/.tmp-*"))); len(left) != 1 {
		t.Error("the writer waited until the file expired")
	}
}
