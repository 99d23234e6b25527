package rocksdb

import (
	"context"
	"time"

	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/table/store"
)

const (
	// maxGroupUpdates stops a commit from taking on more writers.
	maxGroupUpdates = 16 << 10

	// syncInterval spaces the commits while small writes arrive concurrently. A sync costs far
	// more CPU than a row does, so it pays to let a few more writers join each one.
	syncInterval = 2 * time.Millisecond
	// smallGroupUpdates is the size from which a commit is worth its sync anyway.
	smallGroupUpdates = 64
)

type writeRequest struct {
	batch   store.Batch
	refused []int
	done    chan error
}

// Write implements store.Store. Concurrent calls share one sync of the write-ahead log.
func (s *Store) Write(ctx context.Context, batch store.Batch) ([]int, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	request := &writeRequest{batch: batch, done: make(chan error, 1)}
	select {
	case s.requests <- request:
		err := <-request.done
		return request.refused, err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.closed:
		return nil, store.ErrClosed
	}
}

func (s *Store) commitLoop() {
	var group []*writeRequest
	for {
		select {
		case first := <-s.requests:
			group = append(group[:0], first)
		case <-s.closed:
			return
		}
		start, updates := time.Now(), 0
		err := s.beginWrite(context.Background())
		if err == nil {
			group, updates = s.gather(group)
			err = s.use(func() error { return s.commit(group) })
			s.writeLock.release()
		}
		for _, request := range group {
			request.done <- err
		}
		if len(group) > 1 && updates < smallGroupUpdates {
			time.Sleep(syncInterval - time.Since(start))
		}
		clear(group)
	}
}

// gather adds the writers that are already waiting.
func (s *Store) gather(group []*writeRequest) (_ []*writeRequest, updates int) {
	for updates = len(group[0].batch.Updates); updates < maxGroupUpdates; {
		select {
		case request := <-s.requests:
			group = append(group, request)
			updates += len(request.batch.Updates)
		default:
			return group, updates
		}
	}
	return group, updates
}

func (s *Store) commit(group []*writeRequest) error {
	batch := grocksdb.NewWriteBatch()
	defer batch.Destroy()
	commit, now := s.commits.Load()+1, time.Now()
	state := *s.log.Load()
	var block blockBuilder
	putBlock := func() {
		if block.count > 0 {
			state.end += block.count
			batch.Put(logKey(state.end), block.finish(now))
			batch.Put([]byte(endKey), encodeNumber(state.end))
		}
	}
	var key []byte
	var admitted []*store.Update
	for _, request := range group {
		for _, update := range s.admit(request, commit) {
			admitted = append(admitted, update)
			for _, cell := range update.Cells {
				key = appendCellKey(key[:0], update.Key, cell.Family)
				putOrDelete(batch, key, cell.Value)
			}
			if block.add(update); block.full() {
				putBlock()
			}
		}
		if len(request.refused) == 0 {
			for name, value := range request.batch.Marks {
				putOrDelete(batch, []byte(markPrefix+name), value)
			}
		}
	}
	putBlock()
	if batch.Count() == 0 {
		return nil
	}
	if err := s.db.Write(s.durable, batch); err != nil {
		s.countWriteOfAnyRow() // or the rows that it claimed would be refused for ever
		return s.fail(err)
	}
	s.recent.apply(admitted)
	s.commits.Store(commit)
	s.publish(state)
	return nil
}

// admit refuses the updates of rows written since they were read, and claims the others.
func (s *Store) admit(request *writeRequest, commit uint64) []*store.Update {
	admitted := make([]*store.Update, 0, len(request.batch.Updates))
	for i := range request.batch.Updates {
		update := &request.batch.Updates[i]
		if s.recent.writtenSince(s.recent.bucket(update.Key), update.Stamp) {
			request.refused = append(request.refused, i)
		} else if len(update.Cells) > 0 {
			admitted = append(admitted, update)
		}
	}
	for _, update := range admitted {
		s.recent.lastWrite[s.recent.bucket(update.Key)].Store(commit)
		if s.written != nil {
			s.written[string(update.Key)] = true
		}
	}
	return admitted
}

// countWriteOfAnyRow counts a commit that did not go through commit. The caller holds the write lock.
func (s *Store) countWriteOfAnyRow() {
	s.recent.forget(s.commits.Load() + 1)
	s.commits.Add(1)
}

func appendCellKey(dst, row []byte, family string) []byte {
	return append(append(append(dst, row...), ':'), family...)
}

func putOrDelete(batch *grocksdb.WriteBatch, key, value []byte) {
	if len(value) == 0 {
		batch.Delete(key)
	} else {
		batch.Put(key, value)
	}
}
