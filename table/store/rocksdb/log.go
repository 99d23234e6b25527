package rocksdb

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/linxGnu/grocksdb"

	"github.com/winnow-project/winnow/table/store"
)

// logState is the extent of the log. It is replaced, never modified.
type logState struct {
	first, end uint64
	replaced   chan struct{} // closed when there is a newer state
}

// publish wakes the readers of the log. The caller holds the write lock.
func (s *Store) publish(state logState) {
	state.replaced = make(chan struct{})
	close(s.log.Swap(&state).replaced)
}

func (s *Store) position(offset uint64) store.Position {
	return store.Position{Store: s.id, Offsets: []uint64{offset}}
}

// stateFor returns the current state, provided that it can serve p.
func (s *Store) stateFor(p store.Position) (*logState, error) {
	state := s.log.Load()
	return state, p.Within(s.position(state.first), s.position(state.end))
}

func logKey(end uint64) []byte { return binary.BigEndian.AppendUint64([]byte(logPrefix), end) }

// Bounds implements store.Log.
func (s *Store) Bounds(context.Context) (first, end store.Position, err error) {
	state := s.log.Load()
	return s.position(state.first), s.position(state.end), nil
}

// Changes implements store.Log.
func (s *Store) Changes(_ context.Context, from store.Position, limit int) ([]store.Change, store.Position, error) {
	state, err := s.stateFor(from)
	if err != nil {
		return nil, from, err
	}
	var changes []store.Change
	offset := from.Offsets[0]
	want := int(min(uint64(max(limit, 0)), state.end-offset))
	collect := func(c *cursor) error {
		for c.seek(logKey(offset + 1)); c.key != nil && len(changes) < want; c.next() {
			block, err := decodeBlock(c.value())
			if err != nil {
				return fmt.Errorf("the table in %s is damaged: key %q: %w", s.dir, c.key, err)
			}
			start := binary.BigEndian.Uint64(c.key[len(logPrefix):]) - uint64(len(block))
			if start > offset {
				break
			}
			block = block[offset-start:]
			block = block[:min(len(block), want-len(changes))]
			changes = append(changes, block...)
			offset += uint64(len(block))
		}
		return nil
	}
	if err := s.use(func() error { return s.iterate(nil, logKey(state.end+1), collect) }); err != nil {
		return nil, from, err
	}
	if len(changes) < want { // a trim overtook this read
		return nil, from, &store.PositionError{Position: from, Trimmed: true}
	}
	return changes, s.position(offset), nil
}

// Wait implements store.Log.
func (s *Store) Wait(ctx context.Context, from store.Position) error {
	for {
		state, err := s.stateFor(from)
		if err != nil || state.end > from.Offsets[0] {
			return err
		}
		select {
		case <-state.replaced:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.closed:
			return store.ErrClosed
		}
	}
}

// Trim implements store.Log. It holds the write lock, so that no pin is set behind its back.
func (s *Store) Trim(ctx context.Context, upTo store.Position) error {
	if err := s.beginWrite(ctx); err != nil {
		return err
	}
	defer s.writeLock.release()
	state := *s.log.Load()
	if err := upTo.Within(s.position(0), s.position(state.end)); err != nil {
		return err
	}
	pins, err := s.Marks(ctx, store.PinPrefix)
	if err != nil {
		return err
	}
	if upTo, err = store.TrimLimit(upTo, pins); err != nil || upTo.Offsets[0] <= state.first {
		return err
	}
	return s.use(func() error {
		batch := grocksdb.NewWriteBatch()
		defer batch.Destroy()
		batch.DeleteRange(logKey(state.first), logKey(upTo.Offsets[0]+1))
		state.first = upTo.Offsets[0]
		batch.Put([]byte(firstKey), encodeNumber(state.first))
		if err := s.db.Write(s.durable, batch); err != nil {
			return s.fail(err)
		}
		s.publish(state)
		return nil
	})
}
