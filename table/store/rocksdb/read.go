package rocksdb

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/store"
)

// minPartKeys is how many keys are worth an iterator and a goroutine of their own.
const minPartKeys = 512

// rowCopier copies rows out of RocksDB into a few large allocations.
type rowCopier struct {
	pairs    *cursor
	cells    []store.Cell
	families familyNames
}

// cellsOf consumes the cells of a row, unless the iterator has passed it.
func (r *rowCopier) cellsOf(key []byte) []store.Cell {
	if usual := len(r.cells); cap(r.cells)-usual < max(usual, 1) {
		r.cells = make([]store.Cell, 0, usual+min(4+r.pairs.total/128, 1024))
	} else {
		r.cells = r.cells[usual:]
	}
	for more := true; more; {
		for more = r.pairs.fill(key, math.MaxInt); len(r.pairs.unread) > 0; {
			name, value := r.pairs.take()
			r.cells = append(r.cells, store.Cell{Family: r.families.intern(name[len(key)+1:]), Value: value})
		}
	}
	if len(r.cells) == 0 {
		return nil
	}
	return slices.Clip(r.cells)
}

// read visits the keys in order, so that a run of neighbours or of absent rows costs one seek.
func (s *Store) read(at *snapshot, keys [][]byte) ([]store.Row, error) {
	stamp := s.commits.Load() // before the iterator, which then sees at least that commit
	rows := make([]store.Row, len(keys))
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
	// A stream's one writer would spend most of its time seeking. Those who read views have a worker on each core already.
	parts := min(len(keys)/minPartKeys, runtime.GOMAXPROCS(0))
	if at != nil || parts < 2 {
		return rows, s.readInOrder(at, keys, order, stamp, rows)
	}
	var group errgroup.Group
	for part := range slices.Chunk(order, (len(order)+parts-1)/parts) {
		group.Go(func() error { return s.readInOrder(nil, keys, part, stamp, rows) })
	}
	return rows, group.Wait()
}

func (s *Store) readInOrder(at *snapshot, keys [][]byte, order []int, stamp uint64, rows []store.Row) error {
	return s.iterate(at, []byte(systemPrefix), func(c *cursor) error {
		copier := rowCopier{pairs: c}
		for n, i := range order {
			key := keys[i]
			if n == 0 || bytes.Equal(key, keys[order[n-1]]) {
				if c.err() != nil {
					break // a seek would forget the error
				}
				c.seek(key)
			}
			rows[i] = store.Row{Key: key, Cells: copier.cellsOf(key), Stamp: stamp}
		}
		return nil
	})
}

// Read implements store.Store.
func (s *Store) Read(_ context.Context, keys [][]byte) (rows []store.Row, err error) {
	err = s.use(func() error {
		rows, err = s.read(nil, keys)
		return err
	})
	return rows, err
}

// Marks implements store.Store.
func (s *Store) Marks(_ context.Context, prefix string) (map[string][]byte, error) {
	marks := map[string][]byte{}
	return marks, s.use(func() error {
		start := []byte(markPrefix + prefix)
		return s.iterate(nil, store.After(start), func(c *cursor) error {
			for key, value := range c.from(start) {
				marks[string(key[len(markPrefix):])] = value
			}
			return nil
		})
	})
}

type view struct {
	store    *Store
	position store.Position
	mu       sync.RWMutex
	snapshot *snapshot // nil once released
	released error     // why
}

// View implements store.Store.
func (s *Store) View(ctx context.Context) (store.View, error) {
	if err := s.acquire(ctx, s.writeLock); err != nil {
		return nil, err
	}
	defer s.writeLock.release()
	v := &view{store: s, position: s.position(s.log.Load().end)}
	return v, s.use(func() error {
		v.snapshot = s.db.takeSnapshot()
		s.views.Store(v, true)
		return nil
	})
}

func (v *view) Position() store.Position { return v.position }

func (v *view) use(ctx context.Context, call func() error) error {
	return v.store.use(func() error {
		v.mu.RLock()
		defer v.mu.RUnlock()
		if v.snapshot == nil {
			return v.released
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return call()
	})
}

func (v *view) Read(ctx context.Context, keys [][]byte) (rows []store.Row, err error) {
	err = v.use(ctx, func() error {
		rows, err = v.store.read(v.snapshot, keys)
		return err
	})
	return rows, err
}

func (v *view) Scan(ctx context.Context, from, to []byte, limit int) (rows []store.Row, err error) {
	if len(to) == 0 || string(to) > systemPrefix {
		to = []byte(systemPrefix)
	}
	err = v.use(ctx, func() error {
		return v.store.iterate(v.snapshot, to, func(c *cursor) (err error) {
			c.seek(from)
			rows, err = v.store.scan(c, limit)
			return err
		})
	})
	return rows, err
}

func (v *view) Close() error {
	v.store.alive.RLock()
	defer v.store.alive.RUnlock()
	v.release(store.ErrClosed)
	return nil
}

func (v *view) release(cause error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.snapshot != nil {
		v.store.db.releaseSnapshot(v.snapshot)
		v.store.views.Delete(v)
		v.snapshot, v.released = nil, cause
	}
}
