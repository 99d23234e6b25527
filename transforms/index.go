package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// BuildIndex makes a shard of each range in a PCollection<[]byte> from sstbeam.Planned, and then stores the manifest
// that lists the shards. The job and its ranges come from [indexer.Build.Plan]. Call [indexer.Build.Publish] once the
// pipeline has run.
func BuildIndex(s beam.Scope, job indexer.Job, ranges beam.PCollection) {
	if job.Ranges == 0 { // With no element, a stage never gathers.
		beam.ParDo0(s.Scope("WriteEmptyManifest"), &emptyIndexFn{Job: job}, beam.Impulse(s))
		return
	}
	runStage(s, "BuildShards", job, ranges)
}

func init() { beam.RegisterDoFn(&emptyIndexFn{}) }

type emptyIndexFn struct{ Job indexer.Job }

func (fn *emptyIndexFn) ProcessElement(ctx context.Context, _ []byte) error {
	return userError(fn.Job.WriteManifest(ctx, nil))
}

func openShards(ctx context.Context, job indexer.Job) (*stageWorker, error) {
	worker, err := indexer.NewWorker(ctx, job)
	if err != nil {
		return nil, err
	}
	return &stageWorker{work: func(ctx context.Context, element []byte) (any, counts, error) {
		var rows sstio.Range
		if err := rows.UnmarshalBinary(element); err != nil {
			return nil, nil, err
		}
		built, err := worker.BuildRange(ctx, rows, taskOf(job.ID))
		if err != nil {
			return nil, nil, err
		}
		return built, counts{
			"rows_read": built.Stats.Rows, "rows_withheld": built.Stats.Withheld, "rows_filtered": built.Stats.Filtered,
			"rows_rejected": built.Stats.Rejected, "rows_indexed": built.Stats.Indexed,
		}, nil
	}}, nil
}

func writeManifest(ctx context.Context, job indexer.Job, built []*pb.RangeResult) ([][]byte, error) {
	return nil, job.WriteManifest(ctx, built)
}
