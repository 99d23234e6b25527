package pipelines

import (
	"context"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling/journey"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/transforms"
)

// RunJourney runs a planned job and returns its answer.
func RunJourney(ctx context.Context, runner Runner, job *journey.Job, report progress.Reporter) (_ *journey.Answer, err error) {
	job.Shelf.InProcess = runner.Name == "" || runner.Name == "direct"
	defer func() { err = errors.Join(err, job.Shelf.Clear(context.WithoutCancel(ctx))) }()
	defer transforms.Watch(job.ID, report.Start("Following events", int64(job.Steps()), "steps"))()
	if err := Run(ctx, runner, func(s beam.Scope) { transforms.FollowJourneys(s, job) }, job.URLs()...); err != nil {
		return nil, err
	}
	return job.Answer(ctx)
}
