package transforms

import (
	"context"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// PlanRanges surveys the stretches of a capture, of which there is at least one, and saves its ranges for [sstio.Snapshot.Plan].
// Progress is reported under the snapshot's ID.
func PlanRanges(s beam.Scope, snapshot *sstio.Snapshot, table *schema.Table, stretches []sstio.Stretch) {
	spec, err := proto.Marshal(table.Spec)
	if err != nil {
		panic(err) // As Beam's own transforms do while a pipeline is being built.
	}
	elements, _ := encodeEach(stretches) // They always encode.
	runStage(s, "SurveyRows", surveyJob{ID: snapshot.ID, URL: snapshot.URL, Table: spec}, beam.Reshuffle(s, beam.CreateList(s, elements)))
}

type surveyJob struct {
	ID, URL string
	Table   []byte
}

func (job surveyJob) table() (*schema.Table, error) {
	spec := &pb.Table{}
	if err := proto.Unmarshal(job.Table, spec); err != nil {
		return nil, err
	}
	return schema.FromSpec(spec)
}

func openSurveys(_ context.Context, job surveyJob) (*stageWorker, error) {
	table, err := job.table()
	return &stageWorker{work: working(job.ID, func(ctx context.Context, stretch sstio.Stretch) (any, counts, error) {
		pieces, err := stretch.Survey(ctx, table)
		return pieces, nil, err
	})}, err
}

func savePlan(ctx context.Context, job surveyJob, pieces [][]*pb.SnapshotRange) ([][]byte, error) {
	table, err := job.table()
	if err != nil {
		return nil, err
	}
	return nil, sstio.SavePlan(ctx, job.URL, table, slices.Concat(pieces...))
}
