package index

import (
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
	field int
	kind  pb.IndexField_Type
	// internal says that the search counts it for its own use.
	internal bool

	ranges    []rank.Interval
	inRanges  []int64
	histogram *histogram
	summary   *summary

	countsValues bool
	// The shard at hand is counted by keyword ordinal or by number, and then packed into counted.
	// With keywords, ordinals counts all the shards by those numbers.
	keywords *keywordNumbers
	ordinals []int32
	numbers  map[uint64]int32
	counted  []*shardCounts

	values   []uint64
	admitted []uint32
}

const badKeyword = "a column has a keyword that its dictionary lacks"

func (s *search) parseFacets(asked []Facet) (facets []*facet, err error) {
	for _, a := range asked {
		f, err := s.parseFacet(a)
		if err != nil {
			return nil, err
		}
		facets = append(facets, f)
	}
	return facets, nil
}

func (s *search) parseFacet(a Facet) (f *facet, err error) {
	f = &facet{Facet: a, inRanges: make([]int64, len(a.Ranges)), numbers: map[uint64]int32{}}
	f.countsValues = len(a.Ranges) == 0 && a.Interval == "" && (!a.Stats || a.Limit > 0)
	use, types := "count ranges of", numberTypes
	switch {
	case a.Limit < 0 || max(a.Limit, len(a.Ranges)) > MaxFacetValues:
		return nil, requestErrorf("the facet of %s may have from 1 to %d values", a.Field, MaxFacetValues)
	case len(a.Ranges) > 0 && a.Interval != "":
		return nil, requestErrorf("the facet of %s may have ranges or an interval, but not both", a.Field)
	case a.Search+a.Prefix != "" && !f.countsValues:
		return nil, requestErrorf("the facet of %s counts no values to search among", a.Field)
	case f.countsValues && a.Stats:
		use, types = "count the values of and summarize", []pb.IndexField_Type{pb.IndexField_INT, pb.IndexField_FLOAT}
	case f.countsValues:
		use, types = "count the values of", []pb.IndexField_Type{pb.IndexField_KEYWORD, pb.IndexField_INT, pb.IndexField_FLOAT, pb.IndexField_BOOL}
	case a.Stats || a.Interval != "":
		use, types = "summarize", []pb.IndexField_Type{pb.IndexField_INT, pb.IndexField_FLOAT, pb.IndexField_TIME}
	}
	if f.field, err = s.fieldFor(use, a.Field, types...); err != nil {
		return nil, err
	}
	f.Field, f.kind = s.config.Fields[f.field].Name, s.config.Fields[f.field].Type
	for _, text := range a.Ranges {
		interval, err := s.interval(f.field, text, s.clock)
		if err != nil {
			return nil, requestErrorf("the facet of %s: %w", a.Field, err)
		}
		f.ranges = append(f.ranges, interval)
	}
	if a.Interval != "" {
		if f.histogram, err = s.newHistogram(f.kind, a.Interval); err != nil {
			return nil, requestErrorf("the facet of %s: %w", a.Field, err)
		}
	}
	if a.Stats {
		f.summary = newSummary(f.kind)
	}
	if f.kind == pb.IndexField_KEYWORD {
		f.keywords, err = s.numberKeywords(f.field)
	}
	return f, err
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
		c.finishShard(false)
		c.shard = batch.Shard
	}
	for _, f := range c.facets {
		field := c.p.shards[batch.Shard].Field(f.field)
		if f.countsValues {
			f.countValues(field, batch)
		}
		if f.histogram != nil {
			f.histogram.add(field.Column(), batch.Docs)
		}
		if f.summary != nil {
			f.summary.add(field.Column(), batch.Docs)
		}
		for i := 0; i < len(f.ranges) && c.ctx.Err() == nil; i++ {
			f.admitted = field.Column().Keep(append(f.admitted[:0], batch.Docs...), f.ranges[i].Least, f.ranges[i].Greatest)
			f.inRanges[i] += int64(len(f.admitted))
		}
	}
}

func (f *facet) countValues(field *shard.Field, batch rank.Batch) {
	column := field.Column()
	f.admitted = f.admitted[:0]
	if f.kind == pb.IndexField_KEYWORD && column.Single() {
		f.admitted = append(f.admitted, batch.Docs...)
		column.Values.Gather(f.admitted, f.admitted)
		f.countOrdinals(field, batch.Shard, f.admitted)
		return
	}
	for _, doc := range batch.Docs {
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
				f.admitted = append(f.admitted, uint32(value))
			} else {
				f.numbers[value]++
			}
		}
	}
	if f.kind == pb.IndexField_KEYWORD {
		f.countOrdinals(field, batch.Shard, f.admitted)
	}
}

// countOrdinals overwrites the ordinals.
func (f *facet) countOrdinals(field *shard.Field, at int, ordinals []uint32) {
	size := field.Terms().Len()
	if f.keywords != nil {
		size = len(f.keywords.texts)
		numbers := f.keywords.byShard[at]
		for i, ordinal := range ordinals {
			shard.Require(int(ordinal) < len(numbers), badKeyword)
			ordinals[i] = numbers[ordinal]
		}
	}
	if len(f.ordinals) == 0 {
		f.ordinals = append(f.ordinals, make([]int32, size)...)
	}
	counts := f.ordinals
	for _, ordinal := range ordinals {
		shard.Require(int(ordinal) < len(counts), badKeyword)
		counts[ordinal]++
	}
}

// finishShard packs the counts of the shard at hand.
func (c *census) finishShard(last bool) {
	for _, f := range c.facets {
		if f.keywords != nil && !last {
			continue
		}
		var packed []byte
		var previous uint64
		add := func(value uint64, count int32) {
			packed = binary.AppendUvarint(packed, value-previous)
			packed = binary.AppendUvarint(packed, uint64(count))
			previous = value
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
			f.counted = append(f.counted, &shardCounts{shard: c.p.shards[c.shard], field: f.field, keywords: f.keywords, packed: packed})
			c.room -= len(packed)
		}
	}
}

func (c *census) results() (results []FacetCounts, err error) {
	c.finishShard(true)
	if c.room < 0 {
		return nil, requestErrorf("the matches have too many different values to count in %d MiB: narrow the search, or ask for fewer facets", maxCountBytes>>20)
	}
	for _, f := range c.facets {
		if f.internal {
			continue
		}
		counts, err := c.resultOf(f)
		if err != nil {
			return nil, err
		}
		results = append(results, counts)
	}
	return results, nil
}

func (c *census) resultOf(f *facet) (FacetCounts, error) {
	counts := FacetCounts{Field: f.Field, Values: []FacetValue{}}
	add := func(text, quoted string, count int64) {
		counts.Values = append(counts.Values, FacetValue{Value: text, Count: count, Filter: f.Field + ":" + quoted, Selected: slices.Contains(f.Selected, text)})
	}
	for i, text := range f.Ranges {
		add(text, quoteRange(text), f.inRanges[i])
	}
	if f.histogram != nil {
		if f.histogram.tooFine {
			return counts, requestErrorf("the histogram of %s would have over %d bars: choose a wider interval, or filter the field", f.Field, MaxFacetValues)
		}
		f.histogram.each(func(text string, count int64) { add(text, text, count) })
	}
	if f.summary != nil {
		counts.Stats = f.summary.stats(c.p.location)
	}
	if !f.countsValues {
		return counts, nil
	}
	listed, err := f.listedValues(c.ctx)
	counts.Values = slices.Grow(counts.Values, len(listed))
	for _, total := range listed {
		text := f.textOf(total.key)
		add(text, quote(text), total.count)
	}
	return counts, err
}
