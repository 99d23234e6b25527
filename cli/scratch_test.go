package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/testenv"
)

func TestTheNextRunRemovesWhatAKilledOneLeft(t *testing.T) {
	const project = "sources: {users: {path: users.csv}}\ntags: {t: {template: t}}"
	dir, temporary := testenv.WriteFiles(t, map[string]string{
		"users.csv":       "id\n1\n",
		"winnow.yaml":     project,
		"templates/t.sql": "SELECT id AS xxid FROM users, range(1e15::BIGINT) WHERE hash(range) = id", // It does not end.
	}), t.TempDir()
	run := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "winnow", "audience", "run")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+temporary)
		return cmd
	}
	leftovers := func() (folders, work []string) {
		folders, _ = filepath.Glob(filepath.Join(temporary, "*"))
		work, _ = filepath.Glob(filepath.Join(dir, ".winnow", "runs", "work", "*"))
		return folders, work
	}
	finish := func() {
		if output, err := run().CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}

	victim := run()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	var folders, work []string
	for deadline := time.Now().Add(time.Minute); len(folders) == 0 || len(work) == 0; time.Sleep(10 * time.Millisecond) {
		if _, work = leftovers(); len(work) > 0 { // Planning, which has a folder of its own, is over.
			folders, _ = leftovers()
		}
		if time.Now().After(deadline) {
			t.Fatal("the run has made no temporary folder")
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "templates", "t.sql"), []byte("SELECT id AS xxid FROM users"), 0o644); err != nil {
		t.Fatal(err)
	}
	finish()
	for _, path := range []string{folders[0], work[0]} {
		if _, err := os.Stat(path); err != nil {
			t.Errorf("a run removed what a live one holds: %v", err)
		}
	}

	_, _ = victim.Process.Kill(), victim.Wait()
	finish()
	if folders, work := leftovers(); len(folders)+len(work) > 0 {
		t.Errorf("the killed run's %q and %q are still there", folders, work)
	}
}
