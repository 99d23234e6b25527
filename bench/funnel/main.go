// Command funnel compares Winnow's funnels and retention with DuckDB SQL on the same Parquet file.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
)

type settings struct {
	questions, forms  []string
	repetitions       int
	patience          float64
	shuffled, textIDs bool
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) == 3 && os.Args[1] == "duckdb" {
		return runDuckDB(os.Args[2])
	}
	var s settings
	sizes := pflag.IntSlice("events", []int{2_000_000, 20_000_000}, "numbers of events, of which a user has 20 on average")
	prepare := pflag.Bool("prepare", false, "generate the data and measure nothing")
	pflag.StringSliceVar(&s.questions, "questions", []string{"any", "first", "weekly"}, "the funnel from any start or from the first, and weekly retention")
	pflag.StringSliceVar(&s.forms, "forms", nil, "the forms of SQL to try (default: all)")
	pflag.IntVar(&s.repetitions, "repetitions", 3, "runs of Winnow and of the fastest form, whose median is shown")
	pflag.Float64Var(&s.patience, "patience", 2, "stop a form after this multiple of the fastest earlier form's time; 0 never does")
	pflag.BoolVar(&s.shuffled, "shuffled", false, "store the events in random order, and not in that of time")
	pflag.BoolVar(&s.textIDs, "text-ids", false, "make the ids text, as in user-3150021784, and not integers")
	pflag.Parse()
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	for _, events := range *sizes {
		c := comparison{s, events, filepath.Join(cache, "funnel", fmt.Sprintf("data-%d-%d-%t-%t", dataVersion, events, s.shuffled, s.textIDs))}
		if err = c.prepare(); err == nil && !*prepare {
			err = c.run()
		}
		if err != nil {
			return fmt.Errorf("%d events: %w", events, err)
		}
	}
	return nil
}

// runDuckDB runs statements on the DuckDB that Winnow embeds, and prints the list of numbers that the last returns.
// It is a process of its own, so that it is measured as Winnow is.
func runDuckDB(statements string) (err error) {
	db, err := plainsql.Open(map[string]string{"preserve_insertion_order": "false"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var numbers any
	if err := db.QueryRow(statements).Scan(&numbers); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(numbers)
}
