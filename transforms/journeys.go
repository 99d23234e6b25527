package transforms

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling/events"
	"github.com/winnow-project/winnow/profiling/journey"
)

func init() {
	beam.RegisterDoFn(&scanEventsFn{})
	beam.RegisterDoFn(dealEventShares)
	beam.RegisterDoFn(&walkTimelinesFn{})
	beam.RegisterDoFn(&commitAnswerFn{})
}

var eventCount = beam.NewCounter("winnow", "events")

// JourneyJob is a journey.Job as JSON.
type JourneyJob []byte

func (encoded JourneyJob) decode() (job *journey.Job, err error) {
	err = json.Unmarshal(encoded, &job)
	return job, err
}

// ScanEvents runs a job's SQL and deals the events out by id. It returns a PCollection<[]byte> with an events.Written as JSON for each task.
func ScanEvents(s beam.Scope, job JourneyJob, tasks int) beam.PCollection {
	s = s.Scope("ScanEvents")
	numbers := make([][]byte, tasks)
	for i := range numbers {
		numbers[i], _ = json.Marshal(i) // A number always encodes.
	}
	return beam.ParDo(s, &scanEventsFn{Job: job}, beam.Reshuffle(s, beam.CreateList(s, numbers)))
}

// WalkTimelines counts the entities share by share. It takes the output of ScanEvents,
// and returns a PCollection<[]byte> with each journey.Share as JSON once it is counted.
func WalkTimelines(s beam.Scope, job JourneyJob, written beam.PCollection) beam.PCollection {
	s = s.Scope("WalkTimelines")
	shares := beam.ParDo(s, dealEventShares, gatherRunElements(s, written))
	return beam.ParDo(s, &walkTimelinesFn{Job: job}, beam.Reshuffle(s, shares))
}

// CommitAnswer adds up the output of WalkTimelines and stores the job's answer.
func CommitAnswer(s beam.Scope, job JourneyJob, shares beam.PCollection) {
	s = s.Scope("CommitAnswer")
	beam.ParDo0(s, &commitAnswerFn{Job: job}, gatherRunElements(s, shares))
}

// journeyBundle runs a bundle's elements on the pool, and emits their results as JSON.
type journeyBundle[Element, Result any] struct {
	job   *journey.Job
	tasks bundleTasks[Result]
}

func (b *journeyBundle[Element, Result]) start(ctx context.Context, job JourneyJob, data []byte, work func(*journey.Job, context.Context, Element) (Result, error)) error {
	var element Element
	err := json.Unmarshal(data, &element)
	if err == nil && b.job == nil {
		b.job, err = job.decode()
	}
	if err != nil {
		return err
	}
	return b.tasks.start(ctx, func(ctx context.Context) (Result, error) {
		defer taskOf(b.job.ID).Add(1)
		return work(b.job, ctx, element)
	})
}

func (b *journeyBundle[Element, Result]) finish(emit func(Result) error) error {
	var emitErr error
	err := b.tasks.finish(func(result Result) { emitErr = errors.Join(emitErr, emit(result)) })
	return errors.Join(err, emitErr)
}

type scanEventsFn struct {
	Job JourneyJob

	bundle journeyBundle[int, events.Written]
}

func (fn *scanEventsFn) ProcessElement(ctx context.Context, task []byte, _ func([]byte)) error {
	return fn.bundle.start(ctx, fn.Job, task, (*journey.Job).Scan)
}

func (fn *scanEventsFn) FinishBundle(ctx context.Context, emit func([]byte)) error {
	return fn.bundle.finish(func(written events.Written) error {
		eventCount.Inc(ctx, written.Events)
		return emitJSON(emit, written)
	})
}

func dealEventShares(_ string, next func(*[]byte) bool, emit func([]byte)) error {
	tasks, err := decodeGathered[events.Written](next)
	var share journey.Share
	for _, written := range tasks {
		share.Written = share.Written.Plus(written)
	}
	for ; share.Number < events.Shares && err == nil; share.Number++ {
		err = emitJSON(emit, share)
	}
	return err
}

type walkTimelinesFn struct {
	Job JourneyJob

	bundle journeyBundle[journey.Share, journey.Share]
}

func (fn *walkTimelinesFn) ProcessElement(ctx context.Context, share []byte, _ func([]byte)) error {
	return fn.bundle.start(ctx, fn.Job, share, func(job *journey.Job, ctx context.Context, share journey.Share) (journey.Share, error) {
		return share, job.Count(ctx, share)
	})
}

func (fn *walkTimelinesFn) FinishBundle(_ context.Context, emit func([]byte)) error {
	return fn.bundle.finish(func(share journey.Share) error { return emitJSON(emit, share) })
}

type commitAnswerFn struct{ Job JourneyJob }

func (fn *commitAnswerFn) ProcessElement(ctx context.Context, _ string, next func(*[]byte) bool) error {
	job, err := fn.Job.decode()
	if err != nil {
		return err
	}
	shares, err := decodeGathered[journey.Share](next)
	if err != nil {
		return err
	}
	return userError(job.Commit(ctx, shares))
}
