package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/schema/config"
)

// rerun measures a run with one tag changed, against that tag's query.
func (c *comparison) rerun() error {
	var changed tag // one that an audience uses
	for _, a := range c.audiences {
		if a.tags[0].template == "spent" {
			changed = a.tags[0]
		}
	}
	var reruns, queries []measure.Result
	for i := range max(c.repetitions, 1) {
		changed.params["minimum"] = 75 + i
		rerun, alone, err := c.runAndCheck(changed)
		if err != nil {
			return err
		}
		reruns, queries = append(reruns, rerun), append(queries, alone)
	}
	fmt.Printf("A rerun with one tag changed takes %s, and that tag's query alone in DuckDB %s.\n",
		measure.Seconds(measure.Median(reruns).Wall), measure.Seconds(measure.Median(queries).Wall))
	return nil
}

// runAndCheck runs the workload as it is now, and one of its tags in DuckDB.
func (c *comparison) runAndCheck(t tag) (winnow, alone measure.Result, err error) {
	if err = c.writeProject(c.scratch, c.dataDir); err != nil {
		return winnow, alone, err
	}
	if winnow, err = c.runWinnow(); err != nil {
		return winnow, alone, err
	}
	if alone, err = c.runScript(append(duckDBSetup(c.dataDir, c.shape), t.storeSQL()...), 0, duckDB); err != nil {
		return winnow, alone, err
	}
	got, err := winnowSizes(winnow.Stdout)
	if err == nil {
		err = sameSizes(alone.Stdout, sizes{t.name(): got[t.name()]})
	}
	return winnow, alone, err
}

// loadedCount measures a count in a process that holds the run.
func (c *comparison) loadedCount() error {
	counted, err := measure.Run(exec.Command(os.Args[0], "count", filepath.Join(c.scratch, config.StateDir, "runs")), 0)
	var count time.Duration
	if err == nil {
		err = json.Unmarshal(counted.Stdout, &count)
	}
	if err == nil {
		fmt.Printf("Counting an expression of ten tags, once they are loaded, takes %.2f ms.\n\n", count.Seconds()*1000)
	}
	return err
}

// commands measures those that read a run, each as a process of its own.
func (c *comparison) commands() error {
	table := measure.NewTable("winnow audience", "Time", "Lines")
	for _, command := range []string{"count audience1", "list", "explain audience1 7", "export audience1", "export active1"} {
		result, err := repeat(c.repetitions, func() (measure.Result, error) { return measure.Run(c.winnow(strings.Fields(command)...), 0) })
		if err != nil {
			return err
		}
		table.Add(command, fmt.Sprint(result.Wall.Milliseconds(), " ms"), humanize.Comma(int64(strings.Count(string(result.Stdout), "\n"))))
	}
	fmt.Println(table)
	return nil
}
