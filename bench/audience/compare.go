package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/internal/config"
)

// comparison measures everything at one size.
type comparison struct {
	settings
	*workload
	users            int
	dataDir, scratch string
}

type sizes = map[string]uint64

func (c *comparison) run() error {
	if err := errors.Join(os.RemoveAll(c.scratch), os.MkdirAll(c.scratch, 0o755), c.generate()); err != nil || c.prepare {
		return err
	}
	if err := errors.Join(c.writeProject(c.scratch, c.dataDir), c.readData()); err != nil {
		return err
	}
	winnow, err := repeat(c.repetitions, func() (measure.Result, error) {
		if err := os.RemoveAll(filepath.Join(c.scratch, config.StateDir)); err != nil {
			return measure.Result{}, err
		}
		return c.runWinnow()
	})
	if err != nil {
		return err
	}
	want, err := winnowSizes(winnow.Stdout)
	if err != nil {
		return err
	}
	fmt.Printf("## %s users, %s events, %d tags, %d audiences, %d cores\n\n",
		humanize.Comma(int64(c.users)), humanize.Comma(int64(c.users*eventsPerUser)), len(c.tags), len(c.audiences), runtime.NumCPU())
	table := measure.NewTable("Engine", "Time", "CPU", "Peak memory", "Time / Winnow's", "Sizes of all sets")
	table.Add(slices.Concat([]string{"Winnow"}, winnow.Cells())...)
	for _, peer := range c.peers {
		cells, err := c.comparePeer(peer, winnow.Wall, want)
		if err != nil {
			return fmt.Errorf("%s: %w", peer, err)
		}
		table.Add(cells...)
	}
	fmt.Println(table)
	return c.followUps()
}

func (c *comparison) generate() error {
	if _, err := os.Stat(c.dataDir); err == nil {
		return nil
	}
	partial := filepath.Join(c.scratch, "data")
	if err := os.Mkdir(partial, 0o755); err != nil {
		return err
	}
	if _, err := c.runScript(generateSQL(partial, c.users), 0, duckDB); err != nil {
		return err
	}
	return os.Rename(partial, c.dataDir)
}

// readData brings the tables into the page cache, so that no engine waits for the disk.
func (c *comparison) readData() error {
	for _, table := range tables {
		file, err := os.Open(filepath.Join(c.dataDir, table+".parquet"))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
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

func (c *comparison) runWinnow() (measure.Result, error) {
	return measure.Run(exec.Command(os.Getenv("WINNOW"), "-C", c.scratch, "audience", "run", "--date", lastDay, "--json"), 0)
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

func (c *comparison) comparePeer(peer string, winnow time.Duration, want sizes) ([]string, error) {
	title, engine, repetitions, script := "", duckDB, 1, duckDBSetup(c.dataDir)
	switch peer {
	case "merged":
		title, repetitions, script = "DuckDB, merged by hand", c.repetitions, append(script, c.mergedSQL(duckDBDialect)...)
	case "per-tag":
		title, script = "DuckDB, one query per tag", append(script, c.perTagSQL()...)
	case "spark":
		title, engine, script = "Spark SQL, merged by hand", c.spark, append(sparkSetup(c.dataDir), c.mergedSQL(sparkDialect)...)
	default:
		return nil, errors.New("the peers are merged, per-tag and spark")
	}
	result, err := repeat(repetitions, func() (measure.Result, error) { return c.runScript(script, c.limit, engine) })
	if err != nil {
		return nil, err
	}
	cells, ratio := append([]string{title}, result.Cells()...), measure.Ratio(result.Wall, winnow)
	if result.Stopped {
		return append(cells, "more than "+ratio, "not compared"), nil
	}
	if peer == "spark" { // its JVM is not a child that Python waits for
		cells[2], cells[3] = "", ""
	}
	return append(cells, ratio, "equal"), sameSizes(result.Stdout, want)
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

// followUps measures a rerun with one tag changed, and a count on the loaded run.
func (c *comparison) followUps() error {
	var changed tag // one that an audience uses
	for _, a := range c.audiences {
		if a.tags[0].template == "spent" {
			changed = a.tags[0]
		}
	}
	changed.params["minimum"] = 75
	if err := c.writeProject(c.scratch, c.dataDir); err != nil {
		return err
	}
	rerun, err := c.runWinnow()
	if err != nil {
		return err
	}
	alone, err := c.runScript(append(duckDBSetup(c.dataDir), changed.storeSQL()...), 0, duckDB)
	if err != nil {
		return err
	}
	got, err := winnowSizes(rerun.Stdout)
	if err == nil {
		err = sameSizes(alone.Stdout, sizes{changed.name(): got[changed.name()]})
	}
	if err != nil {
		return fmt.Errorf("the changed tag alone: %w", err)
	}
	counted, err := measure.Run(exec.Command(os.Args[0], "count", filepath.Join(c.scratch, config.StateDir, "runs")), 0)
	var count time.Duration
	if err == nil {
		err = json.Unmarshal(counted.Stdout, &count)
	}
	if err != nil {
		return err
	}
	fmt.Printf("A rerun with one tag changed takes %s, and that tag's query alone in DuckDB %s.\n", measure.Seconds(rerun.Wall), measure.Seconds(alone.Wall))
	fmt.Printf("Counting an expression of ten tags, once they are loaded, takes %.2f ms.\n\n", count.Seconds()*1000)
	return nil
}
