package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

var english = corpus.Cases[0]

// input is an export of the corpus's first documents.
type input struct {
	size     int
	snapshot string
}

// prepare makes the export unless one was given, and puts it in the page cache.
func (b *benchmark) prepare(ctx context.Context, in *input) (err error) {
	if in.snapshot != "" {
		if in.snapshot, err = filepath.Abs(in.snapshot); err == nil {
			_, err = digest(filepath.Join(in.snapshot, "*.sst"))
		}
		return err
	}
	documents, err := corpus.Open(english.Language, in.size)
	project := b.path(fmt.Sprint("table-", in.size))
	if err = errors.Join(err, english.WriteProject(project)); err != nil {
		return err
	}
	in.snapshot = filepath.Join(project, "snapshot")
	for _, args := range [][]string{{"load", corpus.Table, documents.JSONLines}, {"export", corpus.Table, "--to", in.snapshot}} {
		if _, err := measure.Run(exec.CommandContext(ctx, b.winnow, append([]string{"-C", project, "table"}, args...)...), 0); err != nil {
			return err
		}
	}
	return nil
}

// writeProject gives each of a stage's parallel tasks a worker process of its own. Beam deals the processes
// out in turn among the tasks of all stages, so that takes more than one for each core.
func (b *benchmark) writeProject(engine, port string) error {
	if err := english.WriteProject(b.path("project")); err != nil {
		return err
	}
	file := b.path("project/winnow.yaml")
	settings, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(file, fmt.Appendf(settings,
		"runners:\n  %s: {endpoint: 'localhost:%s', command: %q, shared: [%q, %q], options: {sdk_worker_parallelism: %d}}\n",
		engine, port, b.winnow, b.scratch, b.large.snapshot, 8*runtime.NumCPU()), 0o600)
}

// built is a measured build. Only the direct runner's CPU time includes the work.
type built struct {
	measure.Result
	shards    string
	processes int
}

var spread = regexp.MustCompile(`BuildShards: .* worker processes (\d+)`)

// build indexes an input into an empty folder, so that nothing is reused.
func (b *benchmark) build(ctx context.Context, runner string, in input) (result built, err error) {
	out := b.path("package")
	if err := os.RemoveAll(out); err != nil {
		return result, err
	}
	syscall.Sync()
	var notices bytes.Buffer
	command := exec.CommandContext(ctx, b.winnow, "-C", b.path("project"), "index", "build", corpus.Index,
		"--snapshot", in.snapshot, "--out", out, "--runner", runner, "--workers", strconv.Itoa(runtime.NumCPU()), "--json")
	command.Stderr = &notices
	if result.Result, err = measure.Run(command, 0); err != nil {
		return result, fmt.Errorf("%w%s", err, &notices)
	}
	var report struct{ Indexed int }
	if err := json.Unmarshal(result.Stdout, &report); err != nil || report.Indexed != in.size {
		return result, fmt.Errorf("want %d documents indexed, got %s", in.size, result.Stdout)
	}
	if match := spread.FindSubmatch(notices.Bytes()); match != nil {
		result.processes, _ = strconv.Atoi(string(match[1])) // They are digits.
	}
	result.shards, err = digest(filepath.Join(out, "shards", "*.shard"))
	return result, err
}

// digest hashes the files that match a pattern.
func digest(pattern string) (string, error) {
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		return "", errors.Join(err, fmt.Errorf("no file matches %s", pattern))
	}
	hash := sha256.New()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(hash, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return string(hash.Sum(nil)), nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}
