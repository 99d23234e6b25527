package api

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlowSearchesAreBoundedAndLetQuickOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slowSearches, leaving = 40, 10
		l := newSearchLanes(1)
		running, ended := make(chan struct{}, slowSearches), make(chan error, slowSearches)
		slow := func(ctx context.Context) error {
			running <- struct{}{}
			defer func() { <-running }()
			select {
			case <-time.After(time.Minute):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		impatient, leave := context.WithCancel(t.Context())
		for i := range slowSearches {
			ctx := t.Context()
			if i < leaving {
				ctx = impatient
			}
			go func() { ended <- l.run(ctx, slow) }()
		}
		synctest.Wait()
		if len(running) != cap(l.quick) {
			t.Errorf("%d searches start at once, want %d", len(running), cap(l.quick))
		}
		time.Sleep(time.Second)
		if len(running) != cap(l.slow) {
			t.Errorf("%d slow searches run at once, want %d", len(running), cap(l.slow))
		}
		start := time.Now()
		if err := l.run(t.Context(), func(context.Context) error { return nil }); err != nil || !time.Now().Equal(start) {
			t.Errorf("a quick search waits %s and gives %v", time.Since(start), err)
		}
		leave()
		for i := range slowSearches {
			if err := <-ended; errors.Is(err, context.Canceled) != (i < leaving) || i >= leaving && err != nil {
				t.Errorf("search %d to end gives %v", i, err)
			}
		}
		if len(l.quick)+len(l.slow) > 0 {
			t.Errorf("%d and %d places stay taken", len(l.quick), len(l.slow))
		}
	})
}
