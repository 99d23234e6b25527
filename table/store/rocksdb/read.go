package rocksdb

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/linxGnu/grocksdb"
	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/table/store"
)

// minPartKeys is how many keys are worth an iterator and a goroutine of their own.
const minPartKeys = 512

// cursor is a RocksDB iterator that remembers its key, to save calls into C.
type cursor struct {
	it  *grocksdb.Iterator
	key []byte // nil at the end; like value, valid until the cursor moves
}

func (c *cursor) seek(key []byte) { c.it.Seek(key); c.load() }
func (c *cursor) next()           { c.it.Next(); c.load() }
func (c *cursor) value() []byte   { return c.it.ValueSlice().Data() }

func (c *cursor) load() {
	c.key = nil
	if c.it.Valid() {
		c.key = c.it.KeySlice().Data()
	}
}

// iterate gives walk a cursor over the keys below end, in a snapshot or else the current state.
func (s *Store) iterate(snapshot *grocksdb.Snapshot, end []byte, walk func(*cursor) error) error {
	options := grocksdb.NewDefaultReadOptions()
	defer options.Destroy()
	options.SetIterateUpperBound(end)
	if snapshot != nil {
		options.SetSnapshot(snapshot)
		options.SetFillCache(false) // a scan would evict what the live writes need
	}
	it := s.db.NewIterator(options)
	defer it.Close()
	if err := walk(&cursor{it: it}); err != nil {
		return err
	}
	// An iterator that meets corruption just ends.
	if err := it.Err(); err != nil {
		return fmt.Errorf("read the table in %s: %w", s.dir, err)
	}
	return nil
}

// read visits the keys in order, so that a run of neighbours or of absent rows costs one seek.
func (s *Store) read(snapshot *grocksdb.Snapshot, keys [][]byte) ([]store.Row, error) {
	stamp := s.commits.Load() // before the iterator, which then sees at least that commit
	rows := make([]store.Row, len(keys))
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
	// A stream's one writer would spend most of its time seeking. Those who read views have a worker on each core already.
	parts := min(len(keys)/minPartKeys, runtime.GOMAXPROCS(0))
	if snapshot != nil || parts < 2 {
		return rows, s.readInOrder(snapshot, keys, order, stamp, rows)
	}
	var group errgroup.Group
	for part := range slices.Chunk(order, (len(order)+parts-1)/parts) {
		group.Go(func() error { return s.readInOrder(nil, keys, part, stamp, rows) })
	}
	return rows, group.Wait()
}

func (s *Store) readInOrder(snapshot *grocksdb.Snapshot, keys [][]byte, order []int, stamp uint64, rows []store.Row) error {
	return s.iterate(snapshot, []byte(systemPrefix), func(c *cursor) error {
		copier := rowCopier{cursor: c}
		for n, i := range order {
			key := keys[i]
			if c.key == nil && c.it.Err() != nil {
				break // a seek would forget the error
			}
			if n == 0 || c.key != nil && bytes.Compare(c.key, key) < 0 || bytes.Equal(key, keys[order[n-1]]) {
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
			for c.seek(start); c.key != nil; c.next() {
				marks[string(c.key[len(markPrefix):])] = bytes.Clone(c.value())
			}
			return nil
		})
	})
}

type view struct {
	store    *Store
	position store.Position
	mu       sync.RWMutex
	snapshot *grocksdb.Snapshot // nil once released
	released error              // why
}

// View implements store.Store.
func (s *Store) View(ctx context.Context) (store.View, error) {
	if err := s.acquire(ctx, s.writeLock); err != nil {
		return nil, err
	}
	defer s.writeLock.release()
	v := &view{store: s, position: s.position(s.log.Load().end)}
	return v, s.use(func() error {
		v.snapshot = s.db.NewSnapshot()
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
		v.store.db.ReleaseSnapshot(v.snapshot)
		v.store.views.Delete(v)
		v.snapshot, v.released = nil, cause
	}
}
