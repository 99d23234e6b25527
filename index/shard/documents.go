package shard

import (
	"encoding/binary"
	"math"
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow-project/winnow/schema/fb"
	"github.com/winnow-project/winnow/schema/pb"
)

// Stored text is in blocks, each a zstd frame of one fb.Documents.
const (
	maxBlockBytes = 1 << 30
	badText       = "a block of stored text is malformed"
)

var blockDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBlockBytes))
})

func storedTextFields(config *pb.IndexConfig) (fields []int) {
	for i, field := range config.Fields {
		if field.Type == pb.IndexField_TEXT && field.Stored {
			fields = append(fields, i)
		}
	}
	return fields
}

// Fetcher reads whole documents. It keeps the last block, so reading in order is quick.
// The zero value is ready, and serves one goroutine and any number of shards.
type Fetcher struct {
	document Document

	reader     *Reader
	first, end uint32 // The documents of the block.
	buffer     []byte
	block      *fb.Documents
	text       []byte
	values     int
	// Where document next has its first length and its first byte.
	next          uint32
	value, textAt int
}

// Fetch returns a document's id and stored fields, valid until the next call.
func (f *Fetcher) Fetch(r *Reader, doc uint32) *Document {
	d := &f.document
	d.ID = r.ID(doc)
	if len(d.Fields) != len(r.fields) {
		d.Fields = make([]Values, len(r.fields))
	}
	for i, field := range r.fields {
		d.Fields[i].Reset()
		if field.Config.Stored && field.Config.Type != pb.IndexField_TEXT {
			field.AppendValues(&d.Fields[i], doc)
		}
	}
	if len(r.storedText) > 0 {
		f.fetchText(r, doc)
	}
	return d
}

func (f *Fetcher) fetchText(r *Reader, doc uint32) {
	if f.reader != r || doc < f.first || doc >= f.end {
		f.loadBlock(r, doc)
	}
	if doc < f.next {
		f.next, f.value, f.textAt = f.first, 0, 0
	}
	for ; f.next <= doc; f.next++ {
		for i, field := range r.storedText {
			for range f.block.Counts(int(f.next-f.first)*len(r.storedText) + i) {
				Require(f.value < f.values, badText)
				end := f.textAt + int(f.block.Lengths(f.value))
				Require(end <= len(f.text), badText)
				if values := &f.document.Fields[field]; f.next == doc {
					values.Texts = append(values.Texts, f.text[f.textAt:end])
				}
				f.value, f.textAt = f.value+1, end
			}
		}
	}
}

func (f *Fetcher) loadBlock(r *Reader, doc uint32) {
	f.reader = nil
	compressed, first, end := r.storedBlock(doc)
	decoder, err := blockDecoder()
	if err == nil {
		f.buffer, err = decoder.DecodeAll(compressed, f.buffer[:0])
	}
	if err != nil {
		r.file.fail(err)
	}
	Require(doc < end && f.parseBlock() == int(end-first)*len(r.storedText), badText)
	f.reader, f.first, f.end, f.next = r, first, end, End
}

// parseBlock returns the number of counts. FlatBuffers panics where an offset leads outside the buffer, and has no
// other check, so this reads the end of each vector.
func (f *Fetcher) parseBlock() (counts int) {
	defer func() { Require(recover() == nil && max(counts, f.values) <= len(f.buffer)/4, badText) }()
	f.block = fb.GetRootAsDocuments(f.buffer, 0)
	f.text, f.values, counts = f.block.TextBytes(), f.block.LengthsLength(), f.block.CountsLength()
	_, _ = f.block.Counts(max(counts-1, 0)), f.block.Lengths(max(f.values-1, 0))
	return counts
}

// storedBlock returns the block that has a document's text, and the documents that it is for.
func (r *Reader) storedBlock(doc uint32) (compressed []byte, first, end uint32) {
	firsts, offsets := r.blockDocuments(), r.blockOffsets()
	block := sort.Search(firsts.Len(), func(i int) bool { return firsts.At(i) > uint64(doc) }) - 1
	start, length := int64(offsets.At(block)), int64(offsets.At(block+1)-offsets.At(block))
	return r.file.load(r.contents.Blocks.GetOffset()+start, length)[:length], uint32(firsts.At(block)), uint32(firsts.At(block + 1))
}

// AppendValues appends a document's values from the field's column.
func (f *Field) AppendValues(values *Values, doc uint32) {
	column := f.filed()
	for i, end := column.Span(doc); i < end; i++ {
		switch f.Config.Type {
		case pb.IndexField_KEYWORD:
			values.Texts = append(values.Texts, f.Terms().Text(uint32(column.Values.At(i))))
		case pb.IndexField_VECTOR:
			floats := f.Vector(i)
			for at := 0; at < len(floats); at += floatSize {
				values.Vector = append(values.Vector, math.Float32frombits(binary.LittleEndian.Uint32(floats[at:])))
			}
		default:
			values.Numbers = append(values.Numbers, f.number(column, i))
		}
	}
}
