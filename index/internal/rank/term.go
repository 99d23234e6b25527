package rank

import (
	"bytes"
	"encoding/binary"
	"iter"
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
	set  shard.UnionKey // Zero for a single index term.

	// By shard.
	entries []shard.Term
	known   []bool
	// asked counts the shards whose entries had to be looked up.
	asked int

	documents int64 // Live ones in all shards, once weighed.
	openIn    int   // The shard that postings reads.
	postings  shard.Postings
}

func (e *Evaluator) newTerm(field int, q analysis.QueryTerm) *term {
	if e.termsUsed == len(e.terms) {
		e.terms = append(e.terms, &term{e: e})
	}
	t := e.terms[e.termsUsed]
	e.termsUsed++
	t.field, t.QueryTerm, t.text, t.set = field, q, append(t.text[:0], q.Text...), shard.UnionKey{}
	t.entries, t.documents, t.openIn = slices.Grow(t.entries[:0], len(e.shards))[:len(e.shards)], 0, -1
	t.known, t.asked = append(t.known[:0], make([]bool, len(e.shards))...), 0
	if q.Prefix || len(q.Variants) > 0 {
		members := []byte(q.Text)
		for _, variant := range q.Variants {
			members = binary.AppendUvarint(append(append(members, 0), variant.Text...), uint64(variant.Offset))
		}
		t.set = xxh3.Hash128(members).Bytes()
	}
	return t
}

func (t *term) entryIn(i int) *shard.Term {
	if !t.known[i] {
		t.lookUp(i)
	}
	return &t.entries[i]
}

// lookUp takes the following shards along, where that is cheap: a term that one shard needs, the next mostly do.
func (t *term) lookUp(i int) {
	fields, end := t.e.byField[t.field], i+1
	if t.set != (shard.UnionKey{}) {
		t.entries[i] = fields[i].Union(t.set, t.members(fields[i].Terms()))
	} else {
		if t.asked++; t.asked > 1 || t.e.weighing {
			end = min(i+shard.LookupWidth, len(fields))
		}
		shard.LookupAll(fields[i:end], t.text, t.entries[i:end])
	}
	for ; i < end; i++ {
		t.known[i] = true
	}
}

func (t *term) members(dictionary *shard.Dictionary) iter.Seq2[shard.Term, uint32] {
	return func(yield func(shard.Term, uint32) bool) {
		for _, variant := range t.Variants {
			if member, found := dictionary.Lookup([]byte(variant.Text)); found && !yield(member, variant.Offset) {
				return
			}
		}
		if !t.Prefix {
			return
		}
		for text, member := range dictionary.From(t.text) {
			if !bytes.HasPrefix(text, t.text) || !yield(member, 0) {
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

func (t *term) keep(docs []uint32) []uint32 {
	hits := &t.e.probed
	hits.Docs = docs
	t.open().Probe(hits, docs, false)
	docs, hits.Docs = hits.Docs, nil
	return docs
}
