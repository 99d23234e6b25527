package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

const (
	// defaultDeleteRetention is Kafka's, for a user who may not read the topic's settings.
	defaultDeleteRetention = 24 * time.Hour
	// firstReadGrace lets a topic be read from its start however briefly it keeps tombstones.
	firstReadGrace = time.Minute
)

// cleanup is how a topic loses messages.
type cleanup struct {
	compacts, expires bool
	// keepsTombstones is delete.retention.ms.
	keepsTombstones time.Duration
}

// readCleanup asks the cluster at most once between surveys. It assumes the worst of settings that it may not read.
func (c *consumer) readCleanup(ctx context.Context) (cleanup, error) {
	if c.cleanup != nil {
		return *c.cleanup, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	described, err := kadm.NewClient(c.client).DescribeTopicConfigs(ctx, c.name())
	var topic kadm.ResourceConfig
	if err == nil {
		topic, err = described.On(c.name(), func(found *kadm.ResourceConfig) error { return found.Err })
	}
	if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied && !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return cleanup{}, err
	}
	found := cleanup{compacts: true, expires: true, keepsTombstones: defaultDeleteRetention}
	for _, setting := range topic.Configs {
		switch value := setting.MaybeValue(); setting.Key {
		case "cleanup.policy":
			found.compacts, found.expires = strings.Contains(value, "compact"), strings.Contains(value, "delete")
		case "delete.retention.ms":
			if kept, err := time.ParseDuration(value + "ms"); err == nil {
				found.keepsTombstones = kept
			} else if value != "" { // longer than a Duration
				found.keepsTombstones = time.Duration(1<<63 - 1)
			}
		}
	}
	c.cleanup = &found
	return found, nil
}

// checkGap stops the source if the offsets that a partition skips before a message may have held a tombstone which
// compaction has since removed. That takes delete.retention.ms from when the tombstone was written, at the least.
func (c *consumer) checkGap(ctx context.Context, q *queue, message *kgo.Record) error {
	if message.Offset <= c.unbroken[q.partition] {
		return nil
	}
	topic, err := c.readCleanup(ctx)
	if err != nil || !topic.compacts {
		return err
	}
	behind := time.Since(slices.MaxFunc([]time.Time{c.place.Started, c.complete, q.reached}, time.Time.Compare))
	if behind <= topic.keepsTombstones || !c.resumed && behind <= firstReadGrace {
		return nil
	}
	// The messages of an aborted transaction are skipped too, but are still there.
	missing, err := c.firstMissing(ctx, q.partition, q.fetched, max(message.Offset, c.latest.end[q.partition]-1))
	c.unbroken[q.partition] = missing
	if err != nil || missing >= message.Offset {
		return err
	}
	return source.Stopf("offset %d of partition %d was compacted away while the source was behind for longer than the topic's "+
		"delete.retention.ms of %v, so deletes may be lost; raise that setting. %s", missing, q.partition, topic.keepsTombstones, c.remedy(topic))
}

func (c *consumer) remedy(topic cleanup) string {
	if c.holdsEveryRow(topic, c.latest) {
		return "To read the topic again and delete the rows that it no longer has, run " + c.session.ResyncCommand()
	}
	return "Load a fresh dump with --replace --as-of now, then run " + c.session.ResyncCommand()
}

// firstMissing returns the first offset before to that the partition does not have, or else to.
func (c *consumer) firstMissing(ctx context.Context, partition int32, from, to int64) (int64, error) {
	start := map[string]map[int32]kgo.Offset{c.name(): {partition: kgo.NoResetOffset().At(from)}}
	client, err := c.connect(kgo.ConsumePartitions(start), kgo.KeepControlRecords())
	if err != nil {
		return from, err
	}
	defer client.Close()
	for from < to {
		polling, cancel := context.WithTimeout(ctx, requestTimeout)
		fetches := client.PollFetches(polling)
		cancel()
		if err := fetches.Err(); err != nil {
			return from, err
		}
		for message := range fetches.RecordsAll() {
			if message.Offset != from || from == to {
				return from, nil
			}
			from++
		}
	}
	return from, nil
}

// holdsEveryRow reports whether a row with no message in the topic must have been deleted.
func (s Source) holdsEveryRow(topic cleanup, now survey) bool {
	return topic.compacts && !topic.expires && !s.SkipOld && slices.Max(now.first) == 0
}

// sweep deletes the rows that the source wrote before a resync, and has not met again in the whole topic.
func (c *consumer) sweep(ctx context.Context) error {
	if err := c.session.Sync(ctx); err != nil {
		return err
	}
	err := c.session.Table.CellsOf(ctx, c.session.Source, func(id schema.ID, cells []schema.Meta) error {
		lane := ""
		for _, cell := range cells {
			if !c.isLane(cell.Source) || len(cell.Position) != positionBytes {
				continue
			}
			if binary.BigEndian.Uint32(cell.Position) == c.session.Generation {
				return nil
			}
			lane = cell.Source
		}
		if lane == "" {
			return nil
		}
		c.chunk.Add(table.Mutation{ID: slices.Clone(id), Delete: true, Lane: lane, Position: c.position(0)})
		if c.chunk.Full() {
			return c.submit(ctx)
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.place.Sweep = false
	return c.submit(ctx)
}

func (c *consumer) isLane(name string) bool {
	partition, ours := strings.CutPrefix(name, c.session.Name+"/")
	_, err := strconv.Atoi(partition)
	return ours && err == nil
}
