package rank

import (
	"slices"

	"github.com/winnow-project/winnow/index/shard"
)

// phrase intersects its terms' documents first, and reads positions only for those that are left.
type phrase struct {
	allOf
	last uint32 // The position of the last term.
}

// placed is a part of a phrase: a term or a character.
type placed interface {
	// appendEnds takes an empty dst. It returns the occurrences in docs, in order, each shifted to where the phrase would end.
	// If wanted is not nil, it may leave out those that are not in it.
	appendEnds(dst []uint64, docs []uint32, last uint32, wanted []uint64) []uint64
	// undecided reports that appendEnds may need many look-ups.
	undecided() bool
}

// makePhrase joins a leaf's terms.
func (e *Evaluator) makePhrase(l *leaf) {
	p, all, firstWord := &phrase{allOf: allOf{e: e, parts: make([]part, 0, len(l.terms)), spared: 1}}, l.terms, e.termsUsed
	l.phrase, l.Matcher, l.terms = p, p, make([]*term, 0, len(all))
	words := map[string]*term{}
	for _, t := range all {
		p.last, t.phrase = max(p.last, t.Position), p
		if len(t.Variants) > 0 {
			c := e.newCharacter(t, words)
			l.characters = append(l.characters, c)
			p.add(c)
		} else {
			l.terms = append(l.terms, t)
			p.add(t)
		}
	}
	l.words = e.terms[firstWord:e.termsUsed]
}

func (p *phrase) scan(from, to uint32) []uint32 { return p.inSequence(p.allOf.scan(from, to), nil) }
func (p *phrase) keep(docs []uint32) []uint32   { return p.inSequence(p.allOf.keep(docs), nil) }

// inSequence keeps, in place, the documents that have the phrase. It sets their frequencies in hits unless that is nil.
func (p *phrase) inSequence(docs []uint32, hits *shard.Hits) []uint32 {
	e := p.e
	ends, later := e.occurrences[0][:0], []placed(nil)
	var wanted []uint64
	narrow := func(by placed) {
		if wanted == nil {
			ends = by.appendEnds(ends, docs, p.last, nil)
		} else {
			e.occurrences[1] = by.appendEnds(e.occurrences[1][:0], docs, p.last, wanted)
			ends = intersect(ends, e.occurrences[1])
		}
		docs, wanted = documentsOf(docs, ends), ends
	}
	for i := 0; i < len(p.parts) && len(docs) > 0 && !e.stopped(); i++ {
		at := (i + len(p.parts) - p.spared) % len(p.parts) // The part that was spared comes first, as the documents may lack it.
		if next := p.parts[at].Matcher.(placed); next.undecided() {
			later = append(later, next)
		} else {
			narrow(next)
		}
	}
	for i := 0; i < len(later) && len(docs) > 0; i++ {
		narrow(later[i])
	}
	e.occurrences[0] = ends
	if hits != nil {
		hits.Frequencies = slices.Grow(hits.Frequencies[:0], len(docs))[:len(docs)]
		clear(hits.Frequencies)
		at := 0
		for _, end := range ends {
			at += bit(docs[at] != uint32(end>>32))
			hits.Frequencies[at]++
		}
	}
	return docs
}

// intersect keeps, in place, those of x that y has.
func intersect[T uint32 | uint64](x, y []T) []T {
	var i, j, kept int
	for i < len(x) && j < len(y) {
		left, right := x[i], y[j]
		x[kept] = left
		kept, i, j = kept+bit(left == right), i+bit(left <= right), j+bit(right <= left)
	}
	return x[:kept]
}

func documentsOf(dst []uint32, occurrences []uint64) []uint32 {
	dst = dst[:0]
	previous := uint32(shard.End)
	for _, occurrence := range occurrences {
		if doc := uint32(occurrence >> 32); doc != previous {
			dst, previous = append(dst, doc), doc
		}
	}
	return dst
}
