package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// BuildIndex makes a shard of each range in a PCollection<[]byte> from sstbeam.Planned, and then stores the manifest
// that lists the shards. The job and its ranges come from [indexer.Build.Plan].
func BuildIndex(s beam.Scope, job indexer.Job, ranges beam.PCollection) {
	runStage(s, "BuildShards", job, ranges)
}

func openShards(ctx context.Context, encoded []byte) (*stageWorker, error) {
	job, err := decode[indexer.Job](encoded)
	if err != nil {
		return nil, err
	}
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
