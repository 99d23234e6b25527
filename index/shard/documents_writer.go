package shard

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/schema/fb"
	"github.com/winnow-project/winnow/schema/pb"
)

// A larger frame compresses better. But a hit pays for decompressing the whole of it, and a changed text for
// compressing it again. Between these sizes a block ends at the document whose id has the least hash, so that
// it ends there again when the texts before it have changed, and a rebuild can copy it.
const (
	minStoredBlockBytes = 8 << 10
	maxStoredBlockBytes = 24 << 10
)

// documentsWriter streams stored text to the start of the file.
type documentsWriter struct {
	fields  []int
	reuse   *reuse
	builder *flatbuffers.Builder
	blocks  *compressor

	// Of the documents that are in no block yet.
	counts, lengths, text []byte
	pending               []pendingDocument

	firsts []uint64
}

type pendingDocument struct {
	idHash                uint64
	counts, lengths, text int // The bytes that it takes of each.
}

func newDocumentsWriter(config *pb.IndexConfig, reuse *reuse) (*documentsWriter, error) {
	fields := storedTextFields(config)
	blocks, err := newCompressor(len(fields), reuse)
	return &documentsWriter{fields: fields, reuse: reuse, builder: flatbuffers.NewBuilder(0), blocks: blocks}, err
}

func (w *documentsWriter) reset() {
	w.counts, w.lengths, w.text, w.pending = w.counts[:0], w.lengths[:0], w.text[:0], w.pending[:0]
	w.firsts = append(w.firsts[:0], 0)
	w.blocks.reset()
}

func (w *documentsWriter) add(out *fileWriter, document *Document) {
	if len(w.fields) == 0 {
		return
	}
	counts, lengths, text := len(w.counts), len(w.lengths), len(w.text)
	for _, field := range w.fields {
		texts := document.Fields[field].Texts
		w.counts = binary.LittleEndian.AppendUint32(w.counts, uint32(len(texts)))
		for _, text := range texts {
			w.lengths = binary.LittleEndian.AppendUint32(w.lengths, uint32(len(text)))
			w.text = append(w.text, text...)
		}
	}
	w.pending = append(w.pending, pendingDocument{xxh3.Hash(document.ID), len(w.counts) - counts, len(w.lengths) - lengths, len(w.text) - text})
	for len(w.counts)+len(w.lengths)+len(w.text) >= maxStoredBlockBytes {
		w.flush(out, w.blockEnd())
	}
}

// blockEnd returns how many pending documents the next block takes.
func (w *documentsWriter) blockEnd() (end int) {
	size := 0
	for i, document := range w.pending {
		size += document.counts + document.lengths + document.text
		if size >= minStoredBlockBytes && (end == 0 || document.idHash < w.pending[end-1].idHash) {
			end = i + 1
		}
	}
	return end
}

func (w *documentsWriter) flush(out *fileWriter, documents int) {
	var counts, lengths, text int
	for _, document := range w.pending[:documents] {
		counts, lengths, text = counts+document.counts, lengths+document.lengths, text+document.text
	}
	first := w.firsts[len(w.firsts)-1]
	w.blocks.add(out, w.reuse.storedBlock(int(first), documents), func() []byte {
		return w.encode(w.counts[:counts], w.lengths[:lengths], w.text[:text])
	})
	w.firsts = append(w.firsts, first+uint64(documents))
	w.counts, w.lengths, w.text = dropFront(w.counts, counts), dropFront(w.lengths, lengths), dropFront(w.text, text)
	w.pending = dropFront(w.pending, documents)
}

func dropFront[T any](s []T, n int) []T { return s[:copy(s, s[n:])] }

func (w *documentsWriter) encode(counts, lengths, text []byte) []byte {
	b := w.builder
	b.Reset()
	textAt, lengthsAt, countsAt := b.CreateByteVector(text), w.uint32Vector(lengths), w.uint32Vector(counts)
	fb.DocumentsStart(b)
	fb.DocumentsAddCounts(b, countsAt)
	fb.DocumentsAddLengths(b, lengthsAt)
	fb.DocumentsAddText(b, textAt)
	b.Finish(fb.DocumentsEnd(b))
	return b.FinishedBytes()
}

// uint32Vector copies already encoded elements at once, and then corrects the vector's length from bytes to elements.
func (w *documentsWriter) uint32Vector(elements []byte) flatbuffers.UOffsetT {
	vector := w.builder.CreateByteVector(elements)
	flatbuffers.WriteUint32(w.builder.Bytes[w.builder.Head():], uint32(len(elements)/flatbuffers.SizeUint32))
	return vector
}

func (w *documentsWriter) write(out *fileWriter, contents *pb.ShardContents) {
	if len(w.pending) > 0 {
		w.flush(out, len(w.pending))
	}
	w.blocks.flush(out)
	contents.Blocks = out.since(0)
	if len(w.blocks.table) > 0 {
		contents.Pieces = out.section(w.blocks.table)
	}
	contents.BlockDocuments, contents.BlockOffsets = out.packed(w.firsts), out.packed(w.blocks.offsets)
}
