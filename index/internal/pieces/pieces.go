// Package pieces compresses short texts one by one, so that reading one costs nothing for its neighbours.
//
// A text is cut into pieces of at most eight bytes: a character of three bytes, or else any byte with the letters and
// digits that follow it. "the characters, 你好" has "the", " charact", "ers", ",", " ", "你" and "好". A table lists the
// commonest pieces of a sample, and each piece becomes
//
//	one byte                         its place, if that is among the first oneByteCodes of the table
//	two bytes                        a later place
//	its length, and then its bytes   if the table lacks it
//
// The cuts do not depend on the table, so a piece takes one look-up and no search.
package pieces

import (
	"encoding/binary"
)

// The first byte of a code is in one of these ranges.
const (
	// Marks is the number of bytes, from 0 on, that start no code. Callers end texts with them.
	Marks        = 3
	firstLiteral = Marks
	firstOneByte = firstLiteral + maxSize
	firstTwoByte = firstOneByte + oneByteCodes

	maxSize      = 8
	oneByteCodes = 180
	maxPieces    = oneByteCodes + (256-firstTwoByte)<<8
)

// A Table is pieces, the commonest first. Each is padded with zeros to maxSize bytes, and only its first byte can be zero.
type Table []byte

// Decode appends the text that codes start with, and returns the codes from its mark on. Those are empty if they are malformed.
func (t Table) Decode(dst, codes []byte) (text, rest []byte) {
	at := 0
	for at+1 < len(codes) && codes[at] >= Marks {
		first := int(codes[at])
		if first < firstOneByte {
			end := min(at+first-firstLiteral+2, len(codes))
			dst, at = append(dst, codes[at+1:end]...), end
			continue
		}
		// The size of a code cannot be predicted, so it is found without a branch.
		short := (first - firstTwoByte) >> 63
		place := (first-firstOneByte)&short | (oneByteCodes+(first-firstTwoByte)<<8+int(codes[at+1]))&^short
		if (place+1)*maxSize > len(t) {
			return dst, nil
		}
		p := piece(binary.LittleEndian.Uint64(t[place*maxSize : (place+1)*maxSize]))
		dst = binary.LittleEndian.AppendUint64(dst, uint64(p))[:len(dst)+p.size()]
		at += 2 + short
	}
	if at == len(codes) || codes[at] >= Marks {
		return dst, nil
	}
	return dst, codes[at:]
}
