package rank

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/shard"
)

// term is one query term in one field. It is looked up in a shard only once something depends on it.
type term struct {
	e     *Evaluator
	field int
	analysis.QueryTerm
	text []byte
	hash shard.TermHash
	// Of a set of terms, once needed: its name, and its variants as filters know them.
	set    shard.UnionKey
	hashes []shard.TermHash
	// onlyLonger leaves a prefix itself out of its set.
	onlyLonger bool
	kind       shard.UnionKind

	// phrase, unless nil, is the phrase that the term is part of.
	phrase *phrase
	// leaf is the memory of the leaf that starts with the term.
	leaf leaf

	entries []shard.Term // By shard.
	groups  []groupState

	documents int64 // Live ones in all shards, once weighed.
	openIn    int   // The shard that postings reads.
	postings  shard.Postings
}

// Shards are looked at in groups, and a shardSet holds some of one group.
type shardSet = uint32

const groupSize = 32

// groupState says where a term was looked up, and where in vain.
type groupState struct{ known, absent shardSet }

func (e *Evaluator) newTerm(field int, q analysis.QueryTerm) *term {
	if e.termsUsed == len(e.terms) {
		e.terms = append(e.terms, &term{e: e})
	}
	t := e.terms[e.termsUsed]
	e.termsUsed++
	t.field, t.QueryTerm, t.text, t.set = field, q, append(t.text[:0], q.Text...), shard.UnionKey{}
	t.entries, t.documents, t.openIn = slices.Grow(t.entries[:0], len(e.shards))[:len(e.shards)], 0, -1
	t.onlyLonger, t.phrase, t.groups = false, nil, append(t.groups[:0], make([]groupState, len(e.shards)/groupSize+1)...)
	t.hash, t.hashes, t.kind = shard.HashTerm(q.Text), t.hashes[:0], shard.Placed
	return t
}

// key names the term's set. Most of a phrase's sets are never united, so it is not worked out ahead.
func (t *term) key() shard.UnionKey {
	if t.isUnion() && t.set == (shard.UnionKey{}) {
		members := append(append(t.e.variantTexts[:0], byte(bit(t.onlyLonger))), t.Text...)
		for _, variant := range t.Variants {
			members = binary.AppendUvarint(append(append(members, 0), variant.Text...), uint64(variant.Offset))
		}
		t.set, t.e.variantTexts = xxh3.Hash128(members).Bytes(), members
	}
	return t.set
}

func (t *term) entryIn(i int) *shard.Term {
	if !t.isKnown(i) {
		t.lookUp(i)
	}
	return &t.entries[i]
}

func (t *term) isKnown(i int) bool {
	return t.groups[uint(i)/groupSize].known>>(uint(i)%groupSize)&1 != 0
}
func (t *term) isUnion() bool { return t.Prefix || len(t.Variants) > 0 }

// lookUp takes along the group's later shards in which the term may matter, since that costs far less than one by one.
func (t *term) lookUp(i int) {
	group, own := i/groupSize, shardSet(1)<<(i%groupSize)
	if t.isUnion() {
		// Uniting is slow, and a query may need thousands of unions. The answer of a stopped search is never used.
		if field := t.e.byField[t.field][i]; t.e.ctx.Err() == nil {
			t.entries[i] = field.Union(t.key(), t.kind, t.members(field))
		}
		t.learn(group, own)
		return
	}
	t.e.lookUp(group, own|-own&^t.hopeless(group), t)
}

// hopeless returns the shards of a group in which the term is known not to matter.
func (t *term) hopeless(group int) shardSet {
	if t.e.termsUsed > manyTerms { // Finding out takes a pass over all the terms.
		return 0
	}
	if t.phrase != nil {
		return t.e.root.absent(group) | t.phrase.absent(group)
	}
	return t.e.root.absent(group)
}

// screen asks the term filters of a group, and returns the shards in which a match is still possible. Only the terms
// that its first shard lacks are likely to be missing from others, so only those are asked about there.
func (e *Evaluator) screen(group int) (hopeful shardSet, err error) {
	defer e.shards[group*groupSize].Recover(&err)
	terms := e.terms[:e.termsUsed]
	for _, t := range terms {
		e.byField[t.field][group*groupSize].PrefetchFilter(t.hash)
	}
	for _, t := range terms {
		t.screen(group, 1)
	}
	for _, t := range terms {
		if t.absent(group) != 0 {
			t.screen(group, ^t.hopeless(group)&^1)
		}
	}
	if hopeful = e.shardsOf(group) &^ e.root.absent(group); hopeful != 0 && group == 0 {
		e.lookUp(group, hopeful&-hopeful, terms...) // One look at every term shows which are rare.
	}
	return hopeful, nil
}

// screen leaves the term's entry empty where a filter rules it out.
func (t *term) screen(group int, wanted shardSet) {
	state := &t.groups[group]
	if wanted &= t.e.shardsOf(group) &^ state.known; wanted != 0 && !t.isUnion() {
		lacking := shard.Lacking(t.e.byField[t.field][group*groupSize:], wanted, t.hash)
		state.known, state.absent = state.known|lacking, state.absent|lacking
	}
}

func (c *Corpus) shardsOf(group int) shardSet {
	return 1<<min(len(c.shards)-group*groupSize, groupSize) - 1
}

// lookUp finds terms, but for unions, in some shards of a group.
func (e *Evaluator) lookUp(group int, wanted shardSet, terms ...*term) {
	for len(terms) > manyTerms && e.ctx.Err() == nil {
		e.lookUp(group, wanted, terms[:manyTerms]...)
		terms = terms[manyTerms:]
	}
	if len(terms) > manyTerms {
		return
	}
	first := group * groupSize
	wanted &= e.shardsOf(group)
	e.lookups = e.lookups[:0]
	for _, t := range terms {
		for rest := wanted &^ t.groups[group].known; rest != 0 && !t.isUnion(); rest &= rest - 1 {
			i := first + bits.TrailingZeros32(rest)
			e.lookups = append(e.lookups, shard.Lookup{Field: e.byField[t.field][i], Text: t.text, Term: &t.entries[i]})
		}
	}
	shard.LookupAll(e.lookups)
	clear(e.lookups)
	for _, t := range terms {
		if !t.isUnion() {
			t.learn(group, wanted)
		}
	}
}

func (t *term) learn(group int, lookedUp shardSet) {
	state := &t.groups[group]
	for rest := lookedUp &^ state.known; rest != 0; rest &= rest - 1 {
		state.absent |= rest & -rest * shardSet(bit(t.entries[group*groupSize+bits.TrailingZeros32(rest)].Documents == 0))
	}
	state.known |= lookedUp
}

func (t *term) absent(group int) shardSet { return t.groups[group].absent }

func (t *term) members(field *shard.Field) iter.Seq2[shard.Term, uint32] {
	if !t.Prefix {
		return t.variantsIn(field, 0)
	}
	return func(yield func(shard.Term, uint32) bool) {
		for text, member := range field.Terms().From(t.text) {
			if !bytes.HasPrefix(text, t.text) || (len(text) > len(t.text) || !t.onlyLonger) && !yield(member, 0) {
				return
			}
		}
	}
}

// variantsIn yields the variants, from first on, that a field has, with their offsets.
func (t *term) variantsIn(field *shard.Field, first int) iter.Seq2[shard.Term, uint32] {
	return func(yield func(shard.Term, uint32) bool) {
		for _, variant := range t.Variants[len(t.hashes):] {
			t.hashes = append(t.hashes, shard.HashTerm(variant.Text))
		}
		e, variants := t.e, t.Variants[first:]
		hopeful := field.Possible(e.take(), t.hashes[first:])
		defer e.give(hopeful)
		e.lookups, e.variantTexts = e.lookups[:0], e.variantTexts[:0]
		e.variantEntries = slices.Grow(e.variantEntries[:0], len(hopeful))[:len(hopeful)]
		for i, at := range hopeful {
			start := len(e.variantTexts)
			e.variantTexts = append(e.variantTexts, variants[at].Text...)
			e.lookups = append(e.lookups, shard.Lookup{Field: field, Text: e.variantTexts[start:], Term: &e.variantEntries[i]})
		}
		shard.LookupAll(e.lookups)
		clear(e.lookups)
		for i, entry := range e.variantEntries {
			if entry.Documents > 0 && !yield(entry, variants[hopeful[i]].Offset) {
				return
			}
		}
	}
}

func (t *term) open() *shard.Postings {
	if t.openIn != t.e.at {
		t.e.shard.Field(t.field).Postings(&t.postings, *t.entryIn(t.e.at))
		t.openIn = t.e.at
	}
	return &t.postings
}

func (t *term) cost() int { return int(t.entryIn(t.e.at).Documents) }

func (t *term) scan(from, to uint32) []uint32 { return t.open().AppendDocs(t.e.take(), from, to) }

// keep may keep too many in a phrase, since the positions decide.
func (t *term) keep(docs []uint32) []uint32 {
	if t.undecided() {
		return docs
	}
	hits := &t.e.probed
	hits.Docs = docs
	t.open().Probe(hits, docs, false)
	docs, hits.Docs = hits.Docs, nil
	return docs
}

// appendEnds implements placed.
func (t *term) appendEnds(dst []uint64, docs []uint32, last uint32, _ []uint64) []uint64 {
	return t.open().AppendOccurrences(dst, docs, last-t.Position, &t.e.probed)
}

// undecided reports a prefix in a phrase that is not yet united. The positions of the other terms mostly leave no need for it.
func (t *term) undecided() bool { return t.Prefix && t.phrase != nil && !t.isKnown(t.e.at) }
