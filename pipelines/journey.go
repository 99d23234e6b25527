package pipelines

import (
	"context"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/transforms"
)

// RunJourney runs a planned job and returns its answer.
func RunJourney(ctx context.Context, runner Runner, job *profiling.JourneyJob, report progress.Reporter) (_ *profiling.JourneyAnswer, err error) {
	if runner.Name == "" || runner.Name == "direct" {
		job.KeepInProcess()
	}
	defer func() { err = errors.Join(err, job.Clean(context.WithoutCancel(ctx))) }()
	answer, failure := followJourneys(ctx, runner, job, report)
	if failure == nil || ctx.Err() != nil || !job.GiveUpKeptDays() {
		return answer, failure
	}
	if answer, err = followJourneys(ctx, runner, job, report); err == nil {
		report.Notice("The sources were read whole, as their kept days failed: %v", failure)
	}
	return answer, err
}

func followJourneys(ctx context.Context, runner Runner, job *profiling.JourneyJob, report progress.Reporter) (*profiling.JourneyAnswer, error) {
	defer transforms.Watch(job.ID, report.Start("Following events", int64(job.Steps()), "steps"))()
	if err := Run(ctx, runner, func(s beam.Scope) { transforms.FollowJourneys(s, job) }, job.URLs()...); err != nil {
		return nil, err
	}
	return job.Answer(ctx)
}
