package source

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/winnow-project/winnow/table"
)

const (
	// BatchRows and BatchBytes are the size at which a driver should submit what it has gathered. Submit waits
	// while that much is queued.
	BatchRows  = 4096
	BatchBytes = 8 << 20

	// idleInterval is how often an idle stream records that it is still up to date.
	idleInterval = 5 * time.Second
)

// Chunk is a driver's next changes, in order.
type Chunk struct {
	Mutations []table.Mutation
	Bad       []DeadLetter
	// Rows counts those that the driver dealt with itself, rather than as mutations.
	Rows int64
	// Place, unless nil, is where to go on from once this and all earlier chunks are durable. It is stored as JSON,
	// later, so it must not change.
	Place any
	// AsOf, if known, is the time up to which Place covers the source's changes.
	AsOf time.Time

	bytes int
}

// Add appends a mutation.
func (c *Chunk) Add(m table.Mutation) {
	c.Mutations = append(c.Mutations, m)
	for _, family := range m.Families {
		c.bytes += len(family)
	}
}

// Reject appends a message or row that does not fit the table.
func (c *Chunk) Reject(letter DeadLetter) {
	c.Bad = append(c.Bad, letter)
	c.bytes += len(letter.Key) + len(letter.Value)
}

// Full reports whether the chunk is as large as a batch should be.
func (c *Chunk) Full() bool { return len(c.Mutations)+len(c.Bad) >= BatchRows || c.bytes >= BatchBytes }

// Session is one run of a driver. It writes in the background, and whatever is submitted during one commit shares the next.
type Session struct {
	*Stream
	// Once asks the driver to return when it has caught up.
	Once bool
	// Generation grows with each resync.
	Generation uint32
	// AsOf is the time up to which the table had the source's changes when the session began, if that is known.
	AsOf time.Time

	resumed, former json.RawMessage
	unknown         map[string]bool
	told            string // the last failure in a notice
	wake            chan struct{}

	// The writer's own.
	stored               checkpoint
	rejected, nextNotice int64

	mutex   sync.Mutex
	queued  Chunk
	placed  tally         // of the chunks up to the last place, so that a replay counts nothing twice
	loose   tally         // of those after it
	taken   chan struct{} // closed when the writer takes what is queued
	written chan struct{} // closed when that is durable
}

type tally struct{ rows, bad int64 }

func newSession(stream *Stream, stored checkpoint, once bool) *Session {
	return &Session{
		Stream: stream, Once: once, Generation: stored.Generation, AsOf: stored.AsOf,
		resumed: stored.Place, former: stored.former, stored: stored, unknown: map[string]bool{},
		wake: make(chan struct{}, 1), taken: make(chan struct{}), written: make(chan struct{}), placed: tally{stored.Rows, stored.Bad},
	}
}

// Resume reads the place at which the last session ended, if there is one.
func (s *Session) Resume(place any) (found bool, err error) { return ReadPlace(s.resumed, place) }

// Former reads the place from before the resync with which this session begins, if there is one that can be read.
func (s *Session) Former(place any) (found bool) {
	found, _ = ReadPlace(s.former, place)
	return found
}

// ReadPlace decodes a stored place, unless that is nil.
func ReadPlace(stored []byte, place any) (found bool, err error) {
	if stored == nil {
		return false, nil
	}
	if err := json.Unmarshal(stored, place); err != nil {
		return false, Stopf("the stored place is damaged: %w", err)
	}
	return true, nil
}

// SetHealth records a failure that the driver will itself try to get past or, with nil, that the stream is in order.
func (s *Session) SetHealth(ctx context.Context, cause error) error {
	if cause == nil {
		s.told = ""
	} else if s.told != cause.Error() {
		s.told = cause.Error()
		s.Notice("%v. Trying again.", cause)
	}
	return s.setFault(ctx, cause)
}

// NoteUnknown tells the user, once each, of columns that fill no field. It is for one goroutine at a time.
func (s *Session) NoteUnknown(columns iter.Seq[string]) {
	var news []string
	for name := range columns {
		if _, deliberate := s.View.Columns[name]; !deliberate && !s.unknown[name] {
			s.unknown[name], news = true, append(news, name)
		}
	}
	if slices.Sort(news); len(news) > 0 {
		s.Notice("Left out, as no field of the source's families has the name: %q.", news)
	}
}

// Submit queues a chunk, whose slices the caller may then reuse.
func (s *Session) Submit(ctx context.Context, c *Chunk) error {
	s.mutex.Lock()
	for s.queued.Full() {
		taken := s.taken
		s.mutex.Unlock()
		if err := await(ctx, taken); err != nil {
			return err
		}
		s.mutex.Lock()
	}
	defer s.mutex.Unlock()
	q := &s.queued
	q.Mutations, q.Bad, q.bytes = append(q.Mutations, c.Mutations...), append(q.Bad, c.Bad...), q.bytes+c.bytes
	s.loose.rows += int64(len(c.Mutations)) + c.Rows
	s.loose.bad += int64(len(c.Bad))
	if c.Place != nil {
		q.Place, s.placed, s.loose = c.Place, tally{s.placed.rows + s.loose.rows, s.placed.bad + s.loose.bad}, tally{}
		if c.AsOf.After(q.AsOf) {
			q.AsOf = c.AsOf
		}
	}
	// A place alone waits for the next tick: a busy server must not cost a sync for every change to its other tables.
	if len(c.Mutations)+len(c.Bad) > 0 {
		s.wakeWriter()
	}
	*c = Chunk{Mutations: c.Mutations[:0], Bad: c.Bad[:0]}
	return nil
}

// Sync returns once everything that was submitted is durable.
func (s *Session) Sync(ctx context.Context) error {
	s.mutex.Lock()
	written := s.written
	s.mutex.Unlock()
	s.wakeWriter()
	return await(ctx, written)
}

func (s *Session) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// write commits what is queued until the driver has finished, and watches for a resync.
func (s *Session) write(ctx context.Context, finished <-chan struct{}) error {
	ctx = context.WithoutCancel(ctx) // The driver ends with ctx, and its last rows are worth a moment.
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var spare []table.Mutation
	for last := false; !last; {
		select {
		case <-s.wake:
		case <-finished:
			last = true
		case <-ticker.C:
			if generation, err := s.generation(ctx); err != nil {
				return err
			} else if generation > s.Generation {
				return errResync
			}
		}
		s.mutex.Lock()
		chunk, counts, written := s.queued, s.placed, s.written
		close(s.taken)
		s.queued, s.taken, s.written = Chunk{Mutations: spare}, make(chan struct{}), make(chan struct{})
		s.mutex.Unlock()
		if err := s.commit(ctx, &chunk, counts); err != nil {
			return err
		}
		close(written)
		clear(chunk.Mutations)
		spare = chunk.Mutations[:0]
	}
	return nil
}

func (s *Session) commit(ctx context.Context, c *Chunk, counts tally) (err error) {
	if err := s.setAside(c.Bad); err != nil {
		return err
	}
	batch, next := table.Batch{Source: s.Source, Mutations: c.Mutations}, s.stored
	if c.Place != nil {
		if next.Place, err = json.Marshal(c.Place); err != nil {
			return err
		}
		next.Rows, next.Bad = counts.rows, counts.bad
		if c.AsOf.After(next.AsOf) {
			next.AsOf = c.AsOf.UTC()
		}
	}
	if !bytes.Equal(next.Place, s.stored.Place) || next.Rows != s.stored.Rows || next.Bad != s.stored.Bad ||
		next.AsOf.Sub(s.stored.AsOf) >= idleInterval {
		if batch.Checkpoint, err = json.Marshal(next); err != nil {
			return err
		}
		s.stored = next
	}
	if len(batch.Mutations) > 0 || batch.Checkpoint != nil {
		_, err = s.Table.Write(ctx, batch)
	}
	return err
}
