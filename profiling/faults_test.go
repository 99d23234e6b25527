package profiling_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
)

func (p *testProject) wantAbsent(run *runs.Run, names ...string) {
	p.Helper()
	if len(run.Absent) != len(names) || slices.ContainsFunc(names, func(name string) bool { return run.Absent[name].Cause != runs.Failed }) {
		p.Errorf("the run lacks %+v, want %v to have failed", run.Absent, names)
	}
}

func TestATagFailsWithoutTheOthersOfItsTemplate(t *testing.T) {
	p := newShop(t, `
tags:
  a_tea: {template: matching, params: {pattern: "t.a"}}
  b_broken: {template: matching, params: {pattern: "("}}
  c_cup: {template: matching, params: {pattern: "cu"}}
audiences: {inner: a_tea - b_broken, outer: inner | c_cup, both: a_tea & c_cup}`)
	p.write("templates/matching.sql", "SELECT user_id AS xxid, item AS p FROM orders WHERE regexp_matches(item, ${pattern})")
	run := p.runWith(profiling.Options{KeepGoing: true, Cores: 2})
	p.wantAbsent(run, "b_broken", "inner", "outer")
	p.want(run, "c_cup", "1=cup 4=cup", "c_cup")
	p.want(run, "both", "1")
}

func TestATimeOutCostsOnlyItsTag(t *testing.T) {
	p := newShop(t, "tags: {endless: {template: endless}, buyer: {template: bought}}")
	p.edit("winnow.yaml", "partitions: 2", "partitions: 2, timeout: 5s")
	p.write("templates/endless.sql", "SELECT max(hash(range)) AS xxid FROM range(1000000000000000)")
	run := p.runWith(profiling.Options{KeepGoing: true})
	p.wantAbsent(run, "endless")
	p.wantError(run.Failure(), "tag endless", "runs.timeout")
	p.want(run, "buyer", "1 2 3 4")
}

// A runner may repeat a stage, and give later stages some results of each attempt.
func TestAFaultInAnyAttemptThatIsUsedCounts(t *testing.T) {
	p := newShop(t, "tags: {buyer: {template: bought}, fixed: {template: fixed}}")
	p.write("templates/fixed.sql", "SELECT 1 AS xxid")
	ctx := p.Context()
	job := must(p.definitions().Plan(ctx, p.store, profiling.Options{Day: march10, KeepGoing: true}))
	attempt := func() (parts []profiling.Part) {
		worker := &profiling.Worker{Job: job}
		defer worker.Close()
		var fragments []profiling.Fragment
		for task := range job.Tasks {
			fragments = append(fragments, must(worker.Run(ctx, task)))
		}
		for _, share := range must(job.Shares(fragments)) {
			parts = append(parts, must(worker.Combine(ctx, share)))
		}
		return parts
	}
	sound := attempt()
	if err := os.Remove(filepath.Join(p.dir, "orders.csv")); err != nil {
		t.Fatal(err)
	}
	spoiled := attempt()
	if err := job.Commit(ctx, []profiling.Part{sound[0], spoiled[1]}); err != nil {
		t.Fatal(err)
	}
	if err := job.Publish(ctx); err != nil {
		t.Fatal(err)
	}
	p.wantAbsent(must(p.store.Open(ctx, "")), "buyer")
}

func TestRunsThatShareAListingSeeTheSameFiles(t *testing.T) {
	p := newShop(t, "tags: {buyer: {template: bought}}")
	p.edit("winnow.yaml", "path: orders.csv, date: day", "path: orders*.csv")
	options := profiling.Options{Listing: &profiling.Listing{}}
	p.runWith(options)
	p.write("orders2.csv", "user_id,day,item,amount\n5,2024-03-10,tea,1\n")
	options.Force = true
	p.want(p.runWith(options), "buyer", "1 2 3 4")
	p.want(p.run(), "buyer", "1 2 3 4 5")
}
