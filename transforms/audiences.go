package transforms

import (
	"context"
	"encoding/json"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling"
)

func init() {
	beam.RegisterDoFn(keyRunElement)
	beam.RegisterDoFn(&dealSharesFn{})
	beam.RegisterDoFn(&combineShareFn{})
	beam.RegisterDoFn(&commitRunFn{})
}

// CombineSets numbers the ids and evaluates the audiences, partition by partition. It takes the
// output of RunTagTasks, and returns a PCollection<[]byte> with a profiling.Part as JSON for each partition.
func CombineSets(s beam.Scope, job profiling.Handle, fragments beam.PCollection) beam.PCollection {
	s = s.Scope("CombineSets")
	shares := beam.ParDo(s, &dealSharesFn{Job: job}, gatherRunElements(s, fragments))
	return beam.ParDo(s, &combineShareFn{Job: job}, beam.Reshuffle(s, shares))
}

// CommitRun checks the output of CombineSets and writes the run's manifest.
func CommitRun(s beam.Scope, job profiling.Handle, parts beam.PCollection) {
	s = s.Scope("CommitRun")
	beam.ParDo0(s, &commitRunFn{Job: job}, gatherRunElements(s, parts))
}

// gatherRunElements brings all elements to one call of the next DoFn.
func gatherRunElements(s beam.Scope, elements beam.PCollection) beam.PCollection {
	return beam.GroupByKey(s, beam.ParDo(s, keyRunElement, elements))
}

func keyRunElement(element []byte) (string, []byte) { return "run", element }

func decodeGathered[T any](next func(*[]byte) bool) (all []T, err error) {
	for element := []byte(nil); next(&element); {
		var decoded T
		if err := json.Unmarshal(element, &decoded); err != nil {
			return nil, err
		}
		all = append(all, decoded)
	}
	return all, nil
}

// loadGathered returns a fresh copy of the job, and the gathered elements.
func loadGathered[T any](ctx context.Context, handle profiling.Handle, next func(*[]byte) bool) (*profiling.Job, []T, error) {
	all, err := decodeGathered[T](next)
	if err != nil {
		return nil, nil, err
	}
	job, err := handle.Load(ctx)
	return job, all, userError(err)
}

type dealSharesFn struct{ Job profiling.Handle }

func (fn *dealSharesFn) ProcessElement(ctx context.Context, _ string, next func(*[]byte) bool, emit func([]byte)) error {
	job, fragments, err := loadGathered[profiling.Fragment](ctx, fn.Job, next)
	if err != nil {
		return err
	}
	shares, err := job.Shares(fragments)
	for i := 0; i < len(shares) && err == nil; i++ {
		err = emitJSON(emit, shares[i])
	}
	return userError(err)
}

type combineShareFn struct {
	Job profiling.Handle

	bundle jobBundle[profiling.Part]
}

func (fn *combineShareFn) ProcessElement(ctx context.Context, element []byte, _ func([]byte)) error {
	var share profiling.Share
	if err := json.Unmarshal(element, &share); err != nil {
		return err
	}
	return fn.bundle.start(ctx, fn.Job, func(ctx context.Context, worker *profiling.Worker) (profiling.Part, error) {
		return worker.Combine(ctx, share)
	})
}

func (fn *combineShareFn) FinishBundle(_ context.Context, emit func([]byte)) error {
	return fn.bundle.finish(func(part profiling.Part) error { return emitJSON(emit, part) })
}

type commitRunFn struct{ Job profiling.Handle }

func (fn *commitRunFn) ProcessElement(ctx context.Context, _ string, next func(*[]byte) bool) error {
	job, parts, err := loadGathered[profiling.Part](ctx, fn.Job, next)
	if err != nil {
		return err
	}
	return userError(job.Commit(ctx, parts))
}
