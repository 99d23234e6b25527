package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/schema/config"
)

// comparison measures everything at one size.
type comparison struct {
	settings
	*workload
	shape            shape
	users            int
	dataDir, scratch string
}

type sizes = map[string]uint64

func (c *comparison) run(ctx context.Context) error {
	if err := c.begin(); err != nil || c.prepare {
		return err
	}
	if err := c.writeProject(c.scratch, c.dataDir); err != nil {
		return err
	}
	for _, step := range []func() error{c.compare, c.rerun, c.loadedCount, c.commands} {
		if err := errors.Join(step(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// begin empties the scratch folder, and has the data ready.
func (c *comparison) begin() error {
	if err := errors.Join(os.RemoveAll(c.scratch), os.MkdirAll(c.scratch, 0o755), c.generate()); err != nil || c.prepare {
		return err
	}
	return c.readData()
}

// compare has Winnow and merged DuckDB take turns, so that a slow spell of the machine falls on both.
func (c *comparison) compare() error {
	var own []measure.Result
	others := map[string][]measure.Result{}
	for turn := range max(c.repetitions, 1) {
		if err := c.forgetRuns(); err != nil {
			return err
		}
		result, err := c.runWinnow()
		if err != nil {
			return err
		}
		own = append(own, result)
		for _, name := range c.peers {
			if name == "merged" || turn == (c.repetitions-1)/2 {
				if result, err = c.runPeer(name); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				others[name] = append(others[name], result)
			}
		}
	}
	return c.report(measure.Median(own), others)
}

func (c *comparison) report(winnow measure.Result, others map[string][]measure.Result) error {
	want, err := winnowSizes(winnow.Stdout)
	if err != nil {
		return err
	}
	table, compared := measure.NewTable("Engine", "Time", "CPU", "Peak memory", "Time / Winnow's", "Sizes of all sets"), false
	table.Add(slices.Concat([]string{"Winnow"}, winnow.Cells())...)
	for _, name := range c.peers {
		result := measure.Median(others[name])
		cells, ratio := append([]string{peerTitles[name]}, result.Cells()...), measure.Ratio(result.Wall, winnow.Wall)
		if name == "spark" { // its JVM is not a child that Python waits for
			cells[2], cells[3] = "", ""
		}
		if result.Stopped {
			table.Add(append(cells, "more than "+ratio, "not compared")...)
			continue
		}
		if err := sameSizes(result.Stdout, want); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		table.Add(append(cells, ratio, "equal")...)
		compared = true
	}
	fmt.Printf("## %s users, %s events, %d tags, %d audiences, %d cores\n\n%s\n",
		humanize.Comma(int64(c.users)), humanize.Comma(int64(c.users*eventsPerUser)), len(c.tags), len(c.audiences), runtime.NumCPU(), table)
	if !compared {
		return errors.New("no peer finished, so Winnow's results are not checked")
	}
	return nil
}

func (c *comparison) generate() error {
	if _, err := os.Stat(c.dataDir); err == nil {
		return nil
	}
	partial := filepath.Join(c.scratch, "data")
	if err := os.Mkdir(partial, 0o755); err != nil {
		return err
	}
	if _, err := c.runScript(generateSQL(partial, c.shape, c.users), 0, duckDB); err != nil {
		return err
	}
	return os.Rename(partial, c.dataDir)
}

// readData brings the tables into the page cache, so that no engine waits for the disk.
func (c *comparison) readData() error {
	return filepath.WalkDir(c.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		return errors.Join(err, file.Close())
	})
}

func repeat(times int, once func() (measure.Result, error)) (measure.Result, error) {
	results := make([]measure.Result, max(times, 1))
	for i := range results {
		var err error
		if results[i], err = once(); err != nil {
			return measure.Result{}, err
		}
	}
	return measure.Median(results), nil
}

func (c *comparison) forgetRuns() error {
	return os.RemoveAll(filepath.Join(c.scratch, config.StateDir))
}

func (c *comparison) winnow(args ...string) *exec.Cmd {
	return exec.Command(os.Getenv("WINNOW"), append([]string{"-C", c.scratch, "audience"}, args...)...)
}

func (c *comparison) runWinnow() (measure.Result, error) {
	return measure.Run(c.winnow("run", "--date", lastDay, "--json"), 0)
}

func winnowSizes(output []byte) (sizes, error) {
	var summary struct {
		Tags, Audiences []struct {
			Name  string
			Count uint64
		}
	}
	err := json.Unmarshal(output, &summary)
	found := sizes{}
	for _, set := range slices.Concat(summary.Tags, summary.Audiences) {
		found[set.Name] = set.Count
	}
	return found, err
}

func duckDB(script string) *exec.Cmd { return exec.Command(os.Args[0], "duckdb", script) }

func (c *comparison) spark(script string) *exec.Cmd {
	return exec.Command(c.python, filepath.Join("bench", "audience", "spark.py"), script, fmt.Sprint(runtime.NumCPU()), c.sparkMemory)
}

func (c *comparison) runScript(script []string, limit time.Duration, engine func(script string) *exec.Cmd) (measure.Result, error) {
	path := filepath.Join(c.scratch, "script.json")
	data, err := json.Marshal(script)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		return measure.Result{}, err
	}
	command := engine(path)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	result, err := measure.Run(command, limit)
	if result.Stopped {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // Spark's JVM, if it is still there
	}
	return result, err
}

var peerTitles = map[string]string{"merged": "DuckDB, merged by hand", "per-tag": "DuckDB, one query per tag", "spark": "Spark SQL, merged by hand"}

func (c *comparison) runPeer(name string) (measure.Result, error) {
	switch name {
	case "merged":
		return c.runScript(append(duckDBSetup(c.dataDir, c.shape), c.mergedSQL(duckDBDialect)...), 0, duckDB)
	case "per-tag":
		return c.runScript(append(duckDBSetup(c.dataDir, c.shape), c.perTagSQL()...), c.limit, duckDB)
	case "spark":
		return c.runScript(append(sparkSetup(c.dataDir), c.mergedSQL(sparkDialect)...), c.sparkLimit, c.spark)
	}
	return measure.Result{}, errors.New("the peers are merged, per-tag and spark")
}

func sameSizes(output []byte, want sizes) error {
	var got sizes
	if err := json.Unmarshal(output, &got); err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("it has %d sets, and Winnow %d", len(got), len(want))
	}
	for name, size := range want {
		if got[name] != size {
			return fmt.Errorf("it has %d in %s, and Winnow %d", got[name], name, size)
		}
	}
	return nil
}
