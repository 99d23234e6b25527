package ids

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A partition's masks pass from a collector to its dictionary as a series of lists. Integers are little-endian.
//
//	header  number of ids (4 bytes), which word of sets (4)
//	each id the id, and then its mask (8 bytes)
const (
	wordOffset      = 4
	listHeaderBytes = wordOffset + 4
	wordBytes       = MaskBits / 8

	maxWords = MaxMembers/MaskBits + 1
)

type maskWriter struct {
	data  []byte
	start int // of the header
	count uint32
}

func newMaskWriter(data []byte, word, expected int) maskWriter {
	const typicalIDBytes = 8
	w := maskWriter{data: slices.Grow(data, expected*(typicalIDBytes+wordBytes)), start: len(data)}
	for _, field := range []int{0, word} {
		w.data = binary.LittleEndian.AppendUint32(w.data, uint32(field))
	}
	return w
}

func (w *maskWriter) add(id ID, mask uint64) {
	w.data = binary.LittleEndian.AppendUint64(appendID(w.data, id), mask)
	w.count++
}

func (w *maskWriter) finish() []byte {
	binary.LittleEndian.PutUint32(w.data[w.start:], w.count)
	return w.data
}

// ReadMasks adds the ids in one partition of a collector's masks to the dictionary, and calls
// visit for each set that has a member. A set may come in several parts.
func (d *Dictionary) ReadMasks(data []byte, visit func(set int, members *roaring.Bitmap)) error {
	var masks Masks
	for in := (&decoder{data: data}); len(in.data) > 0; {
		header := in.bytes(listHeaderBytes)
		if in.err != nil {
			return in.err
		}
		count, word := int(binary.LittleEndian.Uint32(header)), int(binary.LittleEndian.Uint32(header[wordOffset:]))
		if word >= maxWords {
			return ErrCorrupt
		}
		if d.readList(in, count, &masks); in.err != nil {
			return in.err
		}
		masks.Drain(func(bit int, members *roaring.Bitmap) { visit(word*MaskBits+bit, members) })
	}
	return nil
}

func (d *Dictionary) readList(in *decoder, count int, into *Masks) {
	var block [BlockRows]ID
	var masks [BlockRows][]byte
	var numbers [BlockRows]uint32
	d.reserve(min(count, len(in.data)))
	for ; count > 0; count -= BlockRows {
		size := min(count, BlockRows)
		for i := range size {
			block[i], masks[i] = in.id(), in.bytes(wordBytes)
		}
		if in.err != nil {
			return
		}
		d.AddAll(block[:size], numbers[:])
		for i, number := range numbers[:size] {
			into.Add(number, binary.LittleEndian.Uint64(masks[i]))
		}
	}
}
