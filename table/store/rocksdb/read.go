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

const (
	// minPartKeys is how many keys are worth an iterator and a goroutine of their own.
	minPartKeys = 512
	// A read of minWalkKeys or more walks from each row to the next, until it has had to seek maxSeeksAhead more than
	// it reached that way. It tries again after scatteredKeys.
	minWalkKeys   = 64
	maxSeeksAhead = 4
	scatteredKeys = 256
	// stepsPerSeek is about how many steps to the next cell cost as much as a seek.
	stepsPerSeek = 16

	// reachedFreely replaces the place of a row that took no seek, and so is not worth keeping.
	reachedFreely = -1
)

// cursor is a RocksDB iterator that remembers its key, to save calls into C.
type cursor struct {
	it  *grocksdb.Iterator
	key []byte // nil at the end; like value, valid until the cursor moves
}

func (c *cursor) seek(key []byte) { c.it.Seek(key); c.load() }
func (c *cursor) next()           { c.it.Next(); c.load() }
func (c *cursor) value() []byte   { return c.it.ValueSlice().Data() }

// stepTo reports whether a few steps brought the cursor to a key or past it.
func (c *cursor) stepTo(key []byte) bool {
	for steps := 0; c.key != nil && bytes.Compare(c.key, key) < 0; steps++ {
		if steps == stepsPerSeek {
			return false
		}
		c.next()
	}
	return true
}

// failed must be asked before a seek, which would forget the error.
func (c *cursor) failed() bool { return c.key == nil && c.it.Err() != nil }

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
	return s.iterateWith(options, snapshot, walk)
}

// iterateRows gives walk a cursor that seeks ROW ':', and ends with that row.
func (s *Store) iterateRows(snapshot *grocksdb.Snapshot, walk func(*cursor) error) error {
	options := grocksdb.NewDefaultReadOptions()
	defer options.Destroy()
	options.SetPrefixSameAsStart(true)
	options.SetFillCache(false) // A block would seldom serve twice, and one that is freed at once leaves warm memory for the next.
	return s.iterateWith(options, snapshot, walk)
}

func (s *Store) iterateWith(options *grocksdb.ReadOptions, snapshot *grocksdb.Snapshot, walk func(*cursor) error) error {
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

// read fills in the cells of the rows at some places. It visits their keys in order, so that a run of neighbours or of absent rows costs one seek.
func (s *Store) read(snapshot *grocksdb.Snapshot, rows []store.Row, places []int) error {
	slices.SortFunc(places, func(a, b int) int { return bytes.Compare(rows[a].Key, rows[b].Key) })
	// A stream's one writer would spend most of its time seeking. Those who read views have a worker on each core already.
	parts := min(len(places)/minPartKeys, runtime.GOMAXPROCS(0))
	if snapshot != nil || parts < 2 {
		return s.readInOrder(snapshot, rows, places)
	}
	var group errgroup.Group
	for part := range slices.Chunk(places, (len(places)+parts-1)/parts) {
		group.Go(func() error { return s.readInOrder(nil, rows, part) })
	}
	return group.Wait()
}

// readInOrder walks among rows that lie close together, and seeks each of the others with the filters' help.
func (s *Store) readInOrder(snapshot *grocksdb.Snapshot, rows []store.Row, places []int) (err error) {
	var copier rowCopier
	walk := func(c *cursor) error {
		copier.cursor = c
		var previous []byte
		for ahead := 0; len(places) > 0 && ahead < maxSeeksAhead && !c.failed(); places = places[1:] {
			row := &rows[places[0]]
			if previous == nil || bytes.Equal(row.Key, previous) || !c.stepTo(row.Key) {
				c.seek(row.Key)
				ahead++
			} else {
				ahead, places[0] = max(ahead-1, -minWalkKeys), reachedFreely
			}
			row.Cells, previous = copier.cellsOf(row.Key), row.Key
		}
		return nil
	}
	seekEach := func(c *cursor) error {
		copier.cursor = c
		var prefix []byte
		for left := scatteredKeys; len(places) > 0 && left > 0 && !c.failed(); places, left = places[1:], left-1 {
			row := &rows[places[0]]
			prefix = appendCellKey(prefix[:0], row.Key, "")
			c.seek(prefix)
			row.Cells = copier.cellsOf(row.Key)
		}
		return nil
	}
	for len(places) > 0 && err == nil {
		if len(places) >= minWalkKeys {
			err = s.iterate(snapshot, []byte(systemPrefix), walk)
		}
		if len(places) > 0 && err == nil {
			err = s.iterateRows(snapshot, seekEach)
		}
	}
	return err
}

// emptyRows must come before the look-up, which then sees at least the commit that their stamp counts.
func (s *Store) emptyRows(keys [][]byte) []store.Row {
	rows, stamp := make([]store.Row, len(keys)), s.commits.Load()
	for i, key := range keys {
		rows[i] = store.Row{Key: key, Stamp: stamp}
	}
	return rows
}

// Read implements store.Store.
func (s *Store) Read(_ context.Context, keys [][]byte) ([]store.Row, error) {
	rows := s.emptyRows(keys)
	return rows, s.use(func() error {
		missing := s.recent.fill(rows)
		err := s.read(nil, rows, missing)
		if err == nil {
			s.recent.keep(rows, slices.DeleteFunc(missing, func(place int) bool { return place == reachedFreely }))
		}
		return err
	})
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

func (v *view) Read(ctx context.Context, keys [][]byte) ([]store.Row, error) {
	rows, places := v.store.emptyRows(keys), make([]int, len(keys))
	for i := range places {
		places[i] = i
	}
	return rows, v.use(ctx, func() error { return v.store.read(v.snapshot, rows, places) })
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
