package index

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/winnow-project/winnow/index/internal/query"
	"github.com/winnow-project/winnow/index/internal/rank"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema/pb"
)

// census counts every match, in all and by facets.
type census struct {
	p       *Package
	matches int64
	facets  []*facet
}

type facet struct {
	Facet
	field  int
	kind   pb.IndexField_Type
	ranges []query.Interval

	inRanges []int64
	numbers  map[uint64]int64
	ordinals map[int][]int32 // Of keywords, by shard.
	values   []uint64
	admitted []uint32
}

func (s *setting) parseFacets(asked []Facet) (facets []*facet, err error) {
	for _, a := range asked {
		f := &facet{Facet: a, inRanges: make([]int64, len(a.Ranges)), numbers: map[uint64]int64{}, ordinals: map[int][]int32{}}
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
			interval, err := s.language.Interval(f.field, text)
			if err != nil {
				return nil, requestErrorf("the facet of %s: %w", a.Field, err)
			}
			f.ranges = append(f.ranges, interval)
		}
		facets = append(facets, f)
	}
	return facets, nil
}

// Goal implements rank.Collector.
func (*census) Goal(int) rank.Goal { return rank.Goal{Counted: true} }

// Collect implements rank.Collector.
func (c *census) Collect(batch rank.Batch) {
	c.matches += int64(len(batch.Docs))
	for _, f := range c.facets {
		f.count(batch.Shard, c.p.shards[batch.Shard].Field(f.field), batch.Docs)
	}
}

func (f *facet) count(shardNumber int, field *shard.Field, docs []uint32) {
	column := field.Column()
	for i, interval := range f.ranges {
		f.admitted = column.Keep(append(f.admitted[:0], docs...), interval.Least, interval.Greatest)
		f.inRanges[i] += int64(len(f.admitted))
	}
	if len(f.ranges) > 0 {
		return
	}
	var counts []int32
	if f.kind == pb.IndexField_KEYWORD {
		if counts = f.ordinals[shardNumber]; counts == nil {
			counts = make([]int32, field.Terms().Len())
			f.ordinals[shardNumber] = counts
		}
		if column.Single() {
			f.admitted = append(f.admitted[:0], docs...)
			column.Values.Gather(f.admitted, f.admitted)
			for _, ordinal := range f.admitted {
				counts[ordinal]++
			}
			return
		}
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
				counts[value]++
			} else {
				f.numbers[value]++
			}
		}
	}
}

func (c *census) results() (results []FacetCounts, err error) {
	for _, f := range c.facets {
		values := []FacetValue{}
		add := func(value string, count int64) {
			values = append(values, FacetValue{Value: value, Count: count, Filter: f.Field + ":" + query.Quote(value)})
		}
		for i, text := range f.Ranges {
			add(text, f.inRanges[i])
		}
		limit := cmp.Or(f.Limit, DefaultFacetLimit)
		for _, number := range mostFrequent(f.numbers, limit) {
			if value := shard.Number(number).Int(); f.kind == pb.IndexField_BOOL {
				add(strconv.FormatBool(value != 0), f.numbers[number])
			} else {
				add(strconv.FormatInt(value, 10), f.numbers[number])
			}
		}
		keywords := map[string]int64{}
		for i, counts := range f.ordinals {
			if err := c.p.inShard(i, func(s *liveShard) { addKeywords(keywords, s.Field(f.field).Terms(), counts) }); err != nil {
				return nil, err
			}
		}
		for _, keyword := range mostFrequent(keywords, limit) {
			add(keyword, keywords[keyword])
		}
		results = append(results, FacetCounts{Field: f.Field, Values: values})
	}
	return results, nil
}

func addKeywords(totals map[string]int64, terms *shard.Dictionary, counts []int32) {
	for ordinal, count := range counts {
		if count > 0 {
			totals[string(terms.Text(uint32(ordinal)))] += int64(count)
		}
	}
}

// mostFrequent breaks ties by value. It sorts only the values whose counts may make the cut.
func mostFrequent[T cmp.Ordered](counts map[T]int64, limit int) (values []T) {
	var least int64
	if len(counts) > limit {
		least = slices.Sorted(maps.Values(counts))[len(counts)-limit]
	}
	var tied []T
	for value, count := range counts {
		if count > least {
			values = append(values, value)
		} else if count == least {
			tied = append(tied, value)
		}
	}
	slices.SortFunc(values, func(x, y T) int { return cmp.Or(cmp.Compare(counts[y], counts[x]), cmp.Compare(x, y)) })
	slices.Sort(tied)
	return append(values, tied...)[:min(limit, len(counts))]
}
