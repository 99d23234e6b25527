package shard

import (
	"iter"
	"math/bits"
	"slices"
	"sync"

	"github.com/winnow-project/winnow/index/internal/bitpack"
	"github.com/winnow-project/winnow/index/internal/simd"
)

const (
	// A field keeps its unions in some times the memory that its postings take in the file, within these limits.
	// The prefixes of each length alone take about as much as those.
	unionShare    = 4
	minUnionBytes = 256 << 10
	maxUnionBytes = 8 << 20
	// unionOverhead stands for a union's entry in the cache.
	unionOverhead = 128
)

// UnionKey names a set of terms.
type UnionKey [16]byte

type unionCache struct {
	sync.Mutex
	terms map[UnionKey]Term
	bytes int64
	made  uint32
}

// Union returns a term that occurs wherever a member does, moved on by the member's offset. That is how
// one Chinese character is found in the hundreds of terms that hold it. Members are read only if the field
// has no recent union of that key. A union's ordinal is past the dictionary's, and is not used again.
func (f *Field) Union(key UnionKey, members iter.Seq2[Term, uint32]) Term {
	cache := &f.unions
	cache.Lock()
	term, cached := cache.terms[key]
	cache.Unlock()
	if cached {
		return term
	}
	term = f.unite(members)
	firstOrdinal := uint32(f.Terms().Len())

	cache.Lock()
	defer cache.Unlock()
	if raced, cached := cache.terms[key]; cached {
		return raced
	}
	if cache.terms == nil {
		cache.terms = map[UnionKey]Term{}
	}
	cache.bytes += term.length + unionOverhead
	for old, evicted := range cache.terms { // In random order.
		if cache.bytes <= min(max(unionShare*f.sections.Postings.Length, minUnionBytes), maxUnionBytes) {
			break
		}
		delete(cache.terms, old)
		cache.bytes -= evicted.length + unionOverhead
	}
	term.Ordinal = firstOrdinal + cache.made
	cache.made++
	cache.terms[key] = term
	return term
}

type unionScratch struct {
	postings      Postings
	counts        simd.Block
	found, spare  []uint64
	occurrences   []occurrence
	lengths, docs []uint32
	encoder       postingsEncoder
	encoded       []byte
}

var unionScratches = sync.Pool{New: func() any { return new(unionScratch) }}

func (f *Field) unite(members iter.Seq2[Term, uint32]) Term {
	s := unionScratches.Get().(*unionScratch)
	defer unionScratches.Put(s)
	s.found = s.found[:0]
	for member, offset := range members {
		f.Postings(&s.postings, member)
		s.add(offset)
	}
	s.sortFound()
	return s.encode(f, slices.Compact(s.found))
}

// add reads every occurrence of the member at hand.
func (s *unionScratch) add(offset uint32) {
	p := &s.postings
	for block := range p.blocks {
		p.unpack(block)
		simd.UnpackSums(&s.counts, p.count, p.frequencies, p.frequencyWidth, 0)
		positions, at := p.positions(int(s.counts[p.count-1])), uint32(0)
		for i, doc := range p.docs[:p.count] {
			for occurrence := uint64(doc)<<32 | uint64(offset); at < s.counts[i]; at++ {
				occurrence += bitpack.At(positions, p.positionWidth, int(at))
				s.found = append(s.found, occurrence)
			}
			Require(uint32(s.found[len(s.found)-1]>>32) == doc, badPostings)
		}
	}
}

// TermAt returns a term with some ascending occurrences, as Postings.AppendOccurrences gives them. It has no ordinal.
func (f *Field) TermAt(occurrences []uint64) Term {
	s := unionScratches.Get().(*unionScratch)
	defer unionScratches.Put(s)
	return s.encode(f, occurrences)
}

// encode does as the writer would with one term's occurrences, so that they are read like any term.
func (s *unionScratch) encode(f *Field, occurrences []uint64) Term {
	if len(occurrences) == 0 {
		return Term{}
	}
	s.occurrences = s.occurrences[:0]
	for _, found := range occurrences {
		s.occurrences = append(s.occurrences, occurrence(found))
	}
	documents := s.encoder.group(s.occurrences)
	if lengths := f.Lengths(); documents > BlockSize { // A single block has no bound.
		s.lengths, s.docs = sized(s.lengths, lengths.Len()), sized(s.docs, documents)
		lengths.Gather(s.docs, s.encoder.docs[:documents])
		for i, length := range s.docs {
			s.lengths[s.encoder.docs[i]] = length
		}
	}
	s.encoded = s.encoder.appendGrouped(s.encoded[:0], documents, s.lengths)
	postings := slices.Concat(s.encoded, make([]byte, slack))
	return Term{Documents: uint32(documents), length: int64(len(s.encoded)), union: &postings}
}

// sortFound is a radix sort that skips the bits that no occurrence uses.
func (s *unionScratch) sortFound() {
	if len(s.found) < minRadixSort {
		slices.Sort(s.found)
		return
	}
	const digitBits, digitMask = 9, 1<<9 - 1
	var unsorted uint64
	for _, found := range s.found {
		unsorted |= found
	}
	s.spare = slices.Grow(s.spare[:0], len(s.found))[:len(s.found)]
	for unsorted != 0 {
		shift := bits.TrailingZeros64(unsorted) & 63
		unsorted &^= digitMask << shift
		var next [1 << digitBits]uint32
		for _, found := range s.found {
			next[found>>shift&digitMask]++
		}
		startsFromCounts(next[:])
		for _, found := range s.found {
			digit := found >> shift & digitMask
			s.spare[next[digit]] = found
			next[digit]++
		}
		s.found, s.spare = s.spare, s.found
	}
}
