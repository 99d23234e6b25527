package profiling_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/schema/config"
)

// doomed is the first argument with which the test binary starts a run that is to be killed.
const doomed = "doomed-run"

// begun is what such a run prints once it has seen its new files.
const begun = "begun"

func TestMain(m *testing.M) {
	if args := os.Args[1:]; len(args) == 4 && args[0] == doomed {
		runUntilKilled(args[1], must(time.Parse(time.DateOnly, args[2])), must(strconv.Atoi(args[3])))
	}
	m.Run()
}

// writtenIn lists the kept days and the sets of a project, with those that are still being written.
func writtenIn(dir string) (paths []string) {
	for _, folder := range []string{"runs/days", "runs/data"} {
		_ = filepath.WalkDir(filepath.Join(dir, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// runUntilKilled ends the process once its run has begun some new files, or else just before it would be committed.
func runUntilKilled(dir string, day time.Time, files int) {
	ctx, known := context.Background(), len(writtenIn(dir))
	kill := func() {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	store := must(runs.OpenStore(ctx, filepath.Join(dir, "runs")))
	must(store.Lease(ctx))
	job := must(profiling.NewDefinitions(must(config.Load(dir))).Plan(ctx, store, profiling.Options{Day: day, Cores: 2}))
	go func() {
		for len(writtenIn(dir)) < known+files {
			time.Sleep(100 * time.Microsecond)
		}
		fmt.Print(begun) // The file may be one that the run gives up before it dies.
		kill()
	}()
	worker := &profiling.Worker{Job: job}
	var fragments []profiling.Fragment
	for task := range job.TaskCount() {
		fragments = append(fragments, must(worker.Run(ctx, task)))
	}
	for _, share := range must(job.Shares(fragments)) {
		must(worker.Combine(ctx, share))
	}
	kill()
}

// kill has two runs of the day killed in a row: one as it begins to write, and one later on.
func (h *history) kill() {
	h.save()
	for _, files := range []int{1, 2 + h.IntN(8)} {
		before, last := writtenIn(h.dir), must(h.store.Open(h.Context(), "")).ID
		output, err := exec.CommandContext(h.Context(), must(os.Executable()), doomed, h.dir, h.day.Format(time.DateOnly), fmt.Sprint(files)).CombinedOutput()
		if exit, ended := errors.AsType[*exec.ExitError](err); !ended || exit.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			h.Fatalf("the run was not killed: %v: %s", err, output)
		}
		isNew := func(path string) bool { return !slices.Contains(before, path) }
		if string(output) != begun && !slices.ContainsFunc(writtenIn(h.dir), isNew) || must(h.store.Open(h.Context(), "")).ID != last {
			h.Fatalf("the kill after %d files did not come between the run's first write and its end", files)
		}
	}
}
