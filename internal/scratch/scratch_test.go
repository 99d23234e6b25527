package scratch

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOnlyWhatNobodyHoldsIsSwept(t *testing.T) {
	parent := t.TempDir()
	held, abandoned := must(NewIn(parent, "held")), must(NewIn(parent, "spill"))
	if err := os.WriteFile(filepath.Join(abandoned.Path, "rows"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := abandoned.lock.Close(); err != nil { // as the system does when a process ends
		t.Fatal(err)
	}
	users := []string{filepath.Join(parent, "winnow-spill-123"), filepath.Join(parent, ".tmp-notes")}
	for _, path := range users {
		if err := os.Mkdir(path, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := must(NewIn(parent, "next")).Remove(); err != nil {
		t.Fatal(err)
	}
	want := slices.Sorted(slices.Values(append(users, held.Path)))
	if got := must(filepath.Glob(filepath.Join(parent, "*"))); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
	if err := held.Remove(); err != nil {
		t.Error(err)
	}
}

func TestASweepNeverTakesANewFolder(t *testing.T) {
	parent := t.TempDir()
	var makers sync.WaitGroup
	for range 8 {
		makers.Go(func() {
			for range 200 {
				dir := must(NewIn(parent, "busy"))
				sweep(parent)
				if err := os.WriteFile(filepath.Join(dir.Path, "rows"), nil, 0o600); err != nil {
					t.Error(err)
				}
				if err := dir.Remove(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	makers.Wait()
}
