package api

import (
	"context"
	"errors"
	"runtime"
	"time"
)

// quickTime is how long a search may run before it counts as slow.
const quickTime = 100 * time.Millisecond

var errGaveWay = errors.New("the search gave way")

// searchLanes bounds the searches that run at once, without making quick ones wait for slow ones.
//
// What a search costs is known only by running it. So each starts in the quick lane, and moves to the slow lane
// after quickTime. If that is full, the search is stopped, waits there with no memory held, and starts again.
type searchLanes struct {
	quick, slow chan struct{} // Each holds a token for every search in it.
}

// lanes belong to the process, as its cores do.
var lanes = newSearchLanes(runtime.GOMAXPROCS(0))

func newSearchLanes(cores int) searchLanes {
	return searchLanes{quick: make(chan struct{}, 8*cores), slow: make(chan struct{}, max(cores-1, 2))}
}

// run calls search once or twice, and returns the last call's error.
func (l searchLanes) run(ctx context.Context, search func(context.Context) error) error {
	if err := enter(ctx, l.quick); err != nil {
		return err
	}
	if err := l.try(ctx, search); !errors.Is(err, errGaveWay) {
		return err
	}
	if err := enter(ctx, l.slow); err != nil {
		return err
	}
	defer func() { <-l.slow }()
	return search(ctx)
}

// try runs a search that is in the quick lane, and leaves whichever lane it ends in.
func (l searchLanes) try(ctx context.Context, search func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	endsIn := make(chan chan struct{}, 1)
	timer := time.AfterFunc(quickTime, func() {
		select {
		case l.slow <- struct{}{}:
			<-l.quick
			endsIn <- l.slow
		default:
			stop(errGaveWay)
			endsIn <- l.quick
		}
	})
	defer func() {
		lane := l.quick
		if !timer.Stop() {
			lane = <-endsIn
		}
		<-lane
	}()
	err := search(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func enter(ctx context.Context, lane chan<- struct{}) error {
	select {
	case lane <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
