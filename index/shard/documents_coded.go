package shard

import (
	"encoding/binary"
	"slices"

	"github.com/winnow-project/winnow/index/internal/pieces"
)

// A coded block of stored text is
//
//	codedBlock | the size of each document, as a varint | the documents
//
// A document has, for each stored text field, the codes of each value and then a mark. pb.ShardContents locates their table.
const codedBlock = 0 // No zstd frame starts with it.

// The marks.
const (
	lastValue = iota
	moreValues
	noValues
)

// blockCoder turns plain blocks into coded ones.
type blockCoder struct {
	pieces.Encoder
	fields int
	values [][]byte
	codes  []byte
}

// sample returns how many bytes the block's marks and sizes would take.
func (c *blockCoder) sample(plain []byte) (overhead int) {
	var block plainBlock
	counts := block.parse(plain)
	for range counts {
		c.values = block.appendField(c.values[:0])
		for _, value := range c.values {
			c.Sample(value)
		}
	}
	return max(counts, block.values) + counts/c.fields
}

func (c *blockCoder) appendCoded(dst, plain []byte) []byte {
	var block plainBlock
	dst, codes := append(dst, codedBlock), c.codes[:0]
	for range block.parse(plain) / c.fields {
		start := len(codes)
		for range c.fields {
			if c.values = block.appendField(c.values[:0]); len(c.values) == 0 {
				codes = append(codes, noValues)
				continue
			}
			for _, value := range c.values {
				codes = append(c.Encode(codes, value), moreValues)
			}
			codes[len(codes)-1] = lastValue
		}
		dst = binary.AppendUvarint(dst, uint64(len(codes)-start))
	}
	c.codes = codes
	return append(dst, codes...)
}

func (r *Reader) pieces() pieces.Table {
	return r.file.section(r.contents.Pieces)[:r.contents.Pieces.GetLength()]
}

// loadCoded finds where each document starts.
func (f *Fetcher) loadCoded(r *Reader, block []byte, documents int) {
	Require(documents < len(block), badText)
	f.table = r.pieces()
	f.starts = slices.Grow(f.starts[:0], documents+1)[:documents+1]
	at, end := 1, 0
	for i := range documents {
		size, length := binary.Uvarint(block[at:])
		Require(length > 0 && size <= uint64(len(block)), badText)
		f.starts[i], at, end = end, at+length, end+int(size)
	}
	Require(at+end == len(block), badText)
	f.starts[documents], f.codes = end, block[at:]
}

func (f *Fetcher) fetchCoded(r *Reader, doc uint32) {
	codes, text := f.codes[f.starts[doc-f.first]:f.starts[doc-f.first+1]], f.buffer[:0]
	for _, field := range r.storedText {
		values := &f.document.Fields[field]
		for mark := byte(moreValues); mark == moreValues; {
			start := len(text)
			text, codes = f.table.Decode(text, codes)
			Require(len(codes) > 0, badText)
			if mark, codes = codes[0], codes[1:]; mark != noValues {
				values.Texts = append(values.Texts, text[start:])
			}
		}
	}
	f.buffer = text
}
