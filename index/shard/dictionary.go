package shard

import (
	"bytes"
	"encoding/binary"
	"iter"
	"sort"

	"github.com/winnow-project/winnow/schema/pb"
)

// A dictionary is sorted terms in blocks. It is far quicker to build than a finite-state transducer,
// which matters with the million bigrams of a Chinese shard, and it maps ordinals back to terms.
//
//	block: varint offset of its first postings | entries
//	entry: varint bytes shared with the term before | varint length, the rest | varint documents | varint postings length
//	index: for each block, u64 sortKey of its first term; then for each block and for the end, u32 offset
//
// Say a block has "apple", in 3 documents and with 9 bytes of postings at offset 70, and then "apply", in 1 with 4:
//
//	70 | 0 5 "apple" 3 9 | 4 1 "y" 1 4
//
// "apply" is the first 4 bytes of the term before it and "y", and its postings start at 70 + 9. A block's first term
// shares nothing, so a look-up finds the block through the index and reads only that.
const (
	termsPerBlock = 32

	sortKeySize     = 8
	blockOffsetSize = 4

	badTerms = "a dictionary is malformed"
)

// sortKey is the start of a term as a number. Terms with different keys are in the order of their keys.
func sortKey(term []byte) uint64 {
	var padded [sortKeySize]byte
	copy(padded[:], term)
	return binary.BigEndian.Uint64(padded[:])
}

// Term is a dictionary's entry.
type Term struct {
	// Ordinal is the term's place in its dictionary.
	Ordinal uint32
	// Documents counts those of the shard that have the term, deleted or not.
	Documents uint32

	offset, length int64
	union          *[]byte // The postings of a term that Field.Union made.
}

// Dictionary holds the terms of one field of one shard.
type Dictionary struct {
	file     *file
	blocksAt int64
	terms    int
	keys     []byte
	offsets  []byte
	// groupKeys has the key of the first block of each of groups.
	groupKeys []uint64
	groups    []blockGroup
}

func (f *file) dictionary(s *pb.DictionarySection) *Dictionary {
	index, blocks := f.section(s.GetIndex()), (s.GetTerms()+termsPerBlock-1)/termsPerBlock
	Require(s != nil && s.Terms>>32 == 0 && blocks*(sortKeySize+blockOffsetSize) <= s.Index.GetLength(), badTerms)
	keysEnd := blocks * sortKeySize
	d := &Dictionary{file: f, blocksAt: s.Blocks.GetOffset(), terms: int(s.Terms), keys: index[:keysEnd], offsets: index[keysEnd:]}
	d.groupBlocks()
	return d
}

// Len returns the number of terms.
func (d *Dictionary) Len() int { return d.terms }

// From yields, in order, the terms that are not less than start. The text is valid until the next one.
func (d *Dictionary) From(start []byte) iter.Seq2[[]byte, Term] {
	return func(yield func([]byte, Term) bool) {
		var text []byte
		reached := false
		for block := d.findBlock(start); block*termsPerBlock < d.terms; block++ {
			for entries := d.block(block); entries.next(); {
				text = append(text[:entries.shared], entries.rest...)
				reached = reached || bytes.Compare(text, start) >= 0
				if reached && !yield(text, entries.term) {
					return
				}
			}
		}
	}
}

// Text returns the term with this ordinal.
func (d *Dictionary) Text(ordinal uint32) []byte {
	var reader TermReader
	return reader.Text(d, ordinal)
}

// TermReader reads terms of one dictionary by ascending ordinal, each from where the last ended. The zero value is ready.
type TermReader struct {
	entries blockEntries
	text    []byte
}

// Text returns the term with this ordinal, valid until the next call.
func (r *TermReader) Text(d *Dictionary, ordinal uint32) []byte {
	Require(int(ordinal) < d.terms, badTerms)
	if block := ordinal / termsPerBlock; r.entries.data == nil || block != r.entries.term.Ordinal/termsPerBlock {
		r.entries = d.block(int(block))
	}
	for r.entries.term.Ordinal != ordinal {
		Require(r.entries.next(), badTerms)
		r.text = append(r.text[:r.entries.shared], r.entries.rest...)
	}
	return r.text
}

// findBlock returns the last block that starts at or before text, or else the first.
func (d *Dictionary) findBlock(text []byte) int {
	key := sortKey(text)
	after := sort.Search(len(d.keys)/sortKeySize, func(block int) bool {
		if first := d.key(block); first != key {
			return first > key
		}
		return d.startsAfter(block, text)
	})
	return max(after-1, 0)
}

// startsAfter reports whether a block's first term is greater than text.
func (d *Dictionary) startsAfter(block int, text []byte) bool {
	entries := d.block(block)
	entries.next()
	return bytes.Compare(entries.rest, text) > 0
}

func (d *Dictionary) key(block int) uint64 {
	return binary.LittleEndian.Uint64(d.keys[block*sortKeySize:])
}
func (d *Dictionary) offset(block int) uint32 {
	return binary.LittleEndian.Uint32(d.offsets[block*blockOffsetSize:])
}

func (d *Dictionary) blockData(block int) []byte {
	return d.between(d.offset(block), d.offset(block+1))
}

func (d *Dictionary) between(start, end uint32) []byte {
	return d.file.load(d.blocksAt+int64(start), int64(end-start))[:end-start]
}

func (d *Dictionary) block(block int) blockEntries {
	data := d.blockData(block)
	offset, at := varintAt(data, 0)
	return blockEntries{data: data, at: at, term: Term{Ordinal: uint32(block*termsPerBlock) - 1, offset: int64(offset)}}
}

// blockEntries steps through one block.
type blockEntries struct {
	data   []byte
	at     int
	shared int
	rest   []byte
	term   Term
}

func (e *blockEntries) next() bool {
	if e.at == len(e.data) {
		return false
	}
	shared, length, at := twoVarintsAt(e.data, e.at)
	documents, size, end := twoVarintsAt(e.data, at+length)
	Require(shared <= e.shared+len(e.rest), badTerms)
	e.shared, e.rest, e.at = shared, e.data[at:at+length], end
	e.term = Term{Ordinal: e.term.Ordinal + 1, Documents: uint32(documents), offset: e.term.offset + e.term.length, length: int64(size)}
	return true
}

func varintAt(data []byte, at int) (value, end int) {
	for shift := 0; ; shift += 7 {
		Require(uint(at) < uint(len(data)) && shift < 63, badTerms)
		b := data[at]
		at++
		value |= int(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return value, at
		}
	}
}

func twoVarintsAt(data []byte, at int) (first, second, end int) {
	first, at = varintAt(data, at)
	second, end = varintAt(data, at)
	return first, second, end
}

func sharedLength(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
