package pipelines

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/profiling/events"
	"github.com/winnow-project/winnow/profiling/journey"
	"github.com/winnow-project/winnow/transforms"
)

// Journey adds the graph of a funnel or a retention table: SQL, then each entity's timeline, then the totals.
func Journey(s beam.Scope, job transforms.JourneyJob, tasks int) {
	written := transforms.ScanEvents(s, job, tasks)
	shares := transforms.WalkTimelines(s, job, written)
	transforms.CommitAnswer(s, job, shares)
}

// RunJourney runs a planned job and returns its answer.
func RunJourney(ctx context.Context, runner Runner, job *journey.Job, report progress.Reporter) (_ *journey.Answer, err error) {
	job.Shelf.InProcess = runner.Name == "" || runner.Name == "direct"
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, job.Shelf.Clear(context.WithoutCancel(ctx))) }()
	defer transforms.Watch(job.ID, report.Start("Following events", int64(job.Tasks+events.Shares), "steps"))()
	if err := Run(ctx, runner, func(s beam.Scope) { Journey(s, encoded, job.Tasks) }, job.URLs()...); err != nil {
		return nil, err
	}
	return job.Answer(ctx)
}
