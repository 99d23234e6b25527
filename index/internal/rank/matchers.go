package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow-project/winnow/schema/pb"
)

// A Matcher is a condition on the documents of the evaluator's current shard, deleted or not.
type Matcher interface {
	// cost is about how many documents a scan of the whole shard visits. It is 0 only if none matches.
	cost() int
	// absent returns the shards of a group in which look-ups so far rule out a match.
	absent(group int) shardSet
	// scan returns, in a taken buffer, the matches from one document up to another.
	scan(from, to uint32) []uint32
	// keep keeps the matches among docs, in place.
	keep(docs []uint32) []uint32
}

// every returns the documents from one up to another.
func (e *Evaluator) every(from, to uint32) []uint32 {
	docs := e.takeSized(int(to - from))
	for i := range docs {
		docs[i] = from + uint32(i)
	}
	return docs
}

type anyOf struct {
	e     *Evaluator
	parts []Matcher
}

func (m *anyOf) cost() (sum int) {
	for _, part := range m.parts {
		sum += part.cost()
	}
	return sum
}

func (m *anyOf) absent(group int) shardSet {
	all := ^shardSet(0)
	for _, part := range m.parts {
		if all &= part.absent(group); all == 0 {
			break
		}
	}
	return all
}

func (m *anyOf) scan(from, to uint32) []uint32 {
	first := len(m.e.stack)
	for _, part := range m.parts {
		if part.cost() > 0 && !m.e.stopped() {
			m.e.push(list{docs: part.scan(from, to)})
		}
	}
	return m.e.unite(first)
}

func (m *anyOf) keep(docs []uint32) []uint32 {
	if len(m.parts) > manyParts && m.cost() < len(docs)*len(m.parts) { // Reading the parts is less work than asking them.
		found := m.scan(docs[0], docs[len(docs)-1]+1)
		defer m.e.give(found)
		return intersect(docs, found)
	}
	first := len(m.e.stack)
	for _, part := range m.parts {
		if part.cost() > 0 && !m.e.stopped() {
			m.e.push(list{docs: part.keep(m.e.clone(docs))})
		}
	}
	kept := m.e.unite(first)
	docs = append(docs[:0], kept...)
	m.e.give(kept)
	return docs
}

// fewDocuments is a list so short that reading it beats looking for a shorter one.
const fewDocuments = 8

// allOf starts from its rarest part. It learns which that is from shard to shard, so that where nothing
// matches it mostly looks up just that one.
type allOf struct {
	e     *Evaluator
	parts []part
	// ranges are cheap to check and dear to scan, so they come second.
	ranges []*inRange

	// spared is how many of the last parts keep leaves to a phrase, which must find the documents again for their positions.
	spared int

	plannedFor int // The shard, plus one.
	least      int
}

type part struct {
	Matcher
	// In the shards where its cost was asked: the sums, and their ratio, which is high where little was seen.
	matches, documents int
	share              float32
}

// All needs all its parts.
func (e *Evaluator) All(parts []Matcher) Matcher {
	all := &allOf{e: e}
	for _, condition := range e.joinExclusions(parts) {
		all.add(condition)
	}
	return all
}

func (m *allOf) add(condition Matcher) {
	if r, isRange := condition.(*inRange); isRange {
		m.ranges = append(m.ranges, r)
	} else if isDear(condition) {
		m.parts = append(m.parts, part{Matcher: condition, documents: 1, share: assumedShare})
	} else {
		m.parts = append(m.parts, part{Matcher: condition})
	}
}

// emptied keeps only the memory.
func (m *allOf) emptied() allOf {
	clear(m.parts)
	return allOf{parts: m.parts[:0]}
}

// assumedShare is the share of documents that a dear part is taken to be in, until its cost is asked.
const assumedShare = 1.0 / 256

// isDear reports whether asking for a matcher's cost may take hundreds of look-ups.
func isDear(m Matcher) bool {
	switch m := m.(type) {
	case *term:
		return m.isUnion()
	case *character:
		return len(m.far) > 0
	case *anyOf:
		return slices.ContainsFunc(m.parts, isDear)
	}
	return false
}

func (m *allOf) cost() int {
	if m.plannedFor != m.e.at+1 {
		m.plannedFor, m.least = m.e.at+1, m.plan()
	}
	return m.least
}

func (m *allOf) plan() int {
	documents := int(m.e.shard.Documents())
	if slices.ContainsFunc(m.ranges, func(r *inRange) bool { return r.cost() == 0 }) {
		return 0
	}
	if len(m.parts) == 0 {
		return documents
	}
	if m.absent(m.e.at/groupSize)>>(m.e.at%groupSize)&1 != 0 {
		return 0
	}
	m.sortParts(m.parts)
	lead, least := 0, 0
	for i := range m.parts {
		p := &m.parts[i]
		if i > 0 && p.documents > 0 && (least <= fewDocuments || 2*p.share*float32(documents) >= float32(least)) {
			break // By the earlier shards, neither this part nor a later one would save much.
		}
		cost := p.cost()
		p.matches, p.documents = p.matches+cost, p.documents+documents
		p.share = float32(p.matches+1) / float32(p.documents+1)
		if i == 0 || cost < least {
			lead, least = i, cost
		}
	}
	m.parts[0], m.parts[lead] = m.parts[lead], m.parts[0]
	if least > 0 {
		m.sortParts(m.parts[1:])
	}
	return least
}

// sortParts puts those not yet seen first, and then the rarest.
func (*allOf) sortParts(parts []part) {
	slices.SortFunc(parts, func(x, y part) int { return cmp.Compare(x.share, y.share) })
}

func (m *allOf) absent(group int) (some shardSet) {
	for _, part := range m.parts {
		some |= part.absent(group)
	}
	return some
}

func (m *allOf) scan(from, to uint32) []uint32 {
	switch {
	case m.cost() == 0:
		return nil
	case len(m.parts) == 0:
		return m.keep(m.e.every(from, to))
	}
	return m.keepFrom(1, m.parts[0].scan(from, to))
}

func (m *allOf) keep(docs []uint32) []uint32 {
	if m.cost() == 0 {
		return docs[:0]
	}
	return m.keepFrom(0, docs)
}

func (m *allOf) keepFrom(first int, docs []uint32) []uint32 {
	for _, r := range m.ranges {
		docs = r.keep(docs)
	}
	for i := first; i < len(m.parts)-m.spared && len(docs) > 0 && !m.e.stopped(); i++ {
		docs = m.parts[i].keep(docs)
	}
	return docs
}

type noneOf struct {
	e        *Evaluator
	excluded Matcher
}

// None needs another matcher to fail.
func (e *Evaluator) None(excluded Matcher) Matcher { return &noneOf{e: e, excluded: excluded} }

func (*noneOf) absent(int) shardSet             { return 0 }
func (m *noneOf) cost() int                     { return int(m.e.shard.Documents()) }
func (m *noneOf) scan(from, to uint32) []uint32 { return m.keep(m.e.every(from, to)) }

func (m *noneOf) keep(docs []uint32) []uint32 {
	excluded := m.excluded.keep(m.e.clone(docs))
	docs = subtract(docs, excluded)
	m.e.give(excluded)
	return docs
}

// Interval holds the column values from Least to Greatest, which is none if Least is the greater.
type Interval struct{ Least, Greatest uint64 }

// Everything holds every value.
var Everything = Interval{0, math.MaxUint64}

// Range needs a value in an interval. For a text field, that value is its length.
func (e *Evaluator) Range(field int, values Interval) Matcher {
	return &inRange{e: e, field: field, Interval: values}
}

type inRange struct {
	e     *Evaluator
	field int
	Interval
}

func (*inRange) absent(int) shardSet { return 0 }

func (m *inRange) isText() bool { return m.e.fields[m.field].Type == pb.IndexField_TEXT }

func (m *inRange) cost() int {
	if !m.isText() {
		if values := m.e.shard.Field(m.field).Column().Values; values != nil && !values.Overlaps(m.Least, m.Greatest) {
			return 0
		}
	}
	return int(m.e.shard.Documents())
}

func (m *inRange) scan(from, to uint32) []uint32 { return m.keep(m.e.every(from, to)) }

func (m *inRange) keep(docs []uint32) []uint32 {
	field := m.e.shard.Field(m.field)
	switch {
	case len(docs) == 0:
		return docs
	case m.isText():
		return field.Lengths().Keep(docs, m.Least, m.Greatest)
	}
	return field.Column().Keep(docs, m.Least, m.Greatest)
}
