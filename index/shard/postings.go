package shard

import (
	"encoding/binary"
	"math"

	"github.com/winnow-project/winnow/index/internal/bitpack"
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
	BlockSize = 128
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
)

// Bound limits the documents of a block. With any average length, BM25 rises with the frequency and
// falls with the length per occurrence, so no document of the block beats one with both of these.
type Bound struct {
	MaxFrequency           float64
	MinLengthPerOccurrence float64
}

// Postings steps through the documents that have a term. It can be reused for another term.
type Postings struct {
	file        *file
	skips       []byte
	blocks      []byte
	positionsAt int64
	documents   int

	block                         int
	count                         int // Of the documents in the block.
	index                         int // Of the current one.
	frequencies                   []byte
	frequencyWidth, positionWidth uint

	positions       []byte // Nil until the block's are first needed.
	summed, skipped int    // The documents before index summed have skipped positions.

	docs [BlockSize]uint32
}

// Postings points p at the first document that has term.
func (f *Field) Postings(p *Postings, term Term) {
	p.file, p.documents = f.file, int(term.Documents)
	start := f.sections.Postings.Offset + term.offset
	if p.documents <= BlockSize {
		p.skips, p.blocks = nil, f.file.load(start, term.length)
	} else {
		skipsSize := int64(p.Blocks() * skipSize)
		p.skips = f.file.load(start, skipsSize)
		blocksSize := int64(p.skipField(p.Blocks()-1, skipDocsEndAt))
		p.blocks = f.file.load(start+skipsSize, blocksSize)
		p.positionsAt = start + skipsSize + blocksSize
	}
	p.LoadBlock(0)
}

// Blocks returns the number of blocks.
func (p *Postings) Blocks() int { return (p.documents + BlockSize - 1) / BlockSize }

func (p *Postings) skipField(block, at int) uint32 {
	return binary.LittleEndian.Uint32(p.skips[block*skipSize+at:])
}

// LoadBlock moves to the first document of a block, or to End if that is past the last.
func (p *Postings) LoadBlock(block int) {
	p.block, p.index, p.summed, p.skipped, p.positions = block, 0, 0, 0, nil
	if p.count = min(p.documents-block*BlockSize, BlockSize); p.count <= 0 {
		p.block, p.count, p.docs[0] = p.Blocks(), 1, End
		return
	}
	data, previous := p.blocks, uint32(beforeFirst)
	if block > 0 {
		data, previous = data[p.skipField(block-1, skipDocsEndAt):], p.skipField(block-1, skipLastDocAt)
	}
	widths := uint(binary.LittleEndian.Uint16(data))
	docWidth := widths & widthMask
	p.frequencyWidth, p.positionWidth = widths>>widthBits&widthMask, widths>>(2*widthBits)&widthMask
	bitpack.UnpackGaps(p.docs[:p.count], data[blockHeaderSize:], docWidth, previous)
	p.frequencies = data[blockHeaderSize+bitpack.Size(p.count, docWidth):]
}

// Doc returns the current document.
func (p *Postings) Doc() uint32 { return p.docs[p.index] }

// Next moves to the next document and returns it.
func (p *Postings) Next() uint32 {
	if p.index++; p.index == p.count {
		p.LoadBlock(p.block + 1)
	}
	return p.docs[p.index]
}

// Advance moves to the first document at or after target, never back, and returns it.
func (p *Postings) Advance(target uint32) uint32 {
	if target > p.docs[p.count-1] {
		p.LoadBlock(p.FindBlock(p.block+1, target))
	}
	i := p.index
	for p.docs[i] < target {
		i++
	}
	p.index = i
	return p.docs[i]
}

// FindBlock returns the first block, from the given one on, that ends at or after target. It unpacks nothing.
func (p *Postings) FindBlock(from int, target uint32) int {
	blocks := p.Blocks()
	for from < blocks && p.LastDoc(from) < target {
		from++
	}
	return from
}

// LastDoc returns a block's last document.
func (p *Postings) LastDoc(block int) uint32 {
	if p.skips == nil {
		return p.docs[p.count-1]
	}
	return p.skipField(block, skipLastDocAt)
}

// Bound returns a block's bound. A term with one block has only the loosest.
func (p *Postings) Bound(block int) Bound {
	bound := Bound{MaxFrequency: math.MaxUint32}
	if p.skips != nil {
		entry := p.skips[block*skipSize:]
		if frequency := binary.LittleEndian.Uint16(entry[skipFrequencyAt:]); frequency < math.MaxUint16 {
			bound.MaxFrequency = float64(frequency)
		}
		bound.MinLengthPerOccurrence = float64(binary.LittleEndian.Uint16(entry[skipLengthAt:])) / lengthScale
	}
	return bound
}

// Frequency returns how often the current document has the term.
func (p *Postings) Frequency() uint32 { return p.frequencyAt(p.index) }

func (p *Postings) frequencyAt(i int) uint32 {
	return uint32(bitpack.At(p.frequencies, p.frequencyWidth, i)) + 1
}

// AppendPositions appends the term's positions in the current document, ascending.
func (p *Postings) AppendPositions(dst []uint32) []uint32 {
	if p.positions == nil {
		p.positions = p.loadPositions()
	}
	if p.frequencyWidth == 0 {
		p.summed, p.skipped = p.index, p.index
	}
	for ; p.summed < p.index; p.summed++ {
		p.skipped += int(p.frequencyAt(p.summed))
	}
	var position uint32
	for i := range int(p.Frequency()) {
		position += uint32(bitpack.At(p.positions, p.positionWidth, p.skipped+i))
		dst = append(dst, position)
	}
	return dst
}

func (p *Postings) loadPositions() []byte {
	if p.skips == nil {
		return p.frequencies[bitpack.Size(p.count, p.frequencyWidth):]
	}
	var start int64
	if p.block > 0 {
		start = int64(p.skipField(p.block-1, skipPositionsEndAt))
	}
	return p.file.load(p.positionsAt+start, int64(p.skipField(p.block, skipPositionsEndAt))-start)
}
