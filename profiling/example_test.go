package profiling_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/template"
	"github.com/winnow-project/winnow/schema/config"
)

func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	definitions := profiling.NewDefinitions(must(config.Parse(dir, []byte(`
tags:
  even: {template: multiples, params: {of: 2}}
  tens: {template: multiples, params: {of: 10}}
audiences:
  other_even: even - tens`))))
	definitions.Propose("multiples", must(template.Parse("multiples.sql", "SELECT i AS xxid FROM range(100) t(i) WHERE i % ${of} = 0")))

	store := must(runs.OpenStore(ctx, dir))
	job := must(definitions.Plan(ctx, store, profiling.Options{Day: time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)}))
	if err := job.Compute(ctx); err != nil {
		panic(err)
	}
	run := must(store.Open(ctx, ""))
	fmt.Println(run.Day, run.Sets["other_even"].Count, "ids from", run.Queries, "query")
	// Output: 2024-03-10 40 ids from 1 query
}
