package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/winnow-project/winnow/index/internal/rank"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema/pb"
)

// maxCountBytes limits the counts that the facets of one search keep, at about two bytes for each value in each shard.
const maxCountBytes = 64 << 20

// census counts every match, in all and by facets. It takes the shards one after another.
type census struct {
	p       *Package
	ctx     context.Context
	matches int64
	facets  []*facet

	shard int // The one being counted.
	// room is how many more bytes of counts may be kept.
	room int
}

type facet struct {
	Facet
	field  int
	kind   pb.IndexField_Type
	ranges []rank.Interval

	inRanges []int64
	// The shard at hand is counted by keyword ordinal or by number, and then packed into counted.
	ordinals []int32
	numbers  map[uint64]int32
	counted  []*shardCounts

	values   []uint64
	admitted []uint32
}

func (s *setting) parseFacets(asked []Facet) (facets []*facet, err error) {
	for _, a := range asked {
		f := &facet{Facet: a, inRanges: make([]int64, len(a.Ranges)), numbers: map[uint64]int32{}}
		if a.Limit < 0 || max(a.Limit, len(a.Ranges)) > MaxFacetValues {
			return nil, requestErrorf("the facet of %s may have from 1 to %d values", a.Field, MaxFacetValues)
		}
		if len(a.Ranges) > 0 {
			f.field, err = s.fieldFor("count ranges of", a.Field, numberTypes...)
		} else {
			f.field, err = s.fieldFor("count the values of", a.Field, pb.IndexField_KEYWORD, pb.IndexField_INT, pb.IndexField_BOOL)
		}
		if err != nil {
			return nil, err
		}
		f.Field, f.kind = s.config.Fields[f.field].Name, s.config.Fields[f.field].Type
		for _, text := range a.Ranges {
			interval, err := s.interval(f.field, text)
			if err != nil {
				return nil, requestErrorf("the facet of %s: %w", a.Field, err)
			}
			f.ranges = append(f.ranges, interval)
		}
		facets = append(facets, f)
	}
	return facets, nil
}

func (p *Package) newCensus(ctx context.Context, facets []*facet) *census {
	return &census{p: p, ctx: ctx, facets: facets, room: maxCountBytes}
}

// Goal implements rank.Collector.
func (c *census) Goal(int) rank.Goal { return rank.Goal{Counted: true, Done: c.room < 0} }

// Collect implements rank.Collector.
func (c *census) Collect(batch rank.Batch) {
	c.matches += int64(len(batch.Docs))
	if batch.Shard != c.shard {
		c.finishShard()
		c.shard = batch.Shard
	}
	for _, f := range c.facets {
		field := c.p.shards[batch.Shard].Field(f.field)
		if len(f.ranges) == 0 {
			f.countValues(field, batch.Docs)
		}
		for i := 0; i < len(f.ranges) && c.ctx.Err() == nil; i++ {
			f.admitted = field.Column().Keep(append(f.admitted[:0], batch.Docs...), f.ranges[i].Least, f.ranges[i].Greatest)
			f.inRanges[i] += int64(len(f.admitted))
		}
	}
}

func (f *facet) countValues(field *shard.Field, docs []uint32) {
	column := field.Column()
	if f.kind == pb.IndexField_KEYWORD && len(f.ordinals) == 0 {
		f.ordinals = append(f.ordinals, make([]int32, field.Terms().Len())...)
	}
	const badKeyword = "a column has a keyword that its dictionary lacks"
	counts := f.ordinals
	if f.kind == pb.IndexField_KEYWORD && column.Single() {
		f.admitted = append(f.admitted[:0], docs...)
		column.Values.Gather(f.admitted, f.admitted)
		for _, ordinal := range f.admitted {
			shard.Require(int(ordinal) < len(counts), badKeyword)
			counts[ordinal]++
		}
		return
	}
	for _, doc := range docs {
		f.values = f.values[:0]
		for i, end := column.Span(doc); i < end; i++ {
			f.values = append(f.values, column.Values.At(i))
		}
		if len(f.values) > 1 { // A document counts once, though it repeats a value.
			slices.Sort(f.values)
			f.values = slices.Compact(f.values)
		}
		for _, value := range f.values {
			if f.kind == pb.IndexField_KEYWORD {
				shard.Require(value < uint64(len(counts)), badKeyword)
				counts[value]++
			} else {
				f.numbers[value]++
			}
		}
	}
}

// finishShard packs the counts of the shard at hand.
func (c *census) finishShard() {
	for _, f := range c.facets {
		var packed []byte
		var last uint64
		add := func(value uint64, count int32) {
			packed = binary.AppendUvarint(packed, value-last)
			packed = binary.AppendUvarint(packed, uint64(count))
			last = value
		}
		for ordinal, count := range f.ordinals {
			if count > 0 {
				add(uint64(ordinal), count)
			}
		}
		f.values = slices.AppendSeq(f.values[:0], maps.Keys(f.numbers))
		slices.Sort(f.values)
		for _, number := range f.values {
			add(number, f.numbers[number])
		}
		f.ordinals = f.ordinals[:0]
		clear(f.numbers)
		if len(packed) > 0 {
			f.counted = append(f.counted, &shardCounts{shard: c.p.shards[c.shard], field: f.field, packed: packed})
			c.room -= len(packed)
		}
	}
}

func (c *census) results() (results []FacetCounts, err error) {
	c.finishShard()
	if c.room < 0 {
		return nil, requestErrorf("the matches have too many different values to count in %d MiB: narrow the search, or ask for fewer facets", maxCountBytes>>20)
	}
	for _, f := range c.facets {
		values := []FacetValue{}
		for i, text := range f.Ranges {
			values = append(values, FacetValue{Value: text, Count: f.inRanges[i], Filter: f.Field + ":" + quoteRange(text)})
		}
		commonest, err := mostFrequent(c.ctx, f.counted, cmp.Or(f.Limit, DefaultFacetLimit))
		if err != nil {
			return nil, err
		}
		for _, total := range commonest {
			text := f.textOf(total.key)
			values = append(values, FacetValue{Value: text, Count: total.count, Filter: f.Field + ":" + quote(text)})
		}
		results = append(results, FacetCounts{Field: f.Field, Values: values})
	}
	return results, nil
}
