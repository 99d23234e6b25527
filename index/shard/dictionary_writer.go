package shard

import (
	"encoding/binary"

	"github.com/winnow-project/winnow/schema/pb"
)

// dictionaryWriter takes terms in order.
type dictionaryWriter struct {
	blocks, keys, offsets []byte
	previous              []byte
	terms                 int
	postingsEnd           int
}

func (w *dictionaryWriter) reset() {
	*w = dictionaryWriter{blocks: w.blocks[:0], keys: w.keys[:0], offsets: w.offsets[:0], previous: w.previous[:0]}
}

func (w *dictionaryWriter) add(term []byte, documents, postingsLength int) {
	shared := 0
	if w.terms%termsPerBlock == 0 {
		w.keys = binary.LittleEndian.AppendUint64(w.keys, sortKey(term))
		w.offsets = binary.LittleEndian.AppendUint32(w.offsets, uint32(len(w.blocks)))
		w.blocks = binary.AppendUvarint(w.blocks, uint64(w.postingsEnd))
	} else {
		shared = sharedLength(w.previous, term)
	}
	entry := binary.AppendUvarint(w.blocks, uint64(shared))
	entry = append(binary.AppendUvarint(entry, uint64(len(term)-shared)), term[shared:]...)
	w.blocks = binary.AppendUvarint(binary.AppendUvarint(entry, uint64(documents)), uint64(postingsLength))
	w.previous = append(w.previous[:0], term...)
	w.terms++
	w.postingsEnd += postingsLength
}

func (w *dictionaryWriter) write(out *fileWriter) *pb.DictionarySection {
	index := binary.LittleEndian.AppendUint32(append(w.keys, w.offsets...), uint32(len(w.blocks)))
	return &pb.DictionarySection{Terms: int64(w.terms), Blocks: out.section(w.blocks), Index: out.section(index)}
}
