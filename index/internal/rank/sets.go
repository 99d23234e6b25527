package rank

import (
	"cmp"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
)

// A filter may list thousands of values. Asking each about every document would take their product in time,
// so lists become sets, which are asked once.

// manyParts is the most conditions that are checked one by one.
const manyParts = 16

// Any needs one of its parts. Among many, the ids become one set, and so do the ranges of each field.
func (e *Evaluator) Any(parts []Matcher) Matcher {
	if len(parts) <= manyParts {
		return &anyOf{e: e, parts: parts}
	}
	some, ids, sets := &anyOf{e: e}, &withIDs{e: e}, map[int]*inRanges{}
	for _, part := range parts {
		if more, isIDs := part.(*withIDs); isIDs {
			ids.texts, ids.numbers = append(ids.texts, more.texts...), append(ids.numbers, more.numbers...)
			continue
		}
		r, isRange := part.(*inRange)
		if !isRange || r.Greatest == Everything.Greatest { // The latter includes field:*, which suits any type.
			some.parts = append(some.parts, part)
			continue
		}
		if sets[r.field] == nil {
			sets[r.field] = &inRanges{e: e, field: r.field}
			some.parts = append(some.parts, sets[r.field])
		}
		sets[r.field].intervals = append(sets[r.field].intervals, r.Interval)
	}
	for _, set := range sets {
		set.intervals = disjoint(set.intervals)
	}
	if len(ids.texts)+len(ids.numbers) > 0 {
		some.parts = append(some.parts, ids)
	}
	return some
}

// joinExclusions turns many conditions -a -b -c into the one -(a OR b OR c).
func (e *Evaluator) joinExclusions(conditions []Matcher) []Matcher {
	if len(conditions) <= manyParts {
		return conditions
	}
	var others, excluded []Matcher
	for _, condition := range conditions {
		if none, isExclusion := condition.(*noneOf); isExclusion {
			excluded = append(excluded, none.excluded)
		} else {
			others = append(others, condition)
		}
	}
	if len(excluded) == 0 {
		return others
	}
	return append(others, &noneOf{e: e, excluded: e.Any(excluded)})
}

// disjoint returns the same values as ascending intervals that do not overlap.
func disjoint(intervals []Interval) (joined []Interval) {
	slices.SortFunc(intervals, func(x, y Interval) int { return cmp.Compare(x.Least, y.Least) })
	for _, next := range intervals {
		switch last := len(joined) - 1; {
		case next.Least > next.Greatest:
		case last >= 0 && next.Least <= joined[last].Greatest:
			joined[last].Greatest = max(joined[last].Greatest, next.Greatest)
		default:
			joined = append(joined, next)
		}
	}
	return joined
}

// inRanges needs a number in one of some disjoint, ascending intervals.
type inRanges struct {
	e         *Evaluator
	field     int
	intervals []Interval
}

func (*inRanges) absent(int) shardSet             { return 0 }
func (m *inRanges) cost() int                     { return int(m.e.shard.Documents()) }
func (m *inRanges) scan(from, to uint32) []uint32 { return m.keep(m.e.every(from, to)) }

func (m *inRanges) keep(docs []uint32) []uint32 {
	column := m.e.shard.Field(m.field).Column()
	return slices.DeleteFunc(docs, func(doc uint32) bool {
		for i, end := column.Span(doc); i < end; i++ {
			if m.holds(column.Values.At(i)) {
				return false
			}
		}
		return true
	})
}

func (m *inRanges) holds(value uint64) bool {
	i := sort.Search(len(m.intervals), func(i int) bool { return m.intervals[i].Greatest >= value })
	return i < len(m.intervals) && m.intervals[i].Least <= value
}

// withIDs needs one of some text ids, or an integer id in one of some intervals.
type withIDs struct {
	e       *Evaluator
	texts   []schema.ID
	numbers []Interval

	foundIn int // The shard, plus one.
	docs    roaring.Bitmap
}

// TextID needs one text id.
func (e *Evaluator) TextID(id schema.ID) Matcher { return &withIDs{e: e, texts: []schema.ID{id}} }

// IntIDs needs an integer id, as a shard.Number, in an interval.
func (e *Evaluator) IntIDs(ids Interval) Matcher { return &withIDs{e: e, numbers: []Interval{ids}} }

func (m *withIDs) found() *roaring.Bitmap {
	if m.foundIn == m.e.at+1 {
		return &m.docs
	}
	m.foundIn = m.e.at + 1
	m.docs.Clear()
	for _, id := range m.texts {
		if doc, found := m.e.shard.Find(id); found {
			m.docs.Add(doc)
		}
	}
	for _, ids := range m.numbers {
		from, to := m.e.shard.Between(shard.Number(ids.Least).Int(), shard.Number(ids.Greatest).Int())
		m.docs.AddRange(uint64(from), uint64(to))
	}
	return &m.docs
}

func (*withIDs) absent(int) shardSet { return 0 }
func (m *withIDs) cost() int         { return int(m.found().GetCardinality()) }

func (m *withIDs) scan(from, to uint32) []uint32 {
	docs, each := m.e.take(), m.found().Iterator()
	for each.AdvanceIfNeeded(from); each.HasNext() && each.PeekNext() < to; {
		docs = append(docs, each.Next())
	}
	return docs
}

func (m *withIDs) keep(docs []uint32) []uint32 {
	found := m.found()
	return slices.DeleteFunc(docs, func(doc uint32) bool { return !found.Contains(doc) })
}
