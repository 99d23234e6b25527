package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/internal/indexer"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

func init() {
	beam.RegisterDoFn(&buildShardsFn{})
	beam.RegisterDoFn(&writeManifestFn{})
}

var (
	rowsRead     = beam.NewCounter("winnow", "rows_read")
	rowsWithheld = beam.NewCounter("winnow", "rows_withheld")
	rowsFiltered = beam.NewCounter("winnow", "rows_filtered")
	rowsRejected = beam.NewCounter("winnow", "rows_rejected")
	rowsIndexed  = beam.NewCounter("winnow", "rows_indexed")
)

// BuildShards reads, maps, encodes and stores each range of a PCollection<[]byte> of sstio.Range.
// It returns a PCollection<KV<string, []byte>> of the job's id and each pb.RangeResult.
func BuildShards(s beam.Scope, job indexer.Job, ranges beam.PCollection) beam.PCollection {
	return beam.ParDo(s.Scope("BuildShards"), &buildShardsFn{Job: job}, ranges)
}

type buildShardsFn struct {
	Job indexer.Job

	worker *indexer.Worker
	tasks  bundleTasks[*pb.RangeResult]
}

func (fn *buildShardsFn) Setup(ctx context.Context) (err error) {
	fn.worker, err = indexer.NewWorker(ctx, fn.Job)
	return userError(err)
}

func (fn *buildShardsFn) ProcessElement(ctx context.Context, element []byte, _ func(string, []byte)) error {
	var rows sstio.Range
	if err := rows.UnmarshalBinary(element); err != nil {
		return err
	}
	return fn.tasks.start(ctx, func(ctx context.Context) (*pb.RangeResult, error) {
		return fn.worker.BuildRange(ctx, rows, taskOf(fn.Job.ID))
	})
}

func (fn *buildShardsFn) FinishBundle(ctx context.Context, emit func(string, []byte)) error {
	return fn.tasks.finish(func(result *pb.RangeResult) {
		rowsRead.Inc(ctx, result.Stats.Rows)
		rowsWithheld.Inc(ctx, result.Stats.Withheld)
		rowsFiltered.Inc(ctx, result.Stats.Filtered)
		rowsRejected.Inc(ctx, result.Stats.Rejected)
		rowsIndexed.Inc(ctx, result.Stats.Indexed)
		if encoded, err := proto.Marshal(result); err == nil { // Otherwise the manifest is refused for lack of it.
			emit(fn.Job.ID, encoded)
		}
	})
}

// WriteManifest gathers the output of BuildShards and stores the package's manifest, for the launcher to publish.
func WriteManifest(s beam.Scope, job indexer.Job, results beam.PCollection) {
	s = s.Scope("WriteManifest")
	beam.ParDo0(s, &writeManifestFn{Job: job}, beam.GroupByKey(s, results))
}

type writeManifestFn struct {
	Job indexer.Job
}

func (fn *writeManifestFn) ProcessElement(ctx context.Context, _ string, next func(*[]byte) bool) error {
	var results []*pb.RangeResult
	for element := []byte(nil); next(&element); {
		result := &pb.RangeResult{}
		if err := proto.Unmarshal(element, result); err != nil {
			return err
		}
		results = append(results, result)
	}
	return userError(fn.Job.WriteManifest(ctx, results))
}
