package retry_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
)

// The clock is synctest's, which moves only by sleeping.
func TestWaitsDoubleUpToTheLongestUnlessMoreIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure, last := errors.New("busy"), time.Now()
		var waits []time.Duration
		err := retry.Backoff{First: time.Second, Longest: 4 * time.Second}.Do(t.Context(), 6, func() error {
			waits, last = append(waits, time.Since(last)), time.Now()
			return failure
		}, func(error) (bool, time.Duration) {
			if len(waits) == 5 {
				return true, retry.AskedBy(http.Header{"Retry-After": {"60"}})
			}
			return true, 0
		})
		if !errors.Is(err, failure) || len(waits) != 6 {
			t.Fatalf("got %v after %d attempts", err, len(waits))
		}
		for i, seconds := range []time.Duration{0, 1, 2, 4, 4, 60} {
			if least := seconds * time.Second; waits[i] < least || waits[i] > least*3/2 {
				t.Errorf("attempt %d came after %v", i+1, waits[i])
			}
		}
		inAMinute := time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)
		if asked := retry.AskedBy(http.Header{"Retry-After": {inAMinute}}); asked < 59*time.Second || asked > time.Minute {
			t.Errorf("a date a minute away asks for %v", asked)
		}
	})
}

func TestALastingErrorOrACancellationEndsTheAttempts(t *testing.T) {
	failure := errors.New("refused")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for mayPass, want := range map[bool]error{false: failure, true: context.Canceled} {
		attempts := 0
		err := retry.Backoff{First: time.Hour, Longest: time.Hour}.Do(cancelled, 5, func() error {
			attempts++
			return failure
		}, func(error) (bool, time.Duration) { return mayPass, 0 })
		if !errors.Is(err, want) || attempts != 1 {
			t.Errorf("got %v after %d attempts, want %v after one", err, attempts, want)
		}
	}
}
