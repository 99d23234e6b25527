package shard

import (
	"encoding/binary"
	"math"
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow-project/winnow/index/internal/pieces"
	"github.com/winnow-project/winnow/internal/prefetch"
	"github.com/winnow-project/winnow/schema/fb"
	"github.com/winnow-project/winnow/schema/pb"
)

// Stored text is in blocks. Each is coded, as documents_coded.go describes, or is a zstd frame of one fb.Documents.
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

	// For a coded block. codes is nil for another.
	table  pieces.Table
	codes  []byte
	starts []int

	// For a frame, which has been read up to document next.
	plain plainBlock
	next  uint32
}

// Prefetch starts to bring what Fetch reads into the processor's cache, so that the waits for several documents overlap.
func (r *Reader) Prefetch(doc uint32) {
	r.PrefetchID(doc)
	for _, field := range r.fields {
		if kind := field.Config.Type; field.Config.Stored && kind != pb.IndexField_TEXT && kind != pb.IndexField_VECTOR {
			field.filed().Values.prefetch(int(doc))
		}
	}
	if len(r.storedText) > 0 {
		block, first, end := r.storedBlock(doc)
		const reach = 384
		likely := len(block) * int(doc-first) / int(max(end-first, doc-first+1))
		prefetch.Bytes(block, 64)
		prefetch.Bytes(block[max(likely-reach/2, 0):], 2*reach)
	}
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
	if f.codes != nil {
		f.fetchCoded(r, doc)
		return
	}
	if doc < f.next {
		f.next, f.plain.count, f.plain.value, f.plain.textAt = f.first, 0, 0, 0
	}
	for ; f.next <= doc; f.next++ {
		for _, field := range r.storedText {
			values := &f.document.Fields[field]
			values.Texts = f.plain.appendField(values.Texts[:0])
		}
	}
}

func (f *Fetcher) loadBlock(r *Reader, doc uint32) {
	f.reader, f.codes = nil, nil
	block, first, end := r.storedBlock(doc)
	Require(doc < end && len(block) > 0, badText)
	if block[0] == codedBlock {
		f.loadCoded(r, block, int(end-first))
	} else {
		f.loadFrame(r, block, int(end-first))
	}
	f.reader, f.first, f.end, f.next = r, first, end, End
}

func (f *Fetcher) loadFrame(r *Reader, frame []byte, documents int) {
	decoder, err := blockDecoder()
	if err == nil {
		f.buffer, err = decoder.DecodeAll(frame, f.buffer[:0])
	}
	if err != nil {
		r.file.fail(err)
	}
	Require(f.plain.parse(f.buffer) == documents*len(r.storedText), badText)
}

// plainBlock reads an fb.Documents, one field of one document after another.
type plainBlock struct {
	documents *fb.Documents
	text      []byte
	values    int
	// Where the next field has its count, its first length and its first byte.
	count, value, textAt int
}

// parse returns the number of counts. FlatBuffers panics where an offset leads outside the buffer, and has no
// other check, so this reads the end of each vector.
func (b *plainBlock) parse(data []byte) (counts int) {
	defer func() { Require(recover() == nil && max(counts, b.values) <= len(data)/4, badText) }()
	b.documents = fb.GetRootAsDocuments(data, 0)
	b.text, b.values, counts = b.documents.TextBytes(), b.documents.LengthsLength(), b.documents.CountsLength()
	_, _ = b.documents.Counts(max(counts-1, 0)), b.documents.Lengths(max(b.values-1, 0))
	return counts
}

func (b *plainBlock) appendField(texts [][]byte) [][]byte {
	for range b.documents.Counts(b.count) {
		Require(b.value < b.values, badText)
		end := b.textAt + int(b.documents.Lengths(b.value))
		Require(end <= len(b.text), badText)
		texts = append(texts, b.text[b.textAt:end])
		b.value, b.textAt = b.value+1, end
	}
	b.count++
	return texts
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
