package transforms

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	beam.RegisterDoFn(&workFn{})
	beam.RegisterDoFn(&gatherFn{})
}

// A job is a chain of stages. A stage fans out, working on each of its elements wherever the runner puts it, and then
// gathers all the results in one call, which returns the next stage's elements. Jobs and results travel as JSON.
type stage struct {
	open   func(ctx context.Context, job []byte) (*stageWorker, error)
	gather func(ctx context.Context, job []byte, results [][]byte) (next [][]byte, err error)
}

// stages lets a worker process find a stage by the name that runners show.
var stages = map[string]stage{
	"SurveyRows":    {opening(openSurveys), gathering(savePlan)},
	"BuildShards":   {opening(openShards), gathering(writeManifest)},
	"RunTagTasks":   {opening(openTagTasks), gathering(dealPartitions)},
	"CombineSets":   {opening(openPartitions), gathering(commitRun)},
	"ScanEvents":    {opening(openScans), gathering(dealTimelines)},
	"WalkTimelines": {opening(openTimelines), gathering(commitAnswer)},
}

// stageWorker works on a stage's elements, any number at once. An element may be worked on more than once.
type stageWorker struct {
	work func(ctx context.Context, element []byte) (result any, counted counts, err error)
	// release, if set, is called after each bundle, since not every runner tears its DoFns down.
	release func() error
}

// counts is what an element adds to the Beam counters in the namespace "winnow", by name.
type counts map[string]int64

// runStage takes and returns a PCollection<[]byte>.
func runStage(s beam.Scope, name string, job any, elements beam.PCollection) beam.PCollection {
	s = s.Scope(name)
	encoded, err := json.Marshal(job)
	if err != nil {
		panic(err) // As Beam's own transforms do while a pipeline is being built.
	}
	results := beam.ParDo(s, &workFn{Stage: name, Job: encoded}, elements)
	return beam.ParDo(s, &gatherFn{Stage: name, Job: encoded}, beam.GroupByKey(s, results))
}

// taskNumbers spreads the numbers below count over the workers.
func taskNumbers(s beam.Scope, count int) beam.PCollection {
	numbers := make([][]byte, count)
	for i := range numbers {
		numbers[i], _ = json.Marshal(i) // A number always encodes.
	}
	return beam.Reshuffle(s, beam.CreateList(s, numbers))
}

type workFn struct {
	Stage string
	Job   []byte

	worker *stageWorker
	tasks  bundleTasks
}

func (fn *workFn) ProcessElement(ctx context.Context, element []byte, _ func(string, []byte)) (err error) {
	if fn.worker == nil {
		if fn.worker, err = stages[fn.Stage].open(ctx, fn.Job); err != nil {
			return userError(err)
		}
	}
	work := fn.worker.work
	err = fn.tasks.start(ctx, func(ctx context.Context) (outcome, error) {
		result, counted, err := work(ctx, element)
		if err != nil {
			return outcome{}, err
		}
		encoded, err := json.Marshal(result)
		return outcome{encoded, counted}, err
	})
	if err != nil { // The runner does not finish a bundle that has failed.
		return errors.Join(err, fn.release())
	}
	return nil
}

func (fn *workFn) FinishBundle(ctx context.Context, emit func(string, []byte)) error {
	outcomes, err := fn.tasks.finish()
	for _, outcome := range outcomes {
		for name, count := range outcome.counted {
			beam.NewCounter("winnow", name).Inc(ctx, count)
		}
		emit(fn.Stage, outcome.result)
	}
	return errors.Join(err, fn.release())
}

func (fn *workFn) release() error {
	if fn.worker == nil || fn.worker.release == nil {
		return nil
	}
	release := fn.worker.release
	fn.worker = nil
	return release()
}

type gatherFn struct {
	Stage string
	Job   []byte
}

func (fn *gatherFn) ProcessElement(ctx context.Context, _ string, take func(*[]byte) bool, emit func([]byte)) error {
	var results [][]byte
	for result := []byte(nil); take(&result); {
		results = append(results, result)
	}
	next, err := stages[fn.Stage].gather(ctx, fn.Job, results)
	for _, element := range next {
		emit(element)
	}
	return userError(err)
}

// opening adapts a typed function to a stage's open.
func opening[Job any](open func(context.Context, Job) (*stageWorker, error)) func(context.Context, []byte) (*stageWorker, error) {
	return func(ctx context.Context, encoded []byte) (*stageWorker, error) {
		job, err := decode[Job](encoded)
		if err != nil {
			return nil, err
		}
		return open(ctx, job)
	}
}

// gathering adapts a typed function to a stage's gather.
func gathering[Job, Result any](gather func(context.Context, Job, []Result) ([][]byte, error)) func(context.Context, []byte, [][]byte) ([][]byte, error) {
	return func(ctx context.Context, encodedJob []byte, encodedResults [][]byte) ([][]byte, error) {
		job, err := decode[Job](encodedJob)
		results := make([]Result, len(encodedResults))
		for i := 0; i < len(results) && err == nil; i++ {
			results[i], err = decode[Result](encodedResults[i])
		}
		if err != nil {
			return nil, err
		}
		return gather(ctx, job, results)
	}
}

// working adapts a typed function to a stageWorker's work. Each element is one step of the job's progress.
func working[Element any](job string, work func(context.Context, Element) (any, counts, error)) func(context.Context, []byte) (any, counts, error) {
	return func(ctx context.Context, encoded []byte) (any, counts, error) {
		defer taskOf(job).Add(1)
		element, err := decode[Element](encoded)
		if err != nil {
			return nil, nil, err
		}
		return work(ctx, element)
	}
}

func decode[T any](encoded []byte) (value T, err error) {
	err = json.Unmarshal(encoded, &value)
	return value, err
}

func encodeEach[T any](values []T) (encoded [][]byte, err error) {
	encoded = make([][]byte, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		encoded[i], err = json.Marshal(values[i])
	}
	return encoded, err
}
