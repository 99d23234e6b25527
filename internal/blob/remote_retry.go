package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/winnow-project/winnow/internal/retry"
)

const (
	requestAttempts = 7
	updateAttempts  = 100
	stallLimit      = 2 * time.Minute
)

var (
	requestBackoff  = retry.Backoff{First: 50 * time.Millisecond, Longest: 2 * time.Second}
	conflictBackoff = retry.Backoff{First: 2 * time.Millisecond, Longest: 400 * time.Millisecond}

	errNoBucket  = errors.New("the bucket does not exist: create it, or correct the URL")
	errConflict  = errors.New("another writer changed the file first")
	errThrottled = errors.New("the store limits the rate of requests")
	errStalled   = fmt.Errorf("no data moved for %v", stallLimit)
)

// refusal is an answer that asking again would not change.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// classify turns a store's HTTP status and message into an error. credentials says where the client looks for them.
func classify(status int, message, credentials string) error {
	answer := fmt.Errorf("HTTP %d: %s", status, message)
	switch {
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed || status == http.StatusConflict:
		return errConflict
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return refusal{fmt.Errorf("%w (%w): check the bucket's permissions and %s", fs.ErrPermission, answer, credentials)}
	case status == http.StatusTooManyRequests:
		return errThrottled
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return answer
	}
	return refusal{answer}
}

func mayPass(err error) bool {
	_, refused := errors.AsType[refusal](err)
	_, onDisk := errors.AsType[*fs.PathError](err)
	return !refused && !onDisk && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errNoBucket) && !errors.Is(err, errConflict)
}

// request calls attempt until it works, fails for good, or has failed too often. The clients' own retries
// are off, because they do not cover a transfer that breaks midway. attempt calls alive whenever data moves.
func request(ctx context.Context, verb, url string, attempt func(ctx context.Context, alive func()) error) error {
	err := requestBackoff.Do(ctx, requestAttempts, func() error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		watchdog := time.AfterFunc(stallLimit, func() { cancel(errStalled) })
		defer watchdog.Stop()
		err := attempt(ctx, func() { watchdog.Reset(stallLimit) })
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}, func(err error) (bool, time.Duration) { return mayPass(err), 0 })
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if mayPass(err) {
		err = fmt.Errorf("gave up after %d attempts: %w; run the command again once the store answers", requestAttempts, err)
	}
	return &fs.PathError{Op: verb, Path: url, Err: err}
}

// untilNoConflict repeats an attempt that lost a race with another writer.
func untilNoConflict(ctx context.Context, url string, attempt func() error) error {
	err := conflictBackoff.Do(ctx, updateAttempts, attempt, func(err error) (bool, time.Duration) { return errors.Is(err, errConflict), 0 })
	if errors.Is(err, errConflict) {
		return fmt.Errorf("%s changed under each of %d attempts: run fewer writers at once", url, updateAttempts)
	}
	return err
}

type watchedReader struct {
	reader io.Reader
	alive  func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.alive()
	return r.reader.Read(p)
}
