// Command audience compares Winnow's audience run with DuckDB and Spark SQL on the same Parquet files.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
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
	shapes      bool
	prepare     bool
	python      string
	sparkMemory string
}

func main() {
	if len(os.Args) == 3 && children[os.Args[1]] != nil {
		result, err := children[os.Args[1]](context.Background(), os.Args[2])
		if err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(result)); err != nil {
			log.Fatal(err)
		}
		return
	}
	measure.Main(parseFlags, settings.run)
}

func parseFlags() (s settings, err error) {
	pflag.IntSliceVar(&s.users, "users", []int{100_000, 1_000_000, 10_000_000}, "numbers of users, with 20 events each")
	pflag.StringSliceVar(&s.peers, "peers", []string{"merged", "per-tag", "spark"}, "DuckDB merged by hand, DuckDB with a query per tag, and Spark SQL merged by hand")
	pflag.IntVar(&s.repetitions, "repetitions", 3, "runs of each command, whose median is shown; the slow peers run once")
	pflag.DurationVar(&s.limit, "limit", 0, "stop DuckDB with a query per tag after this long, such as 3m")
	pflag.DurationVar(&s.sparkLimit, "spark-limit", 0, "stop Spark after this long")
	pflag.BoolVar(&s.shapes, "shapes", false, "instead, time every command on unusual shapes of project")
	pflag.BoolVar(&s.prepare, "prepare", false, "generate the data and measure nothing")
	pflag.StringVar(&s.python, "python", "python3", "a Python that has pyspark")
	pflag.StringVar(&s.sparkMemory, "spark-memory", "12g", "Spark's heap")
	pflag.Parse()
	return s, nil
}

func (s settings) run(ctx context.Context) error {
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	if s.shapes {
		return s.timeShapes(ctx, cache)
	}
	for _, users := range s.users {
		if err := s.newComparison(cache, shapes[0], users).run(ctx); err != nil {
			return fmt.Errorf("%d users: %w", users, err)
		}
	}
	return nil
}

func (s settings) newComparison(cache string, shape shape, users int) *comparison {
	data := fmt.Sprintf("data-%d-%d", dataVersion, users)
	if shape.userID != "" || shape.hourly {
		data += "-" + shape.name
	}
	return &comparison{
		settings: s, workload: newWorkload(), shape: shape, users: users,
		dataDir: filepath.Join(cache, "audience", data), scratch: filepath.Join(cache, "audience", "scratch"),
	}
}
