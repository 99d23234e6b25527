package edit

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func editFile(t *testing.T, path string, change func(old []byte) ([]byte, error)) error {
	return Files(t.Context(), path+".lock", func() ([]Change, error) {
		old, readErr := Read(path)
		changed, err := change(old)
		return []Change{{path, old, changed}}, errors.Join(readErr, err)
	})
}

func appendX(old []byte) ([]byte, error) { return append(old, 'x'), nil }

func TestEditsTakeTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var editors sync.WaitGroup
	for range 8 {
		editors.Go(func() {
			if err := editFile(t, path, appendX); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	expectContent(t, path, "xxxxxxxx")
}

func TestAnEditByHandDuringValidationWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	err := editFile(t, path, func([]byte) ([]byte, error) {
		return []byte("console"), os.WriteFile(path, []byte("by hand"), 0o644)
	})
	if !errors.Is(err, ErrConflict) {
		t.Errorf("got %v", err)
	}
	expectContent(t, path, "by hand")
}

func TestLinksAndPermissionsAreKept(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	must(t, os.WriteFile(target, []byte("a"), 0o640))
	must(t, os.Symlink(target, link))
	must(t, editFile(t, link, appendX))
	expectContent(t, target, "ax")
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the file is now %v, %v", info, err)
	}
	must(t, os.Chmod(target, 0o444))
	if err := editFile(t, link, appendX); err == nil {
		t.Error("a read-only file was replaced")
	}
}

func TestChangesBeforeAFailedOneAreUndone(t *testing.T) {
	dir := t.TempDir()
	added, changed, locked := filepath.Join(dir, "added"), filepath.Join(dir, "changed"), filepath.Join(dir, "locked")
	old := []byte("old")
	must(t, os.WriteFile(changed, old, 0o644))
	must(t, os.WriteFile(locked, old, 0o444))
	err := Files(t.Context(), filepath.Join(dir, "lock"), func() ([]Change, error) {
		return []Change{{added, nil, []byte("new")}, {changed, old, []byte("new")}, {locked, old, []byte("new")}}, nil
	})
	if _, statErr := os.Stat(added); err == nil || statErr == nil {
		t.Errorf("got %v, and for the added file %v", err, statErr)
	}
	expectContent(t, changed, "old")
}
