package shard

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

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

// A UnionKind says what a union keeps.
type UnionKind byte

const (
	// Placed keeps positions.
	Placed UnionKind = iota
	// Counted keeps only frequencies, in half the memory.
	Counted
	// Summed is Counted for members that never share a position. Reading no positions makes it about twice as quick.
	Summed
)

type unionCache struct {
	sync.Mutex
	terms map[UnionKey]Term
	bytes int64
	made  uint32
}

// Union returns a term that occurs wherever a member does, moved on by the member's offset. That is how
// one Chinese character is found in the hundreds of terms that hold it. Members are read only if the field
// has no recent union of that key. A union's ordinal is past the dictionary's, and is not used again.
func (f *Field) Union(key UnionKey, kind UnionKind, members iter.Seq2[Term, uint32]) Term {
	key[0] ^= byte(kind)
	cache := &f.unions
	cache.Lock()
	term, cached := cache.terms[key]
	cache.Unlock()
	if cached {
		return term
	}
	s := unionScratches.Get().(*unionScratch)
	if kind == Summed {
		term = s.sum(f, members)
	} else {
		term = s.unite(f, kind, members)
	}
	unionScratches.Put(s) // Not after a panic, which may leave sums behind.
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
	postings        Postings
	counts          simd.Block
	found, spare    []uint64
	lengths, docs   []uint32
	encoder, summed postingsEncoder
	encoded         []byte
	// Between uses these are zero. They have a slot and a bit for each document.
	sums  []uint32
	marks []uint64
}

var unionScratches = sync.Pool{New: func() any { return new(unionScratch) }}

func (s *unionScratch) sum(f *Field, members iter.Seq2[Term, uint32]) Term {
	words := int(f.file.documents/64 + 1)
	if len(s.marks) < words {
		s.sums, s.marks = make([]uint32, 64*words), make([]uint64, words)
	}
	sums, marks, p := s.sums, s.marks[:words], &s.postings
	var postings, size int
	for member := range members {
		f.Postings(p, member)
		for block := range p.blocks {
			p.unpack(block)
			simd.UnpackCounts(&s.counts, p.count, p.frequencies, p.frequencyWidth)
			for i, doc := range p.docs[:p.count] {
				Require(int(doc) < len(sums) && int(doc/64) < len(marks), badPostings)
				sums[doc] += s.counts[i]
				marks[doc/64] |= 1 << (doc % 64)
			}
		}
		postings, size = postings+p.documents, size+int(member.length)
	}
	docs, starts := sized(s.summed.docs, postings+1), sized(s.summed.starts, postings+1)
	var documents, total int
	for i, set := range marks {
		for ; set != 0; set &= set - 1 {
			doc := uint32(64*i + bits.TrailingZeros64(set))
			docs[documents], starts[documents] = doc, uint32(total)
			documents, total, sums[doc] = documents+1, total+int(sums[doc]), 0
		}
	}
	clear(marks)
	Require(total <= postings+8*size, badPostings) // A repeat in a document takes at least a bit.
	starts[documents] = uint32(total)
	s.summed.docs, s.summed.starts, s.summed.positions = docs, starts, sized(s.summed.positions, total) // All zero.
	return s.encodeGrouped(f, &s.summed, documents)
}

func (s *unionScratch) unite(f *Field, kind UnionKind, members iter.Seq2[Term, uint32]) Term {
	s.found = s.found[:0]
	for member, offset := range members {
		f.Postings(&s.postings, member)
		s.add(offset)
	}
	s.sortFound()
	return s.encode(f, kind, slices.Compact(s.found))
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
	return s.encode(f, Placed, occurrences)
}

// encode does as the writer would with one term's occurrences, so that they are read like any term.
func (s *unionScratch) encode(f *Field, kind UnionKind, occurrences []uint64) Term {
	documents := s.encoder.group(unsafe.Slice((*occurrence)(unsafe.SliceData(occurrences)), len(occurrences)))
	if kind != Placed {
		clear(s.encoder.positions[:len(occurrences)]) // Zeros take no bits.
	}
	return s.encodeGrouped(f, &s.encoder, documents)
}

func (s *unionScratch) encodeGrouped(f *Field, e *postingsEncoder, documents int) Term {
	if documents == 0 {
		return Term{}
	}
	if lengths := f.Lengths(); documents > BlockSize { // A single block has no bound.
		s.lengths, s.docs = sized(s.lengths, lengths.Len()), sized(s.docs, documents)
		lengths.Gather(s.docs, e.docs[:documents])
		for i, length := range s.docs {
			s.lengths[e.docs[i]] = length
		}
	}
	s.encoded = e.appendGrouped(s.encoded[:0], documents, s.lengths)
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
