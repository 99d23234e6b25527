package kvrocks

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/internal/retry"
	"github.com/winnow-project/winnow/table/store"
)

const (
	pollInterval = 25 * time.Millisecond
	trimBatch    = 4096
	timeSize     = 8
)

// A change is
//
//	u64 big-endian microseconds since 1970 | varint length, key | families joined by ':'
func encodeChange(update store.Update, now time.Time) []byte {
	if len(update.Changed) == 0 {
		return nil
	}
	change := protowire.AppendBytes(binary.BigEndian.AppendUint64(nil, uint64(now.UnixMicro())), update.Key)
	return append(change, strings.Join(update.Changed, ":")...)
}

func decodeChange(data []byte) (change store.Change, ok bool) {
	key, size := protowire.ConsumeBytes(data[min(len(data), timeSize):])
	if size < 0 {
		return change, false
	}
	committed := time.UnixMicro(int64(binary.BigEndian.Uint64(data)))
	return store.Change{Key: slices.Clip(key), Families: strings.Split(string(data[timeSize+size:]), ":"), Time: committed}, true
}

func offsetField(offset uint64) string { return fmt.Sprintf("%016x", offset) }

// Bounds implements store.Log.
func (s *Store) Bounds(ctx context.Context) (first, end store.Position, err error) {
	pipeline, commands := s.client.Pipeline(), make([]*redis.MapStringStringCmd, s.Partitions)
	for partition := range commands {
		commands[partition] = pipeline.HGetAll(ctx, s.partitionKey(partition, "bounds"))
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return first, end, s.describe(err)
	}
	first.Store, end.Store = s.ID, s.ID
	for _, command := range commands {
		var bounds struct {
			First uint64 `redis:"first"`
			End   uint64 `redis:"end"`
		}
		if err := command.Scan(&bounds); err != nil {
			return first, end, s.describe(err)
		}
		first.Offsets, end.Offsets = append(first.Offsets, bounds.First), append(end.Offsets, bounds.End)
	}
	return first, end, nil
}

// endFrom returns the end of the log, provided that the log can be read from a position.
func (s *Store) endFrom(ctx context.Context, from store.Position) (store.Position, error) {
	first, end, err := s.Bounds(ctx)
	if err != nil {
		return end, err
	}
	return end, from.Within(first, end)
}

// Changes implements store.Log.
func (s *Store) Changes(ctx context.Context, from store.Position, limit int) ([]store.Change, store.Position, error) {
	end, err := s.endFrom(ctx, from)
	if err != nil {
		return nil, from, err
	}
	next := advance(from, end, uint64(limit))
	var spans []span
	for partition, offset := range from.Offsets {
		if upTo := next.Offsets[partition]; upTo > offset {
			spans = append(spans, span{hash: s.partitionKey(partition, "log"), from: offsetField(offset), to: offsetField(upTo)})
		}
	}
	found, err := s.readSpans(ctx, spans)
	if err != nil {
		return nil, from, err
	}
	var changes []store.Change
	for _, entry := range slices.Concat(found...) {
		change, ok := decodeChange([]byte(entry.Value))
		if !ok {
			return nil, from, s.describe(fmt.Errorf("change %s is damaged", entry.Key))
		}
		changes = append(changes, change)
	}
	if uint64(len(changes)) != next.Since(from) { // A trim came after the bounds were read.
		return nil, from, &store.PositionError{Position: from, Trimmed: true}
	}
	return changes, next, nil
}

// advance moves up to limit changes towards end, in even shares so that no partition is left waiting.
func advance(from, end store.Position, limit uint64) store.Position {
	next := store.Position{Store: from.Store, Offsets: slices.Clone(from.Offsets)}
	for left := min(limit, end.Since(from)); left > 0; {
		share := max(1, left/uint64(len(next.Offsets)))
		for partition, offset := range next.Offsets {
			taken := min(share, left, end.Offsets[partition]-offset)
			next.Offsets[partition] += taken
			left -= taken
		}
	}
	return next
}

// Wait implements store.Log.
func (s *Store) Wait(ctx context.Context, from store.Position) error {
	for {
		// A deadline that passes during the request would come back as a network error.
		end, err := s.endFrom(context.WithoutCancel(ctx), from)
		if err != nil || end.Since(from) > 0 {
			return err
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

const raiseFirstScript = `if tonumber(redis.call('HGET', KEYS[1], 'first') or '0') < tonumber(ARGV[1]) then
  redis.call('HSET', KEYS[1], 'first', ARGV[1])
end
return 0`

// Trim implements store.Log.
func (s *Store) Trim(ctx context.Context, upTo store.Position) error {
	first, end, err := s.Bounds(ctx)
	if err != nil {
		return err
	}
	if !upTo.SameLog(end) || upTo.Since(end) > 0 {
		return &store.PositionError{Position: upTo}
	}
	pins, err := s.Marks(ctx, store.PinPrefix)
	if err == nil {
		upTo, err = store.TrimLimit(upTo, pins)
	}
	for partition := 0; err == nil && partition < s.Partitions; partition++ {
		if upTo.Offsets[partition] > first.Offsets[partition] {
			err = s.trimPartition(ctx, partition, upTo.Offsets[partition])
		}
	}
	return err
}

// trimPartition moves the bound first. If it is cut short, the next trim deletes what it left.
func (s *Store) trimPartition(ctx context.Context, partition int, upTo uint64) error {
	if err := s.client.Eval(ctx, raiseFirstScript, []string{s.partitionKey(partition, "bounds")}, upTo).Err(); err != nil {
		return s.describe(err)
	}
	for old := (span{hash: s.partitionKey(partition, "log"), to: offsetField(upTo), limit: trimBatch}); ; {
		found, err := s.readSpans(ctx, []span{old})
		if err != nil || len(found[0]) == 0 {
			return err
		}
		var fields []string
		for _, entry := range found[0] {
			fields = append(fields, entry.Key)
		}
		if err := s.client.HDel(ctx, old.hash, fields...).Err(); err != nil {
			return s.describe(err)
		}
		old.from = fields[len(fields)-1]
	}
}
