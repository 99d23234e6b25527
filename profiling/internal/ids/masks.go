package ids

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A partition's masks pass from a collector to its dictionary as a series of lists. Integers are little-endian.
//
//	header  number of ids (4 bytes), first word (4), number of words (4)
//	each id the id, and then 8 bytes for each word
const (
	firstWordOffset = 4
	wordsOffset     = firstWordOffset + 4
	listHeaderBytes = wordsOffset + 4
	wordBytes       = MaskBits / 8

	maxWords = MaxMembers/MaskBits + 1
)

type maskWriter struct {
	data  []byte
	start int // of the header
	count uint32
}

func newMaskWriter(data []byte, firstWord, words, expected int) maskWriter {
	const typicalIDBytes = 8
	w := maskWriter{data: slices.Grow(data, expected*(typicalIDBytes+words*wordBytes)), start: len(data)}
	for _, field := range []int{0, firstWord, words} {
		w.data = binary.LittleEndian.AppendUint32(w.data, uint32(field))
	}
	return w
}

func (w *maskWriter) add(id ID, masks []uint64) {
	data := appendID(w.data, id)
	for _, mask := range masks {
		data = binary.LittleEndian.AppendUint64(data, mask)
	}
	w.data = data
	w.count++
}

func (w *maskWriter) finish() []byte {
	binary.LittleEndian.PutUint32(w.data[w.start:], w.count)
	return w.data
}

// ReadMasks adds the ids in one partition of a collector's masks to the dictionary, and calls
// visit for each set that has a member. A set may come in several parts.
func (d *Dictionary) ReadMasks(data []byte, visit func(set int, members *roaring.Bitmap)) error {
	var words []Masks
	for in := (&decoder{data: data}); len(in.data) > 0; {
		header := in.bytes(listHeaderBytes)
		if in.err != nil {
			return in.err
		}
		field := func(offset int) int { return int(binary.LittleEndian.Uint32(header[offset:])) }
		first, width := field(firstWordOffset), field(wordsOffset)
		if first+width > maxWords {
			return ErrCorrupt
		}
		words = append(words, make([]Masks, max(width-len(words), 0))...)
		if d.readList(in, field(0), words[:width]); in.err != nil {
			return in.err
		}
		for w := range width {
			words[w].Drain(func(bit int, members *roaring.Bitmap) { visit((first+w)*MaskBits+bit, members) })
		}
	}
	return nil
}

func (d *Dictionary) readList(in *decoder, count int, words []Masks) {
	var block [BlockRows]ID
	var masks [BlockRows][]byte
	var numbers [BlockRows]uint32
	d.reserve(min(count, len(in.data)))
	for ; count > 0; count -= BlockRows {
		size := min(count, BlockRows)
		for i := range size {
			block[i], masks[i] = in.id(), in.bytes(uint64(len(words)*wordBytes))
		}
		if in.err != nil {
			return
		}
		d.AddAll(block[:size], numbers[:])
		for w := range words {
			for i, number := range numbers[:size] {
				words[w].Add(number, binary.LittleEndian.Uint64(masks[i][w*wordBytes:]))
			}
		}
	}
}
