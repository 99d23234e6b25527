package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/winnow-project/winnow/table/source"
)

const (
	// surveyInterval is how soon new partitions, a lost cluster or a recreated topic are noticed.
	surveyInterval = 2 * time.Second
	maxFetchBytes  = 8 << 20
	// maxPartitionBytes is the most that one fetch takes from a partition.
	maxPartitionBytes = 1 << 20
	positionBytes     = 12
)

// Source is the driver for a topic of changes to rows. It reads every partition itself and joins no consumer group:
// its offsets are stored in the table, by the commit that stores the rows.
type Source struct {
	Topic
	// Format is json, protobuf or debezium.
	Format string
	// Key is text, json or int64. If it is empty, the keys themselves must show which.
	Key string
	// WholeRows makes a message clear the fields that it lacks.
	WholeRows bool
	// SkipOld starts after the messages that are already there.
	SkipOld bool
}

// Kind implements source.Driver.
func (Source) Kind() string { return "kafka" }

// place is what the source stores with its rows.
type place struct {
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id,omitempty"`
	// Next is the offset to read next, by partition.
	Next []int64 `json:"next"`
	// Started is when the source began to read the topic.
	Started time.Time `json:"started,omitzero"`
	Keys    keyForms  `json:"keys,omitzero"`
	// Sweep says that the table may have rows whose tombstones the topic no longer has.
	Sweep bool `json:"sweep,omitempty"`
}

// next is 0 for a partition that was added since.
func (p place) next(partition int) int64 {
	if partition < len(p.Next) {
		return p.Next[partition]
	}
	return 0
}

// behind counts the offsets that lie before end and are still to be read.
func (p place) behind(s survey) (count int64) {
	for partition, end := range s.end {
		count += max(0, end-max(p.next(partition), s.first[partition]))
	}
	return count
}

func readAgain(stream *source.Stream, format string, args ...any) error {
	return source.Stopf("%s. Load a fresh dump if there is one, then run %s to read the topic as it is now",
		fmt.Sprintf(format, args...), stream.ResyncCommand())
}

// check fails if the topic no longer has what comes after a place.
func (s Source) check(at place, now survey, stream *source.Stream) error {
	switch {
	case at.Topic != s.name():
		return readAgain(stream, "the source read topic %s until now", at.Topic)
	case at.TopicID != now.id && at.TopicID != "" && now.id != "" || len(at.Next) > len(now.end):
		return readAgain(stream, "topic %s was deleted and created again, or this is another cluster", s.name())
	}
	for partition, first := range now.first {
		if next := at.next(partition); at.Next != nil && next < first {
			return readAgain(stream, "offsets %d to %d of partition %d were deleted before they were read; raise the topic's retention",
				next, first-1, partition)
		}
	}
	return nil
}

// consumer is one session of a Source.
type consumer struct {
	Source
	session  *source.Session
	client   *kgo.Client
	decoder  *decoder
	place    place
	resumed  bool
	lanes    []string // by partition that is being read
	merger   merger
	reached  time.Time // the time in the last message that was applied
	complete time.Time // the time up to which every message has been
	latest   survey
	surveyed time.Time
	cleanup  *cleanup        // nil until it is needed
	unbroken map[int32]int64 // by partition, an offset before which compaction is known to have removed nothing unread
	chunk    source.Chunk
}

// Run implements source.Driver.
func (s Source) Run(ctx context.Context, session *source.Session) (err error) {
	c := &consumer{Source: s, session: session, complete: session.AsOf, unbroken: map[int32]int64{}}
	if c.decoder, err = s.newDecoder(session.Stream); err != nil {
		return err
	}
	// Control records are kept so that the place moves past the end of a transaction.
	c.client, err = s.connect(kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxBytes(maxFetchBytes), kgo.FetchMaxWait(time.Second))
	if err != nil {
		return err
	}
	defer c.client.Close()
	if err = c.start(ctx); err == nil {
		err = c.consume(ctx)
	}
	return s.explain(err)
}

func (c *consumer) start(ctx context.Context) (err error) {
	if c.resumed, err = c.session.Resume(&c.place); err == nil && !c.resumed {
		err = c.startAfresh(ctx)
	}
	if err != nil {
		return err
	}
	c.decoder.seen = c.place.Keys
	if err := c.refresh(ctx); err != nil {
		return err
	}
	return c.session.SetHealth(ctx, nil)
}

func (c *consumer) startAfresh(ctx context.Context) error {
	now, err := c.survey(ctx, c.client)
	if err != nil {
		return err
	}
	c.place = place{Topic: c.name(), TopicID: now.id, Next: now.first, Started: time.Now().UTC()}
	if c.SkipOld {
		c.place.Next = now.end
	}
	var former place
	if !c.session.Former(&former) || former.Topic != c.name() || former.TopicID != now.id {
		return nil
	}
	topic, err := c.readCleanup(ctx)
	c.place.Keys, c.place.Sweep = former.Keys, c.holdsEveryRow(topic, now)
	return err
}

// refresh surveys the topic, and starts to read the partitions that are new to the client.
func (c *consumer) refresh(ctx context.Context) (err error) {
	c.surveyed, c.cleanup = time.Now(), nil
	if c.latest, err = c.survey(ctx, c.client); err != nil {
		return err
	}
	// While partitions are being read, messages may be fetched but not yet polled, and the fetch itself reports a gap.
	checked := c.place
	if c.lanes != nil {
		checked.Next = nil
	}
	if err := c.check(checked, c.latest, c.session.Stream); err != nil {
		return err
	}
	if len(c.latest.end) < len(c.lanes) {
		return fmt.Errorf("a broker reported only %d of its %d partitions", len(c.latest.end), len(c.lanes))
	}
	added := map[int32]kgo.Offset{}
	for partition := len(c.lanes); partition < len(c.latest.end); partition++ {
		if partition == len(c.place.Next) {
			c.place.Next = append(c.place.Next, 0)
		}
		c.lanes = append(c.lanes, c.session.Name+"/"+strconv.Itoa(partition))
		c.merger.addPartition(c.place.Next[partition])
		added[int32(partition)] = kgo.NoResetOffset().At(c.place.Next[partition])
	}
	c.merger.expect(c.latest.end, c.surveyed)
	if len(added) > 0 {
		c.client.UpdateFetchMaxBytes(maxFetchBytes, int32(min(maxPartitionBytes, c.merger.share()/2)))
		c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{c.name(): added})
	}
	return c.submit(ctx)
}

func (c *consumer) submit(ctx context.Context) error {
	at := c.place
	at.Next, at.Keys = slices.Clone(at.Next), c.decoder.seen
	c.chunk.Place, c.chunk.AsOf = at, c.surveyed
	if at.behind(c.latest) > 0 && c.reached.Before(c.surveyed) {
		c.chunk.AsOf = c.reached
	}
	if c.chunk.AsOf.After(c.complete) {
		c.complete = c.chunk.AsOf
	}
	return c.session.Submit(ctx, &c.chunk)
}

func (c *consumer) consume(ctx context.Context) error {
	defer func() { c.session.NoteUnknown(maps.Keys(c.decoder.rows.Unknown())) }()
	for goal := c.latest; c.place.behind(goal) > 0; {
		if err := c.poll(ctx); err != nil {
			return err
		}
	}
	if c.place.Sweep {
		if err := c.sweep(ctx); err != nil {
			return err
		}
	}
	for !c.session.Once {
		if err := c.poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) poll(ctx context.Context) error {
	polling, cancel := context.WithTimeout(ctx, surveyInterval)
	fetches := c.client.PollFetches(polling)
	cancel()
	if err := errors.Join(ctx.Err(), c.fetchError(fetches)); err != nil {
		return err
	}
	for message := range fetches.RecordsAll() {
		if q := c.merger.queues[message.Partition]; message.Offset > q.fetched {
			if err := c.checkGap(ctx, q, message); err != nil {
				return err
			}
		}
		c.merger.push(message)
	}
	if err := c.apply(ctx); err != nil {
		return err
	}
	pause, resume := c.merger.throttle()
	if len(pause) > 0 {
		c.client.PauseFetchPartitions(map[string][]int32{c.name(): pause})
	}
	if len(resume) > 0 {
		c.client.ResumeFetchPartitions(map[string][]int32{c.name(): resume})
	}
	if time.Since(c.surveyed) < surveyInterval {
		return nil
	}
	c.session.NoteUnknown(maps.Keys(c.decoder.rows.Unknown()))
	return c.refresh(ctx)
}

func (c *consumer) fetchError(fetches kgo.Fetches) error {
	for _, failed := range fetches.Errors() {
		_, lost := errors.AsType[*kgo.ErrDataLoss](failed.Err)
		if lost || errors.Is(failed.Err, kerr.OffsetOutOfRange) {
			return readAgain(c.session.Stream, "partition %d no longer has offset %d: it was deleted before it was read, or the broker lost it",
				failed.Partition, c.merger.queues[failed.Partition].fetched)
		}
		if !errors.Is(failed.Err, context.DeadlineExceeded) {
			return failed.Err
		}
	}
	return nil
}

// apply passes on the messages that wait for no older one.
func (c *consumer) apply(ctx context.Context) error {
	for message := c.merger.pop(); message != nil; message = c.merger.pop() {
		if !message.Attrs.IsControl() {
			if err := c.add(message); err != nil {
				return errors.Join(err, c.submit(ctx))
			}
			c.reached = message.Timestamp
		}
		c.place.Next[message.Partition] = message.Offset + 1
		if c.chunk.Full() {
			if err := c.submit(ctx); err != nil {
				return err
			}
		}
	}
	return c.submit(ctx)
}

// position is a cell's: the generation and the offset, big-endian. Only those of one partition compare.
func (c *consumer) position(offset int64) []byte {
	position := binary.BigEndian.AppendUint32(make([]byte, 0, positionBytes), c.session.Generation)
	return binary.BigEndian.AppendUint64(position, uint64(offset))
}

func (c *consumer) add(message *kgo.Record) error {
	mutations, err := c.decoder.decode(message.Key, message.Value)
	if err != nil {
		where := fmt.Sprintf("%s, partition %d, offset %d", c.name(), message.Partition, message.Offset)
		if errors.Is(err, errTruncated) {
			return source.Stopf("%s: %w. No row has been deleted here. Load a fresh dump with --replace, set `start: latest`, and run %s",
				where, err, c.session.ResyncCommand())
		}
		if twoWays, ok := errors.AsType[twoWaysError](err); ok {
			return source.Stopf("%s: %w. Say which, with `key: json` or `key: int64` under the source's kafka, and start it again", where, twoWays)
		}
		c.chunk.Reject(source.DeadLetter{Place: where, Cause: err, Key: message.Key, Value: message.Value})
		return nil
	}
	position := c.position(message.Offset)
	for _, m := range mutations {
		m.Position, m.Lane = position, c.lanes[message.Partition]
		if m.Time.IsZero() && message.Timestamp.Unix() > 0 {
			m.Time = message.Timestamp
		}
		c.chunk.Add(m)
	}
	return nil
}

// Measure implements source.Driver.
func (s Source) Measure(ctx context.Context, stream *source.Stream, stored []byte) (source.Lag, error) {
	lag, at := source.Lag{Unit: "messages"}, place{Topic: s.name()}
	if _, err := source.ReadPlace(stored, &at); err != nil {
		return lag, err
	}
	var offsets []string
	for partition, next := range at.Next {
		offsets = append(offsets, fmt.Sprintf("%d:%d", partition, next))
	}
	lag.Position = strings.Join(offsets, ",")
	client, err := s.connect()
	if err != nil {
		return lag, err
	}
	defer client.Close()
	now, err := s.survey(ctx, client)
	if err != nil {
		return lag, s.explain(err)
	}
	lag.Behind = at.behind(now)
	return lag, s.check(at, now, stream)
}
