package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling/journey"
)

// FollowJourneys runs the SQL of a funnel or a retention table, walks each entity's timeline, and stores the totals for
// [journey.Job.Answer].
func FollowJourneys(s beam.Scope, job *journey.Job) {
	shares := runStage(s, "ScanEvents", job, taskNumbers(s, job.Tasks))
	runStage(s, "WalkTimelines", job, beam.Reshuffle(s, shares))
}

func openScans(_ context.Context, encoded []byte) (*stageWorker, error) {
	job, err := decode[*journey.Job](encoded)
	if err != nil {
		return nil, err
	}
	return &stageWorker{work: working(job.ID, func(ctx context.Context, task int) (any, counts, error) {
		written, err := job.Scan(ctx, task)
		return written, counts{"events": written.Events}, err
	})}, nil
}

func dealTimelines(_ context.Context, job *journey.Job, tasks []journey.Scanned) ([][]byte, error) {
	return encodeEach(job.Shares(tasks))
}

func openTimelines(_ context.Context, encoded []byte) (*stageWorker, error) {
	job, err := decode[*journey.Job](encoded)
	if err != nil {
		return nil, err
	}
	return &stageWorker{work: working(job.ID, func(ctx context.Context, share journey.Share) (any, counts, error) {
		return share, nil, job.Count(ctx, share)
	})}, nil
}

func commitAnswer(ctx context.Context, job *journey.Job, shares []journey.Share) ([][]byte, error) {
	return nil, job.Commit(ctx, shares)
}
