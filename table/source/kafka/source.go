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
)

// Source is the driver for a topic of changes to rows. It reads every partition itself and joins no consumer group:
// its offsets are stored in the table, by the commit that stores the rows.
type Source struct {
	Topic
	// Format is json, protobuf or debezium.
	Format string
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
}

// behind counts the offsets that lie before end and are still to be read.
func (p place) behind(s survey) (count int64) {
	for partition, end := range s.end {
		next := s.first[partition]
		if partition < len(p.Next) {
			next = p.Next[partition]
		}
		count += max(0, end-next)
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
	for partition, next := range at.Next {
		if next < now.first[partition] {
			return readAgain(stream, "offsets %d to %d of partition %d were deleted before they were read; raise the topic's retention",
				next, now.first[partition]-1, partition)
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
	lanes    []string    // by partition that is being read
	reached  []time.Time // likewise, the time of the last message
	latest   survey
	surveyed time.Time
	chunk    source.Chunk
}

// Run implements source.Driver.
func (s Source) Run(ctx context.Context, session *source.Session) (err error) {
	c := &consumer{Source: s, session: session}
	if c.decoder, err = newDecoder(session.Stream, s.Format, s.WholeRows); err != nil {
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

func (c *consumer) start(ctx context.Context) error {
	resumed, err := c.session.Resume(&c.place)
	if err != nil {
		return err
	}
	if !resumed {
		now, err := c.survey(ctx, c.client)
		if err != nil {
			return err
		}
		if c.place = (place{Topic: c.name(), TopicID: now.id}); c.SkipOld {
			c.place.Next = now.end
		}
	}
	if err := c.refresh(ctx); err != nil {
		return err
	}
	return c.session.SetHealth(ctx, nil)
}

// refresh surveys the topic, and starts to read the partitions that are new to the client.
func (c *consumer) refresh(ctx context.Context) (err error) {
	c.surveyed = time.Now()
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
	added := map[int32]kgo.Offset{}
	for partition := len(c.lanes); partition < len(c.latest.end); partition++ {
		if partition == len(c.place.Next) {
			c.place.Next = append(c.place.Next, c.latest.first[partition])
		}
		c.lanes = append(c.lanes, c.session.Name+"/"+strconv.Itoa(partition))
		c.reached = append(c.reached, time.Time{})
		added[int32(partition)] = kgo.NoResetOffset().At(c.place.Next[partition])
	}
	if len(added) > 0 {
		c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{c.name(): added})
	}
	return c.submit(ctx)
}

func (c *consumer) submit(ctx context.Context) error {
	at := c.place
	at.Next = slices.Clone(at.Next)
	c.chunk.Place, c.chunk.AsOf = at, c.surveyed
	for partition, end := range c.latest.end { // The table is as old as the partition that is furthest behind.
		if at.Next[partition] < end && c.reached[partition].Before(c.chunk.AsOf) {
			c.chunk.AsOf = c.reached[partition]
		}
	}
	return c.session.Submit(ctx, &c.chunk)
}

func (c *consumer) consume(ctx context.Context) error {
	goal := c.latest
	for !c.session.Once || c.place.behind(goal) > 0 {
		polling, cancel := context.WithTimeout(ctx, surveyInterval)
		fetches := c.client.PollRecords(polling, source.BatchRows)
		cancel()
		if err := errors.Join(ctx.Err(), c.fetchError(fetches)); err != nil {
			return err
		}
		if err := c.apply(ctx, fetches); err != nil {
			return err
		}
		if time.Since(c.surveyed) >= surveyInterval {
			c.session.NoteUnknown(maps.Keys(c.decoder.rows.Unknown()))
			if err := c.refresh(ctx); err != nil {
				return err
			}
		}
	}
	c.session.NoteUnknown(maps.Keys(c.decoder.rows.Unknown()))
	return nil
}

func (c *consumer) fetchError(fetches kgo.Fetches) error {
	for _, failed := range fetches.Errors() {
		_, lost := errors.AsType[*kgo.ErrDataLoss](failed.Err)
		if lost || errors.Is(failed.Err, kerr.OffsetOutOfRange) {
			return readAgain(c.session.Stream, "partition %d no longer has offset %d: it was deleted before it was read, or the broker lost it",
				failed.Partition, c.place.Next[failed.Partition])
		}
		if !errors.Is(failed.Err, context.DeadlineExceeded) {
			return failed.Err
		}
	}
	return nil
}

func (c *consumer) apply(ctx context.Context, fetches kgo.Fetches) error {
	if fetches.NumRecords() == 0 {
		return nil
	}
	for message := range fetches.RecordsAll() {
		if !message.Attrs.IsControl() {
			if err := c.add(message); err != nil {
				return errors.Join(err, c.submit(ctx))
			}
			c.reached[message.Partition] = message.Timestamp
		}
		c.place.Next[message.Partition] = message.Offset + 1
	}
	return c.submit(ctx)
}

func (c *consumer) add(message *kgo.Record) error {
	mutations, err := c.decoder.decode(message.Key, message.Value)
	if err != nil {
		where := fmt.Sprintf("%s, partition %d, offset %d", c.name(), message.Partition, message.Offset)
		if errors.Is(err, errTruncated) {
			return source.Stopf("%s: %w. No row has been deleted here. Load a fresh dump with --replace, set `start: latest`, and run %s",
				where, err, c.session.ResyncCommand())
		}
		c.chunk.Reject(source.DeadLetter{Place: where, Cause: err, Key: message.Key, Value: message.Value})
		return nil
	}
	// A cell's position is the generation and the offset, big-endian. Only those of one partition compare.
	position := binary.BigEndian.AppendUint32(make([]byte, 0, 12), c.session.Generation)
	position = binary.BigEndian.AppendUint64(position, uint64(message.Offset))
	for _, m := range mutations {
		if m.Position, m.Lane = position, c.lanes[message.Partition]; m.Time.IsZero() && message.Timestamp.Unix() > 0 {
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
