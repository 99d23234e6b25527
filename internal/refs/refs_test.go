package refs_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnow-project/winnow/internal/refs"
)

type resource struct {
	open   *atomic.Int32
	closed atomic.Bool
}

func (r *resource) Close() error {
	r.closed.Store(true)
	r.open.Add(-1)
	return nil
}

func TestAPoolHasOneValueOpenAtATime(t *testing.T) {
	var pool refs.Pool[string, *resource]
	var open atomic.Int32
	var holders sync.WaitGroup
	for range 8 {
		holders.Go(func() {
			for range 2000 {
				value, release, err := pool.Hold(t.Context(), "key", func() (*resource, error) {
					if open.Add(1) != 1 {
						return nil, errors.New("opened twice")
					}
					return &resource{open: &open}, nil
				})
				if err != nil || value.closed.Load() || release() != nil {
					t.Errorf("got a closed value, or %v", err)
					return
				}
			}
		})
	}
	holders.Wait()
	if open.Load() != 0 {
		t.Error("the last holder left the value open")
	}
}

func TestWaitingForAnotherToOpenCanBeGivenUp(t *testing.T) {
	var pool refs.Pool[string, *resource]
	failure := errors.New("no such thing")
	_, _, err := pool.Hold(t.Context(), "key", func() (*resource, error) {
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, _, err := pool.Hold(cancelled, "key", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("the second holder got %v", err)
		}
		return nil, failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
