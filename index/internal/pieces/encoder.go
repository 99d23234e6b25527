package pieces

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A piece has its first byte lowest.
type piece uint64

func (p piece) size() int { return (bits.Len64(uint64(p)|1) + 7) >> 3 }

const slotBits = 17

// hash is one to one, so the bits that are not in a piece's slot number tell it from all others of that slot.
func (p piece) hash() (slot, rest uint64) {
	hash := uint64(p) * 0x9E3779B97F4A7C15
	return hash >> (64 - slotBits), hash << slotBits
}

// longCode marks a code of two bytes.
const longCode = 1 << 16

// codeAt returns the code of a place in the table, with its first byte lowest. None is zero.
func codeAt(place int) uint64 {
	if later := uint64(place - oneByteCodes); place >= oneByteCodes {
		return longCode | later&0xFF<<8 | (firstTwoByte + later>>8)
	}
	return uint64(firstOneByte + place)
}

// load returns eight bytes of a text, with zeros for those that it lacks.
func load(text []byte, at int) (w uint64) {
	if at+maxSize <= len(text) {
		return binary.LittleEndian.Uint64(text[at : at+maxSize])
	}
	for i, b := range text[at:] {
		w |= uint64(b) << (8 * i & 63)
	}
	return w
}

// cut returns the piece that some bytes start with. The bytes from '0' up to 0xE0 go on a piece.
func cut(w uint64) (p piece, size int) {
	const lowBits, laterHighBits = 0x7F7F7F7F7F7F7F7F, 0x8080808080808000
	if byte(w) >= 0xE0 && w&0xFF0000 != 0 {
		return piece(w & 0xFFFFFF), 3
	}
	stops := (^(w&lowBits + 0x5050505050505050 | w) | w&(w<<1)&(w<<2)) & laterHighBits
	return piece(w & (stops>>7&-(stops>>7) - 1)), bits.TrailingZeros64(stops) >> 3
}

// An Encoder learns a table from a sample, and then encodes with it. Reset makes it ready.
type Encoder struct {
	counts map[piece]int32
	// A slot has the rest of the hash of one piece of the table, with its code in the low slotBits. Or it is zero.
	slots [1 << slotBits]uint64
	batch [512]piece
}

// Reset starts a new sample.
func (e *Encoder) Reset() { e.counts = make(map[piece]int32, 2*maxPieces) }

// Sample adds a text to the sample.
func (e *Encoder) Sample(text []byte) {
	for read := 0; read < len(text); {
		p, size := cut(load(text, read))
		e.counts[p]++
		read += size
	}
}

// Learn returns the table, and about how many bytes it would make of as much other text as the sample has.
func (e *Encoder) Learn() (table Table, expected int) {
	type counted struct {
		piece
		count int32
	}
	all := make([]counted, 0, len(e.counts))
	for p, count := range e.counts {
		all = append(all, counted{p, count})
	}
	slices.SortFunc(all, func(x, y counted) int { return cmp.Or(int(y.count-x.count), cmp.Compare(x.piece, y.piece)) })
	clear(e.slots[:])
	for _, c := range all {
		place, codeSize := len(table)/maxSize, 1+c.size()
		if slot, rest := c.hash(); place < maxPieces && e.slots[slot] == 0 {
			e.slots[slot] = rest | codeAt(place)
			table = binary.LittleEndian.AppendUint64(table, uint64(c.piece))
			if c.count > 1 { // The pieces that came once stand for those that are yet to come.
				codeSize = 1 + min(place/oneByteCodes, 1)
			}
		}
		expected += int(c.count) * codeSize
	}
	e.counts = nil
	return table, expected
}

// Encode appends the codes of a text. The table must not be empty.
func (e *Encoder) Encode(dst, text []byte) []byte { return e.encodeEach(e.encodeStart(dst, text)) }

func (e *Encoder) encodeEach(dst, text []byte) []byte {
	at := len(dst)
	dst = slices.Grow(dst, 2*len(text)+maxSize)
	dst = dst[:cap(dst)]
	for read := 0; read < len(text); {
		p, size := cut(load(text, read))
		read += size
		slot, rest := p.hash()
		code := e.slots[slot] ^ rest
		if code >= 1<<slotBits || e.slots[slot] == 0 {
			dst[at] = byte(firstLiteral + size - 1)
			binary.LittleEndian.PutUint64(dst[at+1:at+1+maxSize], uint64(p))
			at += 1 + size
			continue
		}
		binary.LittleEndian.PutUint16(dst[at:at+2], uint16(code))
		at += 1 + int(code/longCode)
	}
	return dst[:at]
}
