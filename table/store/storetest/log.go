package storetest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/winnow-project/winnow/table/store"
)

func logsChangesInOrder(f *fixture) {
	start := f.end()
	f.put(1, "a=1 b=1")
	f.check(f.modify(1, func(row store.Row) store.Update {
		quiet := update(1, row.Stamp, "c=1")
		quiet.Changed = nil
		return quiet
	}))
	f.put(1, "b=2")
	f.equal(f.changes(start, 1), "[k:00001[a b] k:00001[b]]")

	const many = 2500
	start = f.end()
	keys := make([][]byte, many)
	for n := range keys {
		keys[n] = key(n)
	}
	rows, err := f.store.Read(f.t.Context(), keys)
	f.check(err)
	var batch store.Batch
	for n, row := range rows {
		batch.Updates = append(batch.Updates, update(n, row.Stamp, []string{"a=1", "a=1 b=1"}[n%2]))
	}
	refused, err := f.store.Write(f.t.Context(), batch)
	f.check(err)
	f.equal(refused, "[]")
	changes := f.changes(start, 333)
	f.equal(len(slices.Compact(changes)), many)
	f.equal(changes[many-2:], "[k:02498[a] k:02499[a b]]")
}

func wakesWaitingReaders(f *fixture) {
	start := f.end()
	brief, cancel := context.WithTimeout(f.t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := f.store.Wait(brief, start); !errors.Is(err, context.DeadlineExceeded) {
		f.t.Fatalf("waiting on an empty log returned %v", err)
	}
	woken := make(chan error)
	go func() { woken <- f.store.Wait(f.t.Context(), start) }()
	f.put(1, "a=1")
	f.check(<-woken)
	f.check(f.store.Wait(f.t.Context(), start))
}

func (f *fixture) refuses(from store.Position, cause error) {
	f.t.Helper()
	_, _, readErr := f.store.Changes(f.t.Context(), from, 10)
	for _, err := range []error{readErr, f.store.Wait(f.t.Context(), from)} {
		var bad *store.PositionError
		if !errors.As(err, &bad) || !errors.Is(err, cause) {
			f.t.Fatalf("position %v gave %v, want: %v", from, err, cause)
		}
	}
}

func trimStopsAtPins(f *fixture) {
	start := f.end()
	f.put(1, "a=1")
	pinned := f.end()
	f.put(2, "a=1")
	f.mark(store.PinPrefix+"reader", pinned.String())
	f.check(f.store.Trim(f.t.Context(), f.end()))
	f.reopen()
	f.refuses(start, store.ErrTrimmed)
	f.equal(f.changes(pinned, 10), "[k:00002[a]]")

	f.mark(store.PinPrefix+"reader", "")
	f.check(f.store.Trim(f.t.Context(), f.end()))
	f.refuses(pinned, store.ErrTrimmed)
	first, end, err := f.store.Bounds(f.t.Context())
	f.check(err)
	f.equal(first, end)
	f.put(3, "a=1")
	f.equal(f.changes(end, 10), "[k:00003[a]]")
}

func refusesForeignPositions(f *fixture) {
	other, ahead := f.end(), f.end()
	other.Store = "another"
	ahead.Offsets[0]++
	for _, position := range []store.Position{other, ahead, {}} {
		f.refuses(position, store.ErrForeign)
	}
}
