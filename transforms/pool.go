// Package transforms holds Winnow's reusable Beam transforms: thin wrappers over the domain packages.
// Elements are small descriptors; bulk data stays in files. So DoFns are registered for calls by reflection:
// the generic registrations would gain nothing, and take many seconds to compile.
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

// bundleTasks runs a bundle's elements on the pool. A DoFn calls start from ProcessElement and
// finish from FinishBundle. The zero value is ready.
type bundleTasks[Result any] struct {
	running sync.WaitGroup
	mutex   sync.Mutex
	results []Result
	failure error
	cancels []context.CancelFunc
}

// start waits for a free slot and runs task in it. After a failure it returns that, once no task is running.
func (b *bundleTasks[Result]) start(ctx context.Context, task func(context.Context) (Result, error)) error {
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
		return b.finish(func(Result) {})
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
func guarded[Result any](ctx context.Context, task func(context.Context) (Result, error)) (result Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return task(ctx)
}

func (b *bundleTasks[Result]) record(result Result, err error) {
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

// finish waits for the bundle's tasks, and emits their results or returns the first failure.
func (b *bundleTasks[Result]) finish(emit func(Result)) error {
	b.running.Wait()
	results, failure := b.results, b.failure
	b.results, b.failure, b.cancels = nil, nil, nil
	if failure != nil {
		return userError(failure)
	}
	for _, result := range results {
		emit(result)
	}
	return nil
}
