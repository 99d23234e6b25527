package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

// children are what this program does as a process of its own, so that each is measured alone.
var children = map[string]func(ctx context.Context, path string) (result any, err error){"duckdb": runDuckDB, "count": timeCount}

// runDuckDB runs a script on the DuckDB that Winnow embeds, and returns what its SELECTs return.
func runDuckDB(ctx context.Context, path string) (any, error) {
	var script []string
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &script)
	}
	if err != nil {
		return nil, err
	}
	db, err := filereader.OpenDuckDB(map[string]string{"temp_directory": filepath.Join(filepath.Dir(path), "spill")})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	sizes := map[string]uint64{}
	for _, statement := range script {
		if !strings.HasPrefix(statement, "SELECT") {
			_, err = db.ExecContext(ctx, statement)
		} else if err = db.QueryRowContext(ctx, "SELECT to_json(row)::VARCHAR FROM ("+statement+") AS row").Scan(&data); err == nil {
			err = json.Unmarshal(data, &sizes)
		}
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

const (
	tenTags      = "(viewed1 | viewed3 | fan0 | bought0) & (active2 | priced4) & !spent5 - (profile0 | frequent6) | viewed8"
	countRepeats = 101
)

// timeCount returns the median time to parse and count an expression of ten tags that are loaded.
func timeCount(ctx context.Context, storePath string) (any, error) {
	store, err := runs.OpenStore(ctx, storePath)
	if err != nil {
		return nil, err
	}
	run, err := store.Open(ctx, "")
	if err != nil {
		return nil, err
	}
	var times []time.Duration
	for range 1 + countRepeats {
		start := time.Now()
		node, err := expr.Parse(tenTags)
		if err != nil {
			return nil, err
		}
		members, err := run.Evaluate(ctx, node)
		if err != nil {
			return nil, err
		}
		members.Count()
		times = append(times, time.Since(start))
	}
	loaded := times[1:]
	slices.Sort(loaded)
	return loaded[countRepeats/2], nil
}
