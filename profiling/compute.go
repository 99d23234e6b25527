package profiling

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Compute takes the job through all its stages in this process, without Beam, and publishes its run.
func (j *Job) Compute(ctx context.Context) error {
	worker := &Worker{Job: j}
	defer worker.Close()
	defer func() { _ = j.Clean(context.WithoutCancel(ctx)) }() // Pruning takes what is left.
	fragments, err := inParallel(ctx, len(j.Tasks), worker.Run)
	if err != nil {
		return err
	}
	shares, err := j.Shares(fragments)
	if err != nil {
		return err
	}
	parts, err := inParallel(ctx, len(shares), func(ctx context.Context, i int) (Part, error) { return worker.Combine(ctx, shares[i]) })
	if err != nil {
		return err
	}
	if err := j.Commit(ctx, parts); err != nil {
		return err
	}
	return j.Publish(ctx)
}

func inParallel[T any](ctx context.Context, count int, work func(context.Context, int) (T, error)) ([]T, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	results := make([]T, count)
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = work(ctx, i)
			return err
		})
	}
	return results, group.Wait()
}
