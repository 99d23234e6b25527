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

func (p *phrase) scan(from, to uint32) []uint32 { return p.inSequence(p.allOf.scan(from, to), nil) }
func (p *phrase) keep(docs []uint32) []uint32   { return p.inSequence(p.allOf.keep(docs), nil) }

// inSequence keeps, in place, the documents that have the phrase. It sets their frequencies in hits unless that is nil.
func (p *phrase) inSequence(docs []uint32, hits *shard.Hits) []uint32 {
	e := p.e
	// An occurrence of a term is shifted to where the phrase would end.
	ends := e.occurrences[0][:0]
	for i := 0; i < len(p.parts) && len(docs) > 0; i++ {
		t := p.parts[i].matcher.(*term)
		if i == 0 {
			ends = t.open().AppendOccurrences(ends, docs, p.last-t.Position, &e.probed)
			continue
		}
		e.occurrences[1] = t.open().AppendOccurrences(e.occurrences[1][:0], docs, p.last-t.Position, &e.probed)
		ends = intersect(ends, e.occurrences[1])
		docs = documentsOf(docs, ends)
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
func intersect(x, y []uint64) []uint64 {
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
