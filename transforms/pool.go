package transforms

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

// pool bounds the elements that this process works on at once. Neither local runner spreads a
// stage over the cores, and a cluster's worker may run more bundles than it has memory for.
var pool = struct {
	sync.Mutex
	slots chan struct{}
}{slots: make(chan struct{}, runtime.GOMAXPROCS(0))}

// SetWorkers sets how many elements this process works on at once. The default is one per core.
func SetWorkers(n int) {
	pool.Lock()
	defer pool.Unlock()
	if n != cap(pool.slots) {
		pool.slots = make(chan struct{}, n)
	}
}

func poolSlots() chan struct{} {
	pool.Lock()
	defer pool.Unlock()
	return pool.slots
}

// outcome is what the work on one element gave.
type outcome struct {
	result  []byte
	counted counts
}

// bundleTasks runs a bundle's elements on the pool. A DoFn calls start from ProcessElement and
// finish from FinishBundle. The zero value is ready.
type bundleTasks struct {
	running sync.WaitGroup
	mutex   sync.Mutex
	results []outcome
	failure error
	cancels []context.CancelFunc
}

// start waits for a free slot and runs task in it. After a failure it returns that, once no task is running.
func (b *bundleTasks) start(ctx context.Context, task func(context.Context) (outcome, error)) error {
	countTask(ctx)
	slots := poolSlots()
	slots <- struct{}{}
	b.mutex.Lock()
	if b.failure == nil {
		b.failure = cmp.Or(context.Cause(halted), ctx.Err())
	}
	if b.failure != nil {
		b.mutex.Unlock()
		<-slots
		_, err := b.finish()
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	b.cancels = append(b.cancels, cancel)
	b.mutex.Unlock()
	b.running.Go(func() {
		defer func() { <-slots }()
		defer cancel()
		defer context.AfterFunc(halted, cancel)()
		b.record(guarded(ctx, task))
	})
	return nil
}

// guarded turns a panic into an error, as Beam does for the goroutines that it starts itself.
func guarded(ctx context.Context, task func(context.Context) (outcome, error)) (result outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return task(ctx)
}

func (b *bundleTasks) record(result outcome, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if err == nil {
		b.results = append(b.results, result)
	} else if b.failure == nil {
		b.failure = err
		for _, cancel := range b.cancels {
			cancel()
		}
	}
}

// finish waits for the bundle's tasks, and returns their outcomes or the first failure.
func (b *bundleTasks) finish() ([]outcome, error) {
	b.running.Wait()
	results, failure := b.results, b.failure
	b.results, b.failure, b.cancels = nil, nil, nil
	if failure != nil {
		return nil, userError(failure)
	}
	return results, nil
}
