package shard

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/winnow-project/winnow/schema/fb"
	"github.com/winnow-project/winnow/schema/pb"
)

// A larger block compresses better, and a hit pays for decompressing the whole of it.
const storedBlockBytes = 32 << 10

// documentsWriter streams stored text to the start of the file.
type documentsWriter struct {
	fields  []int
	builder *flatbuffers.Builder
	blocks  *compressor

	counts, lengths, text []byte
	documents             uint64
	firsts                []uint64
}

func newDocumentsWriter(config *pb.IndexConfig) (*documentsWriter, error) {
	blocks, err := newCompressor()
	return &documentsWriter{fields: storedTextFields(config), builder: flatbuffers.NewBuilder(0), blocks: blocks}, err
}

func (w *documentsWriter) reset() {
	w.counts, w.lengths, w.text, w.documents = w.counts[:0], w.lengths[:0], w.text[:0], 0
	w.firsts = append(w.firsts[:0], 0)
	w.blocks.reset()
}

func (w *documentsWriter) add(out *fileWriter, document *Document) {
	for _, field := range w.fields {
		texts := document.Fields[field].Texts
		w.counts = binary.LittleEndian.AppendUint32(w.counts, uint32(len(texts)))
		for _, text := range texts {
			w.lengths = binary.LittleEndian.AppendUint32(w.lengths, uint32(len(text)))
			w.text = append(w.text, text...)
		}
	}
	if w.documents++; len(w.counts)+len(w.lengths)+len(w.text) >= storedBlockBytes {
		w.flush(out)
	}
}

func (w *documentsWriter) flush(out *fileWriter) {
	if len(w.counts) == 0 {
		return
	}
	b := w.builder
	b.Reset()
	text, lengths, counts := b.CreateByteVector(w.text), w.uint32Vector(w.lengths), w.uint32Vector(w.counts)
	fb.DocumentsStart(b)
	fb.DocumentsAddCounts(b, counts)
	fb.DocumentsAddLengths(b, lengths)
	fb.DocumentsAddText(b, text)
	b.Finish(fb.DocumentsEnd(b))
	w.blocks.add(out, b.FinishedBytes())
	w.firsts = append(w.firsts, w.documents)
	w.counts, w.lengths, w.text = w.counts[:0], w.lengths[:0], w.text[:0]
}

// uint32Vector copies already encoded elements at once, and then corrects the vector's length from bytes to elements.
func (w *documentsWriter) uint32Vector(elements []byte) flatbuffers.UOffsetT {
	vector := w.builder.CreateByteVector(elements)
	flatbuffers.WriteUint32(w.builder.Bytes[w.builder.Head():], uint32(len(elements)/flatbuffers.SizeUint32))
	return vector
}

func (w *documentsWriter) write(out *fileWriter, contents *pb.ShardContents) {
	w.flush(out)
	w.blocks.flush(out)
	contents.Blocks = out.since(0)
	contents.BlockDocuments, contents.BlockOffsets = out.packed(w.firsts), out.packed(w.blocks.offsets)
}
