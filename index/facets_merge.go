package index

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/minheap"
	"github.com/winnow-project/winnow/schema/pb"
)

// shardCounts walks the values that a facet counted in one shard, in their order.
type shardCounts struct {
	shard *liveShard
	field int
	// keywords is nil unless the counts are of all shards, by those numbers.
	keywords *keywordNumbers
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
	if c.keywords != nil {
		c.key = c.keywords.texts[c.value]
	} else if field := c.shard.Field(c.field); field.Config.Type == pb.IndexField_KEYWORD {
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
	switch number := shard.Number(binary.BigEndian.Uint64(key)); f.kind {
	case pb.IndexField_BOOL:
		return strconv.FormatBool(number.Int() != 0)
	case pb.IndexField_FLOAT:
		return strconv.FormatFloat(number.Float(), 'f', -1, 64)
	default:
		return strconv.FormatInt(number.Int(), 10)
	}
}

// keyOf undoes textOf. It returns false for a text that is not one value, such as a range.
func (f *facet) keyOf(text string) ([]byte, bool) {
	var number shard.Number
	switch f.kind {
	case pb.IndexField_KEYWORD:
		return []byte(text), true
	case pb.IndexField_BOOL:
		number = Bool(text == "true").number
	case pb.IndexField_FLOAT:
		value, _ := strconv.ParseFloat(text, 64)
		number = shard.FromFloat(value)
	default:
		value, _ := strconv.ParseInt(text, 10, 64)
		number = shard.FromInt(value)
	}
	key := binary.BigEndian.AppendUint64(nil, uint64(number))
	return key, f.textOf(key) == text
}

type valueCount struct {
	key   []byte
	count int64
}

// listedValues returns the most frequent values that the facet looks for, and then its other selected ones. Ties break by value.
func (f *facet) listedValues(ctx context.Context) ([]valueCount, error) {
	selected := map[string]int64{}
	for _, text := range f.Selected {
		if key, isValue := f.keyOf(text); isValue {
			selected[string(key)] = 0
		}
	}
	search, prefix := foldName(f.Search), foldName(f.Prefix)
	sought := func(key []byte) bool {
		if search == "" && prefix == "" {
			return true
		}
		name := foldName(f.textOf(key))
		return strings.HasPrefix(name, prefix) && startsWord(name, search)
	}
	best := leaders{limit: cmp.Or(f.Limit, DefaultFacetLimit)}
	best.values = make([]valueCount, 0, 2*best.limit)
	err := mergeCounts(ctx, f.counted, func(total valueCount) {
		if _, is := selected[string(total.key)]; is {
			selected[string(total.key)] = total.count
		}
		if total.count > best.bar && sought(total.key) {
			best.offer(total)
		}
	})
	best.trim()
	for _, listed := range best.values {
		delete(selected, string(listed.key))
	}
	for _, key := range slices.Sorted(maps.Keys(selected)) {
		if sought([]byte(key)) {
			best.values = append(best.values, valueCount{[]byte(key), selected[key]})
		}
	}
	return best.values, err
}

// mergeCounts visits the total of each value over all shards, in order of value. It uses the counts up.
func mergeCounts(ctx context.Context, counted []*shardCounts, visit func(valueCount)) error {
	const stepsBetweenChecks = 4096
	for _, c := range counted {
		if err := c.advance(); err != nil {
			return err
		}
	}
	cursors := minheap.Of[*shardCounts](counted)
	heap.Init(&cursors)

	var total valueCount
	for step := 0; len(cursors) > 0; step++ {
		if step%stepsBetweenChecks == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		c := cursors[0]
		if total.count > 0 && !bytes.Equal(c.key, total.key) {
			visit(total)
			total.count = 0
		}
		if total.count == 0 {
			total.key = append(total.key[:0], c.key...)
		}
		total.count += c.count
		if len(c.packed) == 0 {
			heap.Pop(&cursors)
			continue
		}
		if err := c.advance(); err != nil {
			return err
		}
		heap.Fix(&cursors, 0)
	}
	if total.count > 0 {
		visit(total)
	}
	return nil
}

// leaders keeps the most frequent of the values that it is offered in ascending order.
type leaders struct {
	limit  int
	values []valueCount
	// bar is the count that an offer must beat.
	bar int64
}

func (l *leaders) offer(v valueCount) {
	l.values = append(l.values, valueCount{bytes.Clone(v.key), v.count})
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
