package pipelines

import (
	"context"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/transforms"
)

// RunAudiences runs a planned job and publishes its run.
func RunAudiences(ctx context.Context, runner Runner, job *profiling.Job, report progress.Reporter) (err error) {
	handle, err := job.Save(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, job.Clean(context.WithoutCancel(ctx))) }()
	defer transforms.Watch(handle.ID, report.Start("Computing audiences", int64(job.Steps()), "steps"))()
	if err := Run(ctx, runner, func(s beam.Scope) { transforms.ComputeAudiences(s, handle, job.TaskCount()) }, job.URLs()...); err != nil {
		return err
	}
	return job.Publish(ctx)
}
