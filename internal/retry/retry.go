// Package retry waits, and tries again what fails for a passing reason.
package retry

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Sleep waits for duration, or returns ctx's error once it is done.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Backoff is a wait that doubles with each failure.
type Backoff struct {
	First, Longest time.Duration
}

// After returns how long to wait after a number of failures in a row, from 1.
// Up to a half is added at random, so that those who failed together do not return together.
func (b Backoff) After(failures int) time.Duration {
	wait := b.First
	for ; failures > 1 && wait < b.Longest; failures-- {
		wait *= 2
	}
	wait = min(wait, b.Longest)
	return wait + rand.N(wait/2+1)
}

// Do calls attempt until it succeeds or has been called attempts times, and returns its last error or ctx's.
// judge says whether an error may pass, and the least time to wait for that.
func (b Backoff) Do(ctx context.Context, attempts int, attempt func() error, judge func(error) (mayPass bool, wait time.Duration)) error {
	for failures := 1; ; failures++ {
		err := attempt()
		if err == nil || failures >= attempts {
			return err
		}
		mayPass, wait := judge(err)
		if !mayPass {
			return err
		}
		if err := Sleep(ctx, max(wait, b.After(failures))); err != nil {
			return err
		}
	}
}

// AskedBy returns the wait that an answer's Retry-After header asks for, or 0.
func AskedBy(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
