package app

import (
	"context"
	"sync"
)

// opener returns a value, and the function that closes it.
type opener[T any] func(context.Context) (T, func() error, error)

// shared is a value that stays open for as long as something in this process uses it.
type shared[T any] struct {
	makeLock sync.Once
	lock     chan struct{} // guards the rest; a waiter can give up on it
	users    int
	value    T // may be read with no lock between acquire and release
	close    func() error
}

// acquire returns the value, which it opens for the first user.
func (s *shared[T]) acquire(ctx context.Context, open opener[T]) (value T, err error) {
	s.makeLock.Do(func() { s.lock = make(chan struct{}, 1) })
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if s.users == 0 {
		if s.value, s.close, err = open(ctx); err != nil {
			return value, err
		}
	}
	s.users++
	return s.value, nil
}

func (s *shared[T]) release() error {
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	s.users--
	if s.users > 0 {
		return nil
	}
	return s.close()
}
