// Package measure times whole processes and prints the results as Markdown.
package measure

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// Result is what one process cost, with the children that it waited for.
type Result struct {
	Wall time.Duration
	CPU  time.Duration // user and system
	// PeakMemory is the largest resident set in bytes, mapped files included. Linux starts the count from
	// the caller's own peak, so a measuring program must stay small.
	PeakMemory int64
	Stdout     []byte
	// Stopped reports that the process was killed at its time limit, so that the figures are lower bounds.
	Stopped bool
}

// Run runs cmd to its end, or until limit if that is above zero. It captures standard output and error
// unless cmd already directs them, and puts the latter in the error of a command that fails.
func Run(cmd *exec.Cmd, limit time.Duration) (Result, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	cmd.WaitDelay = time.Second // a killed command's children may keep its pipes open

	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Result{}, fmt.Errorf("start %s: %w", cmd, err)
	}
	var timer *time.Timer
	if limit > 0 {
		timer = time.AfterFunc(limit, func() { _ = cmd.Process.Kill() })
	}
	err := cmd.Wait()
	result := Result{Wall: time.Since(start), Stdout: stdout.Bytes()}
	result.Stopped = timer != nil && !timer.Stop() && err != nil
	if err != nil && !result.Stopped {
		return Result{}, fmt.Errorf("%s: %w\n%s", cmd, err, stderr.Bytes())
	}
	result.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		result.PeakMemory = usage.Maxrss
		if runtime.GOOS != "darwin" { // bytes there, KiB elsewhere
			result.PeakMemory <<= 10
		}
	}
	return result, nil
}

// OnCores returns a command confined to the first cores of the machine. Fewer than all of them takes taskset.
func OnCores(ctx context.Context, cores int, program string, args ...string) *exec.Cmd {
	if cores >= runtime.NumCPU() {
		return exec.CommandContext(ctx, program, args...)
	}
	return exec.CommandContext(ctx, "taskset", append([]string{"-c", fmt.Sprintf("0-%d", cores-1), program}, args...)...)
}

// Median returns the run with the middle wall time, or the faster of the middle two. There must be a run.
func Median(runs []Result) Result {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b Result) int { return cmp.Compare(a.Wall, b.Wall) })
	return sorted[(len(sorted)-1)/2]
}

// Total is the cost of running the steps one after another.
func Total(steps ...Result) Result {
	var total Result
	for _, step := range steps {
		total.Wall += step.Wall
		total.CPU += step.CPU
		total.PeakMemory = max(total.PeakMemory, step.PeakMemory)
		total.Stopped = total.Stopped || step.Stopped
	}
	return total
}

// FolderSize adds up the sizes of the regular files under dir.
func FolderSize(dir string) (int64, error) {
	var size int64
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		return nil
	})
	return size, err
}

// CacheDir is the folder, outside the source tree, for the benchmarks' programs, inputs and outputs.
func CacheDir() (string, error) {
	if root := os.Getenv("WINNOW_CACHE"); root != "" {
		return filepath.Abs(filepath.Join(root, "bench"))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "winnow", "bench"), err
}
