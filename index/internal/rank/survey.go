package rank

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/live"
	"github.com/winnow-project/winnow/index/shard"
)

// A Survey answers the questions of one search's planner, about live documents alone. It looks for nothing twice,
// and the search then reads what it found.
type Survey struct {
	corpus *Corpus
	ctx    context.Context
	known  map[subject]*Found
}

// A subject is a term, or the hash of anything else, in a field.
type subject struct {
	field int
	term  string
	other xxh3.Uint128
}

// Found is a term, a set of terms or a phrase, with the postings that each shard has for it.
type Found struct {
	Documents int64
	entries   []shard.Term
}

var nowhere = &Found{}

// NewSurvey reads nothing yet.
func (c *Corpus) NewSurvey(ctx context.Context) *Survey {
	const usualSubjects = 48
	return &Survey{c, ctx, make(map[subject]*Found, usualSubjects)}
}

// Totals returns how many documents have terms in a text field, and the sum of their lengths.
func (s *Survey) Totals(field int) (documents, length int64, err error) {
	totals, err := s.corpus.totalsOf(s.ctx, field)
	return totals.documents, totals.length, err
}

// Term finds one term.
func (s *Survey) Term(field int, text string) (*Found, error) {
	if found := s.known[subject{field: field, term: text}]; found != nil {
		return found, nil
	}
	e, found := s.corpus.NewEvaluator(s.ctx), nowhere
	defer e.Close()
	e.variantTexts, e.lookups = append(e.variantTexts[:0], text...), e.lookups[:0]
	err := e.shards[0].Read(func() {
		for first := 0; first < len(e.shards); first += groupSize {
			all, fields := e.shardsOf(first/groupSize), e.byField[field]
			for rest := all &^ shard.Lacking(fields[first:], all, shard.HashTerm(text)); rest != 0; rest &= rest - 1 {
				if found == nowhere {
					found = &Found{entries: make([]shard.Term, len(e.shards))}
				}
				at := first + bits.TrailingZeros32(rest)
				e.lookups = append(e.lookups, shard.Lookup{Field: fields[at], Text: e.variantTexts, Term: &found.entries[at]})
			}
		}
		shard.LookupAll(e.lookups)
	})
	clear(e.lookups)
	s.known[subject{field: field, term: text}] = found
	return found, cmp.Or(err, e.count(field, found))
}

func (e *Evaluator) count(field int, found *Found) (err error) {
	for at := 0; at < len(found.entries) && err == nil; at++ {
		if entry, in := found.entries[at], e.shards[at]; in.HasDeletions() {
			err = in.Read(func() { found.Documents += in.DocumentsWith(field, entry, &e.counting) })
		} else {
			found.Documents += int64(entry.Documents)
		}
	}
	return cmp.Or(err, e.ctx.Err())
}

// Outside says how to look for the Outside variants of a phrase's characters.
type Outside int

const (
	// Probed asks each about the documents that the other variants leave undecided.
	Probed Outside = iota
	// United reads a character's as one union. That pays if other phrases have the same ones, and find it ready.
	United
	// Seldom is Probed, and leaves out the documents that need them for Window characters in a row. Few are then left to probe.
	Seldom
)

// Window is the fewest characters of a phrase that is found by Seldom.
const Window = 4

// Find finds a term, a set of terms or a phrase.
func (s *Survey) Find(field int, terms []analysis.QueryTerm, outside Outside) (*Found, error) {
	if len(terms) == 1 && !terms[0].Prefix && len(terms[0].Variants) == 0 {
		return s.Term(field, terms[0].Text)
	}
	e := s.corpus.NewEvaluator(s.ctx)
	defer e.Close()
	e.outside = outside
	return s.findLeaf(e, e.newLeaf(field, terms))
}

// Longer finds the terms that start with a prefix and go on.
func (s *Survey) Longer(field int, prefix string) (*Found, error) {
	e := s.corpus.NewEvaluator(s.ctx)
	defer e.Close()
	l := e.newLeaf(field, []analysis.QueryTerm{{Text: prefix, Prefix: true}})
	l.terms[0].onlyLonger = true
	return s.findLeaf(e, l)
}

// findLeaf takes an evaluator's only leaf.
func (s *Survey) findLeaf(e *Evaluator, l *leaf) (*Found, error) {
	field := l.field
	var description []byte
	for _, t := range e.terms[:len(l.query)] {
		set := t.key()
		description = binary.AppendUvarint(append(append(description, t.text...), set[:]...), uint64(t.Position))
	}
	about := subject{field: field, other: xxh3.Hash128(description)}
	if found := s.known[about]; found != nil {
		return found, nil
	}
	for _, t := range e.terms[:e.termsUsed] {
		if found := s.known[subject{field: field, term: t.Text}]; found != nil && !t.isUnion() {
			t.adopt(found)
		}
	}
	found := &Found{entries: make([]shard.Term, len(e.shards))}
	s.known[about] = found
	if l.phrase != nil {
		return found, e.findPhrase(l, found)
	}
	err := e.eachShard(e.ctx, func(at int, _ *live.Shard) { found.entries[at] = *l.terms[0].entryIn(at) })
	return found, cmp.Or(err, e.count(field, found))
}

// findPhrase gives a phrase postings of its own, so that all later passes read it as they do a term.
func (e *Evaluator) findPhrase(l *leaf, found *Found) error {
	candidates := &l.phrase.allOf
	if e.outside == Seldom {
		candidates = &allOf{e: e}
		for first := 0; first+Window <= len(l.characters); first++ {
			candidates.add(e.anyWordOf(l.characters[first:][:Window]))
		}
	}
	e.root.add(candidates)
	return e.eachHopeful(func() error {
		if err := e.ctx.Err(); err != nil {
			return err
		}
		return e.shard.Read(func() {
			docs := l.phrase.inSequence(e.shard.Keep(candidates.scan(0, e.shard.Documents())), nil)
			starts := e.occurrences[0]
			for i := range starts {
				starts[i] -= uint64(l.phrase.last)
			}
			found.entries[e.at] = e.shard.Field(l.field).TermAt(starts)
			found.Documents += int64(len(docs))
			e.give(docs)
		})
	})
}

func (e *Evaluator) anyWordOf(characters []*character) Matcher {
	words := &anyOf{e: e}
	for _, c := range characters {
		for _, word := range c.anyNear.parts {
			if !slices.Contains(words.parts, word) {
				words.parts = append(words.parts, word)
			}
		}
	}
	return words
}

// adopt spares a term its look-ups.
func (t *term) adopt(found *Found) {
	clear(t.entries[copy(t.entries, found.entries):])
	for group := 0; group*groupSize < len(t.entries); group++ {
		t.learn(group, t.e.shardsOf(group))
	}
}

// An Occurrence is where an alternative starts.
type Occurrence struct {
	Alternative   int
	Doc, Position uint32
	// Length is the number of terms that the document has in the field.
	Length uint32
}

// AppendOccurrences appends those of some alternatives in ascending documents of a shard, by document and then by alternative.
func (s *Survey) AppendOccurrences(dst []Occurrence, alternatives []Alternative, at int, docs []uint32) ([]Occurrence, error) {
	e, first := s.corpus.NewEvaluator(s.ctx), len(dst)
	defer e.Close()
	err := e.shards[at].Read(func() {
		for i := range alternatives {
			a := &alternatives[i]
			if a.Found.entries[at].Documents == 0 {
				continue
			}
			field := e.byField[a.Field][at]
			field.Postings(&e.farPostings, a.Found.entries[at])
			e.occurrences[0] = e.farPostings.AppendOccurrences(e.occurrences[0][:0], docs, 0, &e.probed)
			for _, start := range e.occurrences[0] {
				doc := uint32(start >> 32)
				dst = append(dst, Occurrence{i, doc, uint32(start), uint32(field.Lengths().At(int(doc)))})
			}
		}
	})
	slices.SortStableFunc(dst[first:], func(x, y Occurrence) int { return cmp.Compare(x.Doc, y.Doc) })
	return dst, cmp.Or(err, e.ctx.Err())
}
