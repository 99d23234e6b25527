package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/internal/refs"
	"github.com/winnow-project/winnow/profiling"
)

// ComputeAudiences runs a saved job's SQL, evaluates its audiences partition by partition, and stores its run's manifest.
// The handle comes from [profiling.Job.Save].
func ComputeAudiences(s beam.Scope, job profiling.Handle, tasks int) {
	partitions := runStage(s, "RunTagTasks", job, taskNumbers(s, tasks))
	runStage(s, "CombineSets", job, beam.Reshuffle(s, partitions))
}

// audienceWorkers gives all bundles of a job in this process one worker, and so one SQL session and its memory limit.
var audienceWorkers refs.Pool[profiling.Handle, *profiling.Worker]

func holdAudienceWorker(ctx context.Context, handle profiling.Handle) (worker *profiling.Worker, release func() error, err error) {
	return audienceWorkers.Hold(ctx, handle, func() (*profiling.Worker, error) {
		job, err := handle.Load(ctx)
		return &profiling.Worker{Job: job}, err
	})
}

func openTagTasks(ctx context.Context, handle profiling.Handle) (*stageWorker, error) {
	worker, release, err := holdAudienceWorker(ctx, handle)
	if err != nil {
		return nil, err
	}
	return &stageWorker{release: release, work: working(worker.Manifest.ID, func(ctx context.Context, task int) (any, counts, error) {
		fragment, err := worker.Run(ctx, task)
		return fragment, counts{"tag_rows": fragment.Rows}, err
	})}, nil
}

func dealPartitions(ctx context.Context, handle profiling.Handle, fragments []profiling.Fragment) ([][]byte, error) {
	job, err := handle.Load(ctx)
	if err != nil {
		return nil, err
	}
	shares, err := job.Shares(fragments)
	if err != nil {
		return nil, err
	}
	return encodeEach(shares)
}

func openPartitions(ctx context.Context, handle profiling.Handle) (*stageWorker, error) {
	worker, release, err := holdAudienceWorker(ctx, handle)
	if err != nil {
		return nil, err
	}
	return &stageWorker{release: release, work: working(worker.Manifest.ID, func(ctx context.Context, share profiling.Share) (any, counts, error) {
		part, err := worker.Combine(ctx, share)
		return part, nil, err
	})}, nil
}

func commitRun(ctx context.Context, handle profiling.Handle, parts []profiling.Part) ([][]byte, error) {
	job, err := handle.Load(ctx)
	if err != nil {
		return nil, err
	}
	return nil, job.Commit(ctx, parts)
}
