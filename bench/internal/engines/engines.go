// Package engines runs SQL on the engines that audiences and funnels are compared with, each as a process of its own.
package engines

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// An Engine runs SQL.
type Engine string

// The engines. All but DuckDB have a folder of their name in bench/peers.
const (
	ClickHouse Engine = "clickhouse"
	DuckDB     Engine = "duckdb"
	Spark      Engine = "spark"
)

// A Script is statements, of which only the last returns rows. Their cells are integers.
type Script []string

// A Job is a script for an engine.
type Job struct {
	Engine Engine
	Script Script
	// Database is the folder of ClickHouse's own tables. Without one, the engine starts empty.
	Database string
	// Limit stops the engine after this long, if it is above zero.
	Limit time.Duration
}

// Run installs the engine if need be, and measures its process. It must be called from the top of the repository.
func (j Job) Run(ctx context.Context) (result measure.Result, rows [][]int64, err error) {
	dir := j.Database
	if dir == "" {
		if dir, err = os.MkdirTemp("", "winnow-bench-"); err != nil {
			return result, nil, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	command, err := j.command(ctx, dir)
	if err != nil {
		return result, nil, err
	}
	script, err := json.Marshal(j.Script)
	if err != nil {
		return result, nil, err
	}
	command.Stdin = bytes.NewReader(script)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	result, err = measure.Run(command, j.Limit)
	if command.Process != nil && (result.Stopped || ctx.Err() != nil) {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // Spark's JVM, if it is still there
	}
	if err != nil || result.Stopped {
		return result, nil, err
	}
	for line := range bytes.Lines(result.Stdout) {
		var row []int64
		if err := json.Unmarshal(line, &row); err != nil {
			return result, nil, fmt.Errorf("%s printed %q: %w", j.Engine, line, err)
		}
		rows = append(rows, row)
	}
	return result, rows, nil
}

func (j Job) command(ctx context.Context, dir string) (*exec.Cmd, error) {
	if j.Engine == DuckDB {
		self, err := os.Executable()
		return exec.CommandContext(ctx, self, string(DuckDB), dir), err
	}
	peer, err := peers.InFolder(string(j.Engine))
	if err != nil {
		return nil, err
	}
	return peer.Command(ctx, runtime.NumCPU(), dir), peer.Build(ctx)
}

// ClickHouseSettings is the statement that gives ClickHouse its fastest settings.
func ClickHouseSettings() string {
	return fmt.Sprintf("SET max_threads = %d", runtime.NumCPU())
}
