package index

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/minheap"
	"github.com/winnow-project/winnow/schema/pb"
)

// shardCounts walks the values that a facet counted in one shard, in their order.
type shardCounts struct {
	shard *liveShard
	field int
	// packed has two varints for each value yet to come: its distance from the one before, and its count.
	packed []byte
	terms  shard.TermReader

	value uint64 // A keyword's ordinal, or a number.
	count int64
	// key sorts alike in every shard: a keyword's text, or a number's big-endian bytes.
	key []byte
}

func (c *shardCounts) advance() (err error) {
	defer c.shard.Recover(&err)
	distance, size := binary.Uvarint(c.packed)
	count, countSize := binary.Uvarint(c.packed[size:])
	c.packed = c.packed[size+countSize:]
	c.value, c.count = c.value+distance, int64(count)
	if field := c.shard.Field(c.field); field.Config.Type == pb.IndexField_KEYWORD {
		c.key = c.terms.Text(field.Terms(), uint32(c.value))
	} else {
		c.key = binary.BigEndian.AppendUint64(c.key[:0], c.value)
	}
	return nil
}

func (c *shardCounts) Before(other *shardCounts) bool { return bytes.Compare(c.key, other.key) < 0 }

func (f *facet) textOf(key []byte) string {
	if f.kind == pb.IndexField_KEYWORD {
		return string(key)
	}
	number := shard.Number(binary.BigEndian.Uint64(key)).Int()
	if f.kind == pb.IndexField_BOOL {
		return strconv.FormatBool(number != 0)
	}
	return strconv.FormatInt(number, 10)
}

type valueCount struct {
	key   []byte
	count int64
}

// mostFrequent merges the counts of all shards in order of value, so it holds only the values that lead so far.
// Ties break by value.
func mostFrequent(ctx context.Context, counted []*shardCounts, limit int) ([]valueCount, error) {
	const stepsBetweenChecks = 4096
	for _, c := range counted {
		if err := c.advance(); err != nil {
			return nil, err
		}
	}
	cursors := minheap.Of[*shardCounts](counted)
	heap.Init(&cursors)

	best := leaders{limit: limit}
	var total valueCount
	for step := 0; len(cursors) > 0; step++ {
		if step%stepsBetweenChecks == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		c := cursors[0]
		if !bytes.Equal(c.key, total.key) {
			best.offer(total)
			total = valueCount{key: append(total.key[:0], c.key...)}
		}
		total.count += c.count
		if len(c.packed) == 0 {
			heap.Pop(&cursors)
			continue
		}
		if err := c.advance(); err != nil {
			return nil, err
		}
		heap.Fix(&cursors, 0)
	}
	best.offer(total)
	best.trim()
	return best.values, nil
}

// leaders keeps the most frequent of the values that it is offered in ascending order.
type leaders struct {
	limit  int
	values []valueCount
	// bar is the count to beat.
	bar int64
}

func (l *leaders) offer(v valueCount) {
	if v.count > l.bar {
		l.values = append(l.values, valueCount{bytes.Clone(v.key), v.count})
	}
	if len(l.values) == 2*l.limit {
		l.trim()
	}
}

func (l *leaders) trim() {
	slices.SortStableFunc(l.values, func(x, y valueCount) int { return cmp.Compare(y.count, x.count) })
	if len(l.values) >= l.limit {
		l.values = l.values[:l.limit]
		l.bar = l.values[l.limit-1].count
	}
}
