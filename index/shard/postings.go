package shard

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/winnow-project/winnow/index/internal/bitpack"
	"github.com/winnow-project/winnow/index/internal/simd"
	"github.com/winnow-project/winnow/internal/prefetch"
)

// A term's postings are
//
//	a skip entry for each block, if there are several | document blocks | position blocks
//
//	skip entry:     u32 last document | u32 end of its document block | u32 end of its position block |
//	                u16 greatest frequency | u16 least length per occurrence
//	document block: u16 three widths | packed document gaps less one | packed frequencies less one
//	position block: packed positions of the block's documents, each but a document's first as a gap
//
// Ends count from the start of their kind of block. Only documents need unpacking: a frequency or a position
// is read in place. A keyword's postings have frequency 1 and position 0, which take no bits.
const (
	// BlockSize is the number of documents in every block but a term's last.
	BlockSize = simd.BlockSize
	// End is the document that follows the last.
	End = math.MaxUint32

	skipLastDocAt      = 0
	skipDocsEndAt      = skipLastDocAt + 4
	skipPositionsEndAt = skipDocsEndAt + 4
	skipFrequencyAt    = skipPositionsEndAt + 4
	skipLengthAt       = skipFrequencyAt + 2
	skipSize           = skipLengthAt + 2

	blockHeaderSize = 2
	widthBits       = 5
	widthMask       = 1<<widthBits - 1

	// lengthScale is the fixed point of the least length per occurrence.
	lengthScale = 8
	beforeFirst = math.MaxUint32 // One more wraps to document 0.
	// maxSummedWidth keeps the sum of a block within 32 bits.
	maxSummedWidth = 25

	// blocksPrefetch is how far ahead blocks are fetched. Most lists end before the processor would start to.
	blocksPrefetch = 768

	badPostings = "the postings of a term are malformed"
)

// Bound limits the documents of a block. With any average length, BM25 rises with the frequency and
// falls with the length per occurrence, so no document of the block beats one with both of these.
type Bound struct {
	MaxFrequency           float32
	MinLengthPerOccurrence float32
}

// Hits are documents that have a term, ascending.
type Hits struct {
	Docs []uint32
	// Frequencies are filled in only on request.
	Frequencies []uint32
	// Which has, after a Probe, the index of each document among those that were asked about.
	Which []uint32

	// These are the working space of AppendOccurrences.
	ends  *simd.Block
	spans []span
}

// A span is where the positions of one document are.
type span struct {
	packed               []byte
	doc, from, to, width uint32
}

// Postings reads the documents that have a term, in any order. It can be reused for another term.
type Postings struct {
	file        *file // Nil for a union, whose positions follow its blocks in memory.
	skips       []byte
	data        []byte
	positionsAt int64
	documents   int
	blocks      int
	limit       uint32 // The shard's number of documents.

	// Of the block that is unpacked, if count is not 0.
	block, count                  int
	frequencies                   []byte
	frequencyWidth, positionWidth uint
	docs                          simd.Block
}

// Postings points p at a term, which may be the zero Term.
func (f *Field) Postings(p *Postings, term Term) {
	p.file, p.skips, p.documents, p.block, p.count = f.file, nil, int(term.Documents), 0, 0
	p.blocks, p.limit = (p.documents+BlockSize-1)/BlockSize, uint32(f.file.documents)
	start := f.postingsAt + term.offset
	if term.union != nil {
		p.file, p.data, start = nil, *term.union, 0
	}
	switch {
	case p.blocks == 1:
		p.data = p.read(start, term.length)
	case p.blocks > 1:
		skipsSize := int64(p.blocks * skipSize)
		p.skips = p.read(start, skipsSize)
		blocksSize := int64(p.skipField(p.blocks-1, skipDocsEndAt))
		p.data = p.read(start+skipsSize, blocksSize)
		prefetch.Bytes(p.data, blocksPrefetch)
		if p.positionsAt = blocksSize; p.file != nil {
			p.positionsAt += start + skipsSize
		}
	}
}

func (p *Postings) read(offset, length int64) []byte {
	if p.file == nil {
		return p.data[offset:]
	}
	return p.file.load(offset, length)
}

func (p *Postings) skipField(block, at int) uint32 {
	at += block * skipSize
	return binary.LittleEndian.Uint32(p.skips[at : at+4])
}

// findBlock returns the first block that may have a document at or after target, or p.blocks. It starts
// from the block last unpacked, which is mostly near.
func (p *Postings) findBlock(target uint32) int {
	if p.skips == nil {
		return 0
	}
	const stride = 16
	block := p.block
	for block > 0 && p.skipField(block-1, skipLastDocAt) >= target {
		block = max(block-stride, 0)
	}
	for block+stride < p.blocks && p.skipField(block+stride-1, skipLastDocAt) < target {
		block += stride
	}
	for block < p.blocks && p.skipField(block, skipLastDocAt) < target {
		block++
	}
	return block
}

// Blocks returns the blocks, from first up to end, that may have documents from one up to another.
func (p *Postings) Blocks(from, to uint32) (first, end int) {
	return p.findBlock(from), min(p.findBlock(to-1)+1, p.blocks)
}

// Bound returns a block's bound. A term with one block has only the loosest.
func (p *Postings) Bound(block int) Bound {
	bound := Bound{MaxFrequency: math.MaxUint32}
	if p.skips != nil {
		entry := p.skips[block*skipSize:][:skipSize]
		if frequency := binary.LittleEndian.Uint16(entry[skipFrequencyAt:]); frequency < math.MaxUint16 {
			bound.MaxFrequency = float32(frequency)
		}
		bound.MinLengthPerOccurrence = float32(binary.LittleEndian.Uint16(entry[skipLengthAt:])) / lengthScale
	}
	return bound
}

func (p *Postings) unpack(block int) {
	if p.block == block && p.count > 0 {
		return
	}
	p.block, p.count = block, min(p.documents-block*BlockSize, BlockSize)
	start, previous := 0, uint32(beforeFirst)
	if block > 0 {
		start, previous = int(p.skipField(block-1, skipDocsEndAt)), p.skipField(block-1, skipLastDocAt)
	}
	Require(start+blockHeaderSize <= len(p.data) && previous+1 <= p.limit, badPostings)
	data := p.data[start:]
	prefetch.Bytes(data[min(blocksPrefetch, len(data)):], 192)
	widths := uint(binary.LittleEndian.Uint16(data))
	docWidth := widths & widthMask
	p.frequencyWidth, p.positionWidth = widths>>widthBits&widthMask, widths>>(2*widthBits)&widthMask
	frequenciesAt := blockHeaderSize + bitpack.Size(p.count, docWidth)
	end := frequenciesAt + bitpack.Size(p.count, p.frequencyWidth)
	Require(end+bitpack.Slack <= len(data) && max(docWidth, p.frequencyWidth) <= maxSummedWidth, badPostings)
	simd.UnpackSums(&p.docs, p.count, data[blockHeaderSize:], docWidth, previous)
	Require(p.docs[p.count-1] < p.limit, badPostings)
	p.frequencies = data[frequenciesAt:]
}

// AppendBlock adds a block's documents from one up to another.
func (p *Postings) AppendBlock(hits *Hits, block int, from, to uint32, withFrequencies bool) {
	p.unpack(block)
	start, end := 0, p.count
	if p.docs[0] < from {
		start, _ = slices.BinarySearch(p.docs[:end], from)
	}
	if p.docs[end-1] >= to {
		end, _ = slices.BinarySearch(p.docs[:end], to)
	}
	hits.Docs = append(hits.Docs, p.docs[start:end]...)
	if withFrequencies {
		had := len(hits.Frequencies)
		hits.Frequencies = slices.Grow(hits.Frequencies, BlockSize)[:had+end-start]
		frequencies := (*simd.Block)(hits.Frequencies[had : had+BlockSize])
		simd.UnpackCounts(frequencies, end, p.frequencies, p.frequencyWidth)
		if start > 0 {
			copy(frequencies[:], frequencies[start:end])
		}
	}
}

// AppendDocs appends the documents from one up to another.
func (p *Postings) AppendDocs(dst []uint32, from, to uint32) []uint32 {
	hits := Hits{Docs: dst}
	for block, end := p.Blocks(from, to); block < end; block++ {
		p.AppendBlock(&hits, block, from, to, false)
	}
	return hits.Docs
}

// Probe sets hits to those of docs, which are ascending, that have the term. hits.Docs may be docs.
func (p *Postings) Probe(hits *Hits, docs []uint32, withFrequencies bool) {
	which, places := sized(hits.Which, len(docs)), sized(hits.Frequencies, len(docs))
	total := 0
	for next := 0; next < len(docs); {
		var found int
		next, found = p.locate(docs, next, which[total:], places[total:])
		if withFrequencies {
			simd.Gather(places[total:], places[total:total+found], p.frequencies, p.frequencyWidth, 1, 1)
		}
		total += found
	}
	hits.Docs, hits.Frequencies, hits.Which = sized(hits.Docs, total), places[:total], which[:total]
	for i, at := range hits.Which {
		hits.Docs[i] = docs[at]
	}
}

// locate unpacks the block for docs[from], and does as simd.Locate does.
func (p *Postings) locate(docs []uint32, from int, which, places []uint32) (next, found int) {
	if block := p.findBlock(docs[from]); block < p.blocks {
		p.unpack(block)
		if next, found = simd.Locate(&p.docs, p.count, docs, from, which, places); next > from {
			return next, found
		}
	}
	return len(docs), 0
}

// AppendOccurrences appends every occurrence of the term in docs, in order, as its document in the high half
// and its position plus shift in the low half. It overwrites scratch.
func (p *Postings) AppendOccurrences(dst []uint64, docs []uint32, shift uint32, scratch *Hits) []uint64 {
	scratch.Which, scratch.Frequencies = sized(scratch.Which, len(docs)), sized(scratch.Frequencies, len(docs))
	if scratch.ends == nil {
		scratch.ends = new(simd.Block)
	}
	// Positions are far from their documents. Many are asked for before any is read, so that the waits overlap.
	const manySpans = 32
	ends, spans := scratch.ends, scratch.spans[:0]
	for next := 0; next < len(docs); {
		var found int
		if next, found = p.locate(docs, next, scratch.Which, scratch.Frequencies); found == 0 {
			continue
		}
		places := scratch.Frequencies[:found]
		simd.UnpackSums(ends, int(places[found-1])+1, p.frequencies, p.frequencyWidth, 0)
		positions := p.positions(int(ends[places[found-1]]))
		prefetch.Bytes(positions[min(int(ends[places[0]]-1)*int(p.positionWidth)/8, len(positions)):], found*8)
		if len(spans) >= manySpans {
			dst, spans = appendSpans(dst, spans, shift), spans[:0]
		}
		for _, place := range places {
			from := ends[(place-1)%BlockSize] * uint32(bit(place > 0))
			spans = append(spans, span{positions, p.docs[place], from, ends[place], uint32(p.positionWidth)})
		}
	}
	scratch.spans = spans
	return appendSpans(dst, spans, shift)
}

func appendSpans(dst []uint64, spans []span, shift uint32) []uint64 {
	for i := range spans {
		s := &spans[i]
		occurrence := uint64(s.doc)<<32 | uint64(shift)
		for at := s.from; at < s.to; at++ {
			occurrence += bitpack.At(s.packed, uint(s.width), int(at))
			dst = append(dst, occurrence)
		}
		Require(uint32(occurrence>>32) == s.doc, badPostings)
	}
	return dst
}

// positions returns the packed positions of the current block, of which count will be read.
func (p *Postings) positions(count int) []byte {
	packed := p.frequencies[bitpack.Size(p.count, p.frequencyWidth):]
	if p.skips != nil {
		var start int64
		if p.block > 0 {
			start = int64(p.skipField(p.block-1, skipPositionsEndAt))
		}
		packed = p.read(p.positionsAt+start, int64(p.skipField(p.block, skipPositionsEndAt))-start)
	}
	Require(p.positionWidth > 0 || p.frequencyWidth == 0, "a term occurs twice at one position")
	Require(bitpack.Size(count, p.positionWidth)+bitpack.Slack <= len(packed), badPostings)
	return packed
}

// sized returns a buffer with a length, and keeps its content if it has the room.
func sized(buffer []uint32, length int) []uint32 { return slices.Grow(buffer[:0], length)[:length] }
