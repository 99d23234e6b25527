package pipelines

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
	"github.com/winnow-project/winnow/transforms"
)

// launcherSurveyBytes is how much the launcher surveys sooner than a cluster would start a job for it.
const launcherSurveyBytes = 1 << 30

// PlanRanges does the pass over the rows that [sstio.Snapshot.Plan] needs of a capture. For other snapshots it does nothing.
// out is where the build publishes.
func PlanRanges(ctx context.Context, runner Runner, snapshot *sstio.Snapshot, table *schema.Table, out string) error {
	stretches := snapshot.Stretches(table)
	if len(stretches) == 0 {
		return nil
	}
	if !runner.IsLocal() && snapshot.Size() < launcherSurveyBytes {
		runner = Runner{Report: runner.Report}
	}
	if runner.Report != nil {
		defer transforms.Watch(snapshot.ID, runner.Report.Start("Planning", int64(len(stretches)), "steps"))()
	}
	return Run(ctx, runner, func(s beam.Scope) { transforms.PlanRanges(s, snapshot, table, stretches) }, out, snapshot.URL)
}

// BuildIndex builds a shard from each range of a snapshot, and writes the manifest that lists them.
func BuildIndex(ctx context.Context, runner Runner, job indexer.Job, snapshot *sstio.Snapshot, ranges []sstio.Range) error {
	var rows int64
	for _, r := range ranges {
		rows += r.Rows()
	}
	if runner.Report != nil {
		defer transforms.Watch(job.ID, runner.Report.Start("Building", rows, progress.Rows))()
	}
	// With the small ranges last, the cores finish together.
	ranges = slices.SortedStableFunc(slices.Values(ranges), func(a, b sstio.Range) int { return cmp.Compare(b.PayloadBytes(), a.PayloadBytes()) })
	return Run(ctx, runner, func(s beam.Scope) { transforms.BuildIndex(s, job, sstbeam.Planned(s, ranges)) }, job.Out, snapshot.URL)
}
