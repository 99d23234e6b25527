package profiling_test

import (
	"slices"
	"testing"

	"github.com/winnow-project/winnow/profiling"
)

func TestIDsThatOutgrowTheirMemoryAreWrittenOut(t *testing.T) {
	t.Parallel()
	const rows = " FROM range(150000) AS t(i)"
	content := files{
		"templates/plain.sql":   "SELECT repeat('u', 40) || i % 100000 AS xxid" + rows,
		"templates/valued.sql":  "SELECT repeat('u', 40) || i % 100000 AS xxid, i % 7 AS p" + rows + " GROUP BY ALL",
		"templates/grouped.sql": "SELECT repeat('u', 40) || i % 100000 AS xxid, 'g' || i // 1500 AS p" + rows,
		"templates/did.sql":     `SELECT repeat('u', 40) || i % 100000 AS xxid, TIMESTAMP '2024-03-01' + to_seconds(i) AS "time"` + rows,
		"winnow.yaml": "runs: {path: runs, memory: 4GB}\nfunnels: {again: {window: 2d, steps: [{template: did, name: first}, {template: did, name: second}]}}\n" +
			"tags: {plain: {template: plain}, valued: {template: valued}, grouped: {template: grouped, group: true}, back: {funnel: again, reached: second}}",
	}
	ample, tight := newProject(t, content), newProject(t, content)
	tight.edit("winnow.yaml", "4GB", "96MB")
	job := must(tight.definitions().Plan(t.Context(), tight.store, profiling.Options{Day: march10}))
	worker := &profiling.Worker{Job: job}
	defer worker.Close()
	for task := range job.TaskCount() {
		if fragment := must(worker.Run(t.Context(), task)); len(fragment.Spilled) == 0 {
			t.Errorf("task %d has held all of its %d rows: %v", task, fragment.Rows, fragment.Faults)
		}
	}
	want, got := ample.run(), tight.run()
	if got.Sets["plain"].Count != 100_000 || len(got.Sets["grouped"].Members) != 100 {
		t.Fatalf("there are %d ids and %d groups", got.Sets["plain"].Count, len(got.Sets["grouped"].Members))
	}
	if got.Sets["back"].Count != 50_000 {
		t.Errorf("%d ids reach the funnel's second step", got.Sets["back"].Count)
	}
	for member, tally := range got.Sets["grouped"].Members {
		if tally.Count != 1500 {
			t.Errorf("%s has %d ids", member, tally.Count)
		}
	}
	if !slices.Equal(ample.members(want, "valued", "valued"), tight.members(got, "valued", "valued")) {
		t.Error("the values differ")
	}
}
