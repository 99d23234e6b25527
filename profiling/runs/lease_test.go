package runs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/profiling/runs"
)

func TestARunThatLostItsLeaseIsNotPublished(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	succeed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	succeed(os.CopyFS(dir, os.DirFS("testdata/format1")))
	store, err := runs.OpenStore(ctx, dir)
	succeed(err)
	run, err := store.Open(ctx, "")
	succeed(err)
	base := run.ID
	release, err := store.Lease(ctx)
	succeed(err)
	defer release()
	run.ID = publish.NewID()
	succeed(store.WriteManifest(ctx, run.Manifest))

	succeed(os.RemoveAll(filepath.Join(dir, "leases"))) // As a pruner does before it deletes the run's sets.
	if err := store.Publish(ctx, run.ID, base); err == nil || !strings.Contains(err.Error(), "lost its lease") {
		t.Errorf("got %v", err)
	}
	if history, err := store.History(ctx); err != nil || len(history) != 1 {
		t.Errorf("the store has %v (%v)", history, err)
	}
}
