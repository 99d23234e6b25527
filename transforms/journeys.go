package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling"
)

// FollowJourneys runs the SQL of a funnel or a retention table, walks each entity's timeline, and stores the totals for
// [profiling.JourneyJob.Answer].
func FollowJourneys(s beam.Scope, job *profiling.JourneyJob) {
	shares := runStage(s, "ScanEvents", job, taskNumbers(s, job.Tasks))
	runStage(s, "WalkTimelines", job, beam.Reshuffle(s, shares))
}

func openScans(_ context.Context, job *profiling.JourneyJob) (*stageWorker, error) {
	return &stageWorker{work: working(job.ID, func(ctx context.Context, task int) (any, counts, error) {
		written, err := job.Scan(ctx, task)
		return written, counts{"events": written.Count()}, err
	})}, nil
}

func dealTimelines(_ context.Context, job *profiling.JourneyJob, tasks []profiling.Scanned) ([][]byte, error) {
	return encodeEach(job.Shares(tasks))
}

func openTimelines(_ context.Context, job *profiling.JourneyJob) (*stageWorker, error) {
	return &stageWorker{work: working(job.ID, func(ctx context.Context, share profiling.JourneyShare) (any, counts, error) {
		return share, nil, job.Count(ctx, share)
	})}, nil
}

func commitAnswer(ctx context.Context, job *profiling.JourneyJob, shares []profiling.JourneyShare) ([][]byte, error) {
	return nil, job.Commit(ctx, shares)
}
