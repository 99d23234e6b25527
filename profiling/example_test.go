package profiling_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/schema/config"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	project, err := config.Parse(dir, []byte(`
tags:
  even: {template: multiples, params: {of: 2}}
  tens: {template: multiples, params: {of: 10}}
audiences:
  other_even: even - tens`))
	if err != nil {
		panic(err)
	}
	multiples, err := profiling.ParseTemplate("multiples", "SELECT i AS xxid FROM range(100) t(i) WHERE i % ${of} = 0")
	if err != nil {
		panic(err)
	}
	definitions := profiling.NewDefinitions(project)
	definitions.Propose("multiples", multiples)

	store, err := runs.OpenStore(ctx, dir)
	if err != nil {
		panic(err)
	}
	job, err := definitions.Plan(ctx, store, profiling.Options{Day: time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)})
	if err != nil {
		panic(err)
	}
	if err := job.Compute(ctx); err != nil {
		panic(err)
	}
	run := job.Manifest
	fmt.Println(run.Day, run.Sets["other_even"].Count, "ids from", run.Queries, "query")
	// Output: 2024-03-10 40 ids from 1 query
}
