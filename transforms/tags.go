package transforms

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/profiling"
)

func init() {
	beam.RegisterDoFn(&runTagTasksFn{})
}

var tagRows = beam.NewCounter("winnow", "tag_rows")

// RunTagTasks runs a job's SQL. It returns a PCollection<[]byte> with a profiling.Fragment as JSON for each of its tasks.
func RunTagTasks(s beam.Scope, job profiling.Handle, tasks int) beam.PCollection {
	s = s.Scope("RunTagTasks")
	numbers := make([][]byte, tasks)
	for i := range numbers {
		numbers[i], _ = json.Marshal(i) // A number always encodes.
	}
	return beam.ParDo(s, &runTagTasksFn{Job: job}, beam.Reshuffle(s, beam.CreateList(s, numbers)))
}

type runTagTasksFn struct {
	Job profiling.Handle

	bundle jobBundle[profiling.Fragment]
}

func (fn *runTagTasksFn) ProcessElement(ctx context.Context, element []byte, _ func([]byte)) error {
	var number int
	if err := json.Unmarshal(element, &number); err != nil {
		return err
	}
	return fn.bundle.start(ctx, fn.Job, func(ctx context.Context, worker *profiling.Worker) (profiling.Fragment, error) {
		return worker.Run(ctx, number)
	})
}

func (fn *runTagTasksFn) FinishBundle(ctx context.Context, emit func([]byte)) error {
	return fn.bundle.finish(func(fragment profiling.Fragment) error {
		tagRows.Inc(ctx, fragment.Rows)
		return emitJSON(emit, fragment)
	})
}

// jobBundle runs a bundle's elements on the pool. All bundles of a job in this
// process share one worker, and so one SQL session and its memory limit.
type jobBundle[Result any] struct {
	tasks  bundleTasks[Result]
	shared *sharedWorker
}

type sharedWorker struct {
	*profiling.Worker
	handle  profiling.Handle
	bundles int
}

var sharedWorkers = struct {
	sync.Mutex
	byJob map[profiling.Handle]*sharedWorker
}{byJob: map[profiling.Handle]*sharedWorker{}}

func (b *jobBundle[Result]) start(ctx context.Context, job profiling.Handle, task func(context.Context, *profiling.Worker) (Result, error)) error {
	if err := b.join(ctx, job); err != nil {
		return userError(err)
	}
	worker := b.shared.Worker
	err := b.tasks.start(ctx, func(ctx context.Context) (Result, error) {
		defer taskOf(job.ID).Add(1)
		return task(ctx, worker)
	})
	if err != nil { // The runner does not finish a bundle that has failed.
		err = errors.Join(err, b.leave())
	}
	return err
}

func (b *jobBundle[Result]) finish(emit func(Result) error) error {
	var emitErr error
	err := b.tasks.finish(func(result Result) { emitErr = errors.Join(emitErr, emit(result)) })
	return errors.Join(err, emitErr, b.leave())
}

func (b *jobBundle[Result]) join(ctx context.Context, handle profiling.Handle) error {
	if b.shared != nil {
		return nil
	}
	sharedWorkers.Lock()
	defer sharedWorkers.Unlock()
	if sharedWorkers.byJob[handle] == nil {
		job, err := handle.Load(ctx)
		if err != nil {
			return err
		}
		sharedWorkers.byJob[handle] = &sharedWorker{Worker: &profiling.Worker{Job: job}, handle: handle}
	}
	b.shared = sharedWorkers.byJob[handle]
	b.shared.bundles++
	return nil
}

func (b *jobBundle[Result]) leave() error {
	shared := b.shared
	if b.shared = nil; shared == nil {
		return nil
	}
	sharedWorkers.Lock()
	defer sharedWorkers.Unlock()
	if shared.bundles--; shared.bundles > 0 {
		return nil
	}
	delete(sharedWorkers.byJob, shared.handle)
	return shared.Close()
}

func emitJSON(emit func([]byte), value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		emit(data)
	}
	return err
}
