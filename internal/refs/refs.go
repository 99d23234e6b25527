// Package refs closes what several goroutines share once the last of them has let go.
package refs

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
)

// Counted is a value and the number of its holders.
type Counted[T io.Closer] struct {
	Value   T
	holders atomic.Int32
}

// New returns value with one holder, the caller.
func New[T io.Closer](value T) *Counted[T] {
	counted := &Counted[T]{Value: value}
	return counted.Hold()
}

// Hold adds a holder. There must be one already, who cannot let go meanwhile.
func (c *Counted[T]) Hold() *Counted[T] {
	c.holders.Add(1)
	return c
}

// Release lets go, and closes the value if nobody else holds it.
func (c *Counted[T]) Release() error {
	if c.holders.Add(-1) > 0 {
		return nil
	}
	return c.Value.Close()
}

// Pool keeps one value open for each key while anybody holds it. The zero value is ready.
type Pool[K comparable, T io.Closer] struct {
	slots sync.Map // Of *slot[T], by key.
}

type slot[T io.Closer] struct {
	// turn is held while the value is opened, joined or closed. Unlike a mutex, it can be given up on.
	turn chan struct{}
	open *Counted[T]
}

// Hold returns key's value, which it opens if nobody holds it. Call release once.
func (p *Pool[K, T]) Hold(ctx context.Context, key K, open func() (T, error)) (value T, release func() error, err error) {
	s, err := p.enter(ctx, key)
	if err != nil {
		return value, nil, err
	}
	defer p.leave(key, s)
	if s.open != nil {
		s.open.Hold()
	} else if value, err = open(); err != nil {
		return value, nil, err
	} else {
		s.open = New(value)
	}
	return s.open.Value, func() error {
		s.turn <- struct{}{}
		defer p.leave(key, s)
		return s.open.Release()
	}, nil
}

// enter waits for the turn of the slot that key has.
func (p *Pool[K, T]) enter(ctx context.Context, key K) (*slot[T], error) {
	for {
		entry, _ := p.slots.LoadOrStore(key, &slot[T]{turn: make(chan struct{}, 1)})
		s := entry.(*slot[T])
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if current, _ := p.slots.Load(key); current == entry {
			return s, nil
		}
		<-s.turn
	}
}

// leave ends a turn, and forgets the slot if nobody holds its value.
func (p *Pool[K, T]) leave(key K, s *slot[T]) {
	if s.open == nil || s.open.holders.Load() == 0 {
		p.slots.Delete(key)
	}
	<-s.turn
}
