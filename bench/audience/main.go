// Command audience compares Winnow's audience run with DuckDB and Spark SQL on the same Parquet files.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

type settings struct {
	users       []int
	peers       []string
	repetitions int
	limit       time.Duration
	sparkLimit  time.Duration
	mostTags    int
	prepare     bool
	python      string
	sparkMemory string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) == 3 && children[os.Args[1]] != nil {
		result, err := children[os.Args[1]](context.Background(), os.Args[2])
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	var s settings
	pflag.IntSliceVar(&s.users, "users", []int{100_000, 1_000_000, 10_000_000}, "numbers of users, with 20 events each")
	pflag.StringSliceVar(&s.peers, "peers", []string{"merged", "per-tag", "spark"}, "DuckDB merged by hand, DuckDB with a query per tag, and Spark SQL merged by hand")
	pflag.IntVar(&s.repetitions, "repetitions", 3, "runs of each command, whose median is shown; the slow peers run once")
	pflag.DurationVar(&s.limit, "limit", 0, "stop DuckDB with a query per tag after this long, such as 3m")
	pflag.DurationVar(&s.sparkLimit, "spark-limit", 0, "stop Spark after this long")
	pflag.IntVar(&s.mostTags, "many-tags", 10_000, "also run Winnow alone with this many tags, at the first size; 0 skips it")
	pflag.BoolVar(&s.prepare, "prepare", false, "generate the data and measure nothing")
	pflag.StringVar(&s.python, "python", "python3", "a Python that has pyspark")
	pflag.StringVar(&s.sparkMemory, "spark-memory", "12g", "Spark's heap")
	pflag.Parse()
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	for _, users := range s.users {
		c := &comparison{settings: s, workload: newWorkload(), users: users}
		c.dataDir = filepath.Join(cache, "audience", fmt.Sprintf("data-%d-%d", dataVersion, users))
		c.scratch = filepath.Join(cache, "audience", "scratch")
		if err := c.run(); err != nil {
			return fmt.Errorf("%d users: %w", users, err)
		}
		s.mostTags = 0
	}
	return nil
}
