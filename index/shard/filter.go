package shard

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/internal/prefetch"
)

// A field's term filter is a Bloom filter in u64 words, one for every termsPerFilterWord terms. A term sets four bits
// of one word: the high half of its XXH3 picks the word, and the four lowest groups of six bits pick the bits.
//
// Most words of a real query are missing from most shards. The filter rules out all but one in thirty of those with one read
// from memory, where the dictionary takes five or more and a search.
const (
	termsPerFilterWord = 8
	filterWordSize     = 8
)

// TermHash is what a filter knows of a term.
type TermHash uint64

// HashTerm serves for any field of any shard.
func HashTerm(text string) TermHash { return TermHash(xxh3.HashString(text)) }

func hashTerm(text []byte) TermHash { return TermHash(xxh3.Hash(text)) }

// offset returns where the term's word is in a filter of some size.
func (h TermHash) offset(filterSize int64) int64 {
	return int64(uint64(h)>>32*(uint64(filterSize)/filterWordSize)>>32) * filterWordSize
}

func (h TermHash) bits() uint64 {
	return 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

// buildFilter reuses a buffer.
func buildFilter(buffer *[]byte, terms []TermHash) []byte {
	filter := resize(buffer, (len(terms)+termsPerFilterWord-1)/termsPerFilterWord*filterWordSize)
	clear(filter)
	for _, h := range terms {
		word := filter[h.offset(int64(len(filter))):]
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|h.bits())
	}
	return filter
}

// Lacking asks the fields whose bits are set in wanted, and returns those that surely lack a term.
func Lacking(fields []*Field, wanted uint32, h TermHash) (lacking uint32) {
	var f *Field
	defer blame(&f)
	for rest := wanted; rest != 0; rest &= rest - 1 {
		fields[bits.TrailingZeros32(rest)].PrefetchFilter(h)
	}
	for mask := h.bits(); wanted != 0; wanted &= wanted - 1 {
		if f = fields[bits.TrailingZeros32(wanted)]; f.filterSize > 0 {
			lacking |= wanted & -wanted * uint32(bit(f.filterWord(h)&mask != mask))
		}
	}
	return lacking
}

// Possible sets dst to the indexes of those terms that the field may have.
func (f *Field) Possible(dst []uint32, terms []TermHash) []uint32 {
	dst, kept := sized(dst, len(terms)), 0
	for _, h := range terms {
		f.PrefetchFilter(h)
	}
	for i, h := range terms {
		dst[kept] = uint32(i)
		kept += bit(f.filterSize == 0 || f.filterWord(h)&h.bits() == h.bits())
	}
	return dst[:kept]
}

// PrefetchFilter starts to fetch what the filter says about a term, so that the waits for many overlap.
func (f *Field) PrefetchFilter(h TermHash) {
	if at := uint64(f.filterAt + h.offset(f.filterSize)); at < uint64(len(f.file.data)) {
		prefetch.Bytes(f.file.data[at:], 1)
	}
}

func (f *Field) filterWord(h TermHash) uint64 {
	return binary.LittleEndian.Uint64(f.file.load(f.filterAt+h.offset(f.filterSize), filterWordSize))
}
