package pipelines

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/internal/indexer"
	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/transforms"
)

// BuildIndex builds a shard from each range of a snapshot, and writes the manifest that lists them.
func BuildIndex(ctx context.Context, runner Runner, job indexer.Job, snapshot *sstio.Snapshot, ranges []sstio.Range) error {
	if len(ranges) == 0 { // With no element, no stage would run.
		return job.WriteManifest(ctx, nil)
	}
	var rows int64
	descriptors := make([][]byte, len(ranges))
	for i, r := range ranges {
		var err error
		if descriptors[i], err = r.MarshalBinary(); err != nil {
			return err
		}
		rows += r.Rows()
	}
	if runner.Report != nil {
		defer transforms.Watch(job.ID, runner.Report.Start("Building", rows, progress.Rows))()
	}
	return Run(ctx, runner, func(s beam.Scope) {
		spread := beam.Reshuffle(s, beam.CreateList(s, descriptors))
		transforms.WriteManifest(s, job, transforms.BuildShards(s, job, spread))
	}, job.Out, snapshot.URL)
}
