package profiling_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

func (p *testProject) wantComputed(run *runs.Run, want string) {
	p.Helper()
	got := slices.DeleteFunc(run.Names(runs.Tag, runs.Audience), func(name string) bool { return run.Sets[name].Pack != run.ID })
	if !slices.Equal(got, strings.Fields(want)) {
		p.Errorf("computed %v, want %s", got, want)
	}
}

func TestRerunComputesOnlyWhatChanged(t *testing.T) {
	p := newShop(t, `
tags:
  ann: {template: named, params: {name: Ann}}
  cup: {template: item, params: {items: [cup]}}
  tea: {template: item, params: {items: [tea]}}
  basket: {template: basket, params: {least: 0}}
  recent: {template: since, params: {start: stat_date - 1d}}
audiences: {mixed: tea | ann, others: "!cup"}
`)
	p.wantComputed(p.run(), "ann basket cup mixed others recent tea")
	if run := p.run(); run.Queries != 0 {
		t.Errorf("an unchanged project ran %d queries", run.Queries)
	}
	p.edit("winnow.yaml", "[tea]", "[pot]")
	p.wantComputed(p.run(), "mixed tea")
	p.edit("templates/since.sql", "orders", "orders o")
	p.wantComputed(p.run(), "recent")
	p.edit("users.csv", "5,Eve,", "5,Eve,\n6,Ann,")
	run := p.run()
	p.wantComputed(run, "ann mixed others")
	p.want(run, "mixed", "1=cup+tea 3=pot 6=", "basket")
	p.want(run, "others", "2 3 5 6")
	p.wantComputed(p.runWith(profiling.Options{Day: march10.AddDate(0, 0, -1)}), "recent")
	p.edit("winnow.yaml", "tags:", "timezone: Asia/Shanghai\ntags:")
	p.wantComputed(p.run(), "ann basket cup mixed others recent tea")
}

func TestClockAndRandomnessAreNeverCached(t *testing.T) {
	p := newShop(t, "tags:\n  t: {template: t}")
	for _, sql := range []string{
		"users WHERE random() < 2", "users WHERE current_date > DATE '2000-01-01'", "users USING SAMPLE 3",
		"users TABLESAMPLE 3 ROWS", "users WHERE unix_timestamp() > 0", "users WHERE now() IS NOT NULL",
	} {
		p.write("templates/t.sql", "SELECT id AS xxid FROM "+sql)
		p.run()
		if run := p.run(); run.Sets["t"].Pack != run.ID {
			t.Errorf("%s was reused", sql)
		}
	}
}

func TestRunsCompareAcrossDictionaries(t *testing.T) {
	p := newShop(t, "tags: {recent: {template: since, params: {start: stat_date - 40d}}}")
	p.edit("winnow.yaml", "date: day", "date: none")
	evaluate := func(run *runs.Run) *runs.Members { return must(run.Evaluate(t.Context(), expr.Named("recent"))) }
	before := evaluate(p.runWith(profiling.Options{Day: march10.AddDate(0, -1, 0)})) // 1 and 2
	for _, partitions := range []string{"2", "5"} {                                  // another count starts a new dictionary
		p.edit("winnow.yaml", "partitions: 2", "partitions: "+partitions)
		now := evaluate(p.run()) // 1, 2 and 3
		entered, left := must(now.Without(t.Context(), before)), must(before.Without(t.Context(), now))
		if shared := must(now.Overlap(t.Context(), before)); entered.Count() != 1 || left.Count() != 0 || shared != 2 {
			t.Errorf("%s partitions: %d entered, %d left and %d stayed, want 1, 0 and 2", partitions, entered.Count(), left.Count(), shared)
		}
	}
}

func TestLatestRunAndPruning(t *testing.T) {
	p := newShop(t, "tags:\n  bought: {template: bought}\n  recent: {template: since, params: {start: stat_date}}")
	p.edit("winnow.yaml", "date: day", "date: none")
	var published []string
	for _, daysAgo := range []int{3, 2, 0, 1} {
		published = append(published, p.runWith(profiling.Options{Day: march10.AddDate(0, 0, -daysAgo)}).ID)
	}
	if pruned := must(p.store.Prune(t.Context(), 1)); !slices.Equal(pruned.Versions, published[:2]) || pruned.Files == 0 {
		t.Errorf("pruned %+v, want the runs %v and their files", pruned, published[:2])
	}
	latest := must(p.store.Open(t.Context(), ""))
	if latest.ID != published[2] {
		t.Errorf("the latest run is of %s", latest.Day)
	}
	p.want(latest, "bought - recent", "2 3 4") // bought is in a file of the first run
	p.want(must(p.store.Open(t.Context(), "2024-03-09")), "recent", "3")
}

func TestOnlyOneOfTwoRacingRunsIsPublished(t *testing.T) {
	p := newShop(t, "tags: {bought: {template: bought}}")
	slow := must(p.definitions().Plan(t.Context(), p.store, profiling.Options{Day: march10}))
	fast := p.run()
	p.wantError(slow.Compute(t.Context()), "run "+fast.ID+" was published while this one was computed")
}

// A runner may repeat any element, and hand on the results of all attempts.
func TestStagesCanBeRetried(t *testing.T) {
	p := newShop(t, "tags: {bought: {template: bought}, country: {template: country, group: true}}")
	ctx := t.Context()
	handle := must(must(p.definitions().Plan(ctx, p.store, profiling.Options{Day: march10})).Save(ctx))
	worker := &profiling.Worker{Job: must(handle.Load(ctx))}
	defer worker.Close()
	var fragments []profiling.Fragment
	for task := range worker.Tasks {
		fragments = append(fragments, must(worker.Run(ctx, task)), must(worker.Run(ctx, task)))
	}
	_, err := worker.Shares(slices.Clone(fragments[2:]))
	p.wantError(err, "tasks have finished")
	var parts []profiling.Part
	for _, share := range must(worker.Shares(fragments)) {
		parts = append(parts, must(worker.Combine(ctx, share)), must(worker.Combine(ctx, share)))
	}
	p.wantError(worker.Publish(ctx), "ended before its run was complete")
	for range 2 {
		if err := must(handle.Load(ctx)).Commit(ctx, slices.Clone(parts)); err != nil {
			t.Fatal(err)
		}
	}
	if err := worker.Publish(ctx); err != nil {
		t.Fatal(err)
	}
	run := must(p.store.Open(ctx, ""))
	p.want(run, "bought & country[France]", "1 4")
	if set := run.Sets["bought"]; set.Count != 4 || set.Dropped != 1 {
		t.Errorf("bought counts %d ids and %d rows without, want 4 and 1", set.Count, set.Dropped)
	}
}
