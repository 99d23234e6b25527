package pipelines

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
	"github.com/winnow-project/winnow/transforms"
)

// BuildIndex builds a shard from each range of a snapshot, and writes the manifest that lists them.
func BuildIndex(ctx context.Context, runner Runner, job indexer.Job, snapshot *sstio.Snapshot, ranges []sstio.Range) error {
	var rows int64
	for _, r := range ranges {
		rows += r.Rows()
	}
	if runner.Report != nil {
		defer transforms.Watch(job.ID, runner.Report.Start("Building", rows, progress.Rows))()
	}
	return Run(ctx, runner, func(s beam.Scope) { transforms.BuildIndex(s, job, sstbeam.Planned(s, ranges)) }, job.Out, snapshot.URL)
}
