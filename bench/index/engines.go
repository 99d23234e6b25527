package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// A step is a measured command.
type step struct {
	name string
	measure.Result
	size int64 // of what it wrote
}

// A job is a command to measure.
type job struct {
	name      string
	command   func() *exec.Cmd
	output    string        // the folder that it fills, which is removed before each run
	documents int           // how many it must report as indexed; 0 if it does not index
	limit     time.Duration // 0 for none
}

// measure returns the median of the repetitions of j, or the first that had to be stopped.
func (b *benchmark) measure(j job) (step, error) {
	log.Print("  ", j.name)
	var runs []measure.Result
	for range b.repetitions {
		if err := os.RemoveAll(j.output); err != nil {
			return step{}, err
		}
		syscall.Sync() // or this run would pay for writing out the last one's files
		result, err := measure.Run(j.command(), j.limit)
		if err != nil || result.Stopped {
			return step{name: j.name, Result: result}, err
		}
		if err := checkIndexed(result.Stdout, j.documents); err != nil {
			return step{}, fmt.Errorf("%s: %w", j.name, err)
		}
		runs = append(runs, result)
	}
	size, err := measure.FolderSize(j.output)
	return step{j.name, measure.Median(runs), size}, err
}

func checkIndexed(output []byte, want int) error {
	if want == 0 {
		return nil
	}
	var report struct{ Indexed int }
	if err := json.Unmarshal(output, &report); err != nil {
		return fmt.Errorf("report %q: %w", output, err)
	}
	if report.Indexed != want {
		return fmt.Errorf("indexed %d documents of %d", report.Indexed, want)
	}
	return nil
}

// warm puts a file in the page cache, so that no engine waits for the disk to read its input, and returns its size.
func warm(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(io.Discard, file)
	return size, errors.Join(err, file.Close())
}

// measurePeer gives a peer the corpus's blocks file, or its JSON Lines.
func (b *benchmark) measurePeer(ctx context.Context, peer peers.Peer, c corpus.Case, documents corpus.Corpus, input string, limit time.Duration) (step, error) {
	if _, err := warm(input); err != nil {
		return step{}, err
	}
	dir, name := filepath.Join(b.scratch, "peer"), peer.Name
	if input == documents.JSONLines {
		name += " from JSON Lines"
	}
	return b.measure(job{
		name:      name,
		command:   func() *exec.Cmd { return peer.Command(ctx, b.cores, "index", c.Name, dir, input) },
		output:    dir,
		documents: documents.Size,
		limit:     limit,
	})
}

// winnowSteps are Winnow's way from a file to a package, and its way through a snapshot.
type winnowSteps struct {
	load, fromTable step
	export, build   step
	inputBytes      int64
}

func (b *benchmark) measureWinnow(ctx context.Context, c corpus.Case, documents corpus.Corpus) (steps winnowSteps, err error) {
	project := filepath.Join(b.scratch, "table")
	if err := c.WriteProject(project); err != nil {
		return steps, err
	}
	if steps.inputBytes, err = warm(documents.JSONLines); err != nil {
		return steps, err
	}
	steps.load, err = b.measure(job{
		name:    "winnow table load",
		command: b.winnowCommand(ctx, b.cores, project, "table", "load", corpus.Table, documents.JSONLines),
		output:  stateDir(project),
	})
	if err != nil {
		return steps, err
	}
	steps.fromTable, err = b.measure(job{
		name:      "winnow index build, from the table",
		command:   b.winnowCommand(ctx, b.cores, project, "index", "build", corpus.Index, "--json"),
		output:    filepath.Join(stateDir(project), "indexes"),
		documents: documents.Size,
	})
	if err = errors.Join(err, os.RemoveAll(filepath.Join(stateDir(project), "indexes"))); err != nil {
		return steps, err
	}
	steps.export, err = b.measure(job{
		name:    "winnow table export",
		command: b.winnowCommand(ctx, b.cores, project, "table", "export", corpus.Table, "--to", b.snapshotDir()),
		output:  b.snapshotDir(),
	})
	if err != nil {
		return steps, err
	}
	steps.build, err = b.measureBuild(ctx, c, documents.Size, b.cores)
	return steps, err
}

// measureBuild indexes the last export in a project of its own, which has no table and nothing to reuse.
func (b *benchmark) measureBuild(ctx context.Context, c corpus.Case, documents, cores int) (step, error) {
	project := filepath.Join(b.scratch, "index")
	if err := c.WriteProject(project); err != nil {
		return step{}, err
	}
	return b.measure(job{
		name: "winnow index build, from a snapshot",
		command: b.winnowCommand(ctx, cores, project,
			"index", "build", corpus.Index, "--snapshot", b.snapshotDir(), "--workers", strconv.Itoa(cores), "--json"),
		output:    stateDir(project),
		documents: documents,
	})
}

func (b *benchmark) winnowCommand(ctx context.Context, cores int, project string, args ...string) func() *exec.Cmd {
	return func() *exec.Cmd {
		return measure.OnCores(ctx, cores, b.winnow, append([]string{"-C", project}, args...)...)
	}
}

func (b *benchmark) snapshotDir() string { return filepath.Join(b.scratch, "snapshot") }

func stateDir(project string) string { return filepath.Join(project, ".winnow") }
