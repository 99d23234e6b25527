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

func (p piece) slot() uint64 { return uint64(p) * 0x9E3779B97F4A7C15 >> (64 - slotBits) }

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
	// places has the place of the one piece of the table that has a slot. An empty slot leads to some other piece.
	places [1 << slotBits]uint16
	pieces [maxPieces]piece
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
	clear(e.places[:])
	taken := make([]bool, len(e.places))
	for _, c := range all {
		place, codeSize := len(table)/maxSize, 1+c.size()
		if place < maxPieces && !taken[c.slot()] {
			taken[c.slot()], e.places[c.slot()], e.pieces[place] = true, uint16(place), c.piece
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
func (e *Encoder) Encode(dst, text []byte) []byte {
	at := len(dst)
	dst = slices.Grow(dst, 2*len(text)+maxSize)
	dst = dst[:cap(dst)]
	for read := 0; read < len(text); {
		p, size := cut(load(text, read))
		read += size
		place := int(e.places[p.slot()])
		if e.pieces[place] != p {
			dst[at] = byte(firstLiteral + size - 1)
			binary.LittleEndian.PutUint64(dst[at+1:at+1+maxSize], uint64(p))
			at += 1 + size
			continue
		}
		later := place - oneByteCodes
		short := later >> 63
		code := (firstOneByte+place)&short | (firstTwoByte+later>>8|later<<8)&^short
		binary.LittleEndian.PutUint16(dst[at:at+2], uint16(code))
		at += 2 + short
	}
	return dst[:at]
}
