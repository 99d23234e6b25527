package analysis

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Cached tokens hold no text, since folding again is cheap:
//
//	byte     cacheVersion
//	uint32   CRC-32C of the folded text and then the rest of the cache, little-endian
//	uvarint  positions
//	tokens   to the end, each relative to the one before (the first, to zero)
//
// A token of Han characters close to the one before is one byte, 0gLLLPPP: P more positions, a start
// that is P characters and g bytes further on, and L characters. Any other token is the byte longToken
// and three uvarints: more positions, more bytes to its start, and its length in bytes.
const (
	cacheVersion    = 1
	cacheHeaderSize = 1 + 4
	longToken       = 0x80
	shortFieldBits  = 3
	shortFieldMax   = 1<<shortFieldBits - 1
)

// ErrBadCache means that cached tokens are damaged or belong to another text. Splitting the text again
// puts it right.
var ErrBadCache = errors.New("cached tokens are damaged or belong to another text")

// AppendTokens appends a compact form of tokens, about a byte each, for [Tokenizer.Restore].
func AppendTokens(dst []byte, tokens *Tokens) []byte {
	header := len(dst)
	dst = append(dst, cacheVersion, 0, 0, 0, 0)
	dst = binary.AppendUvarint(dst, uint64(tokens.Positions))
	var last Token
	for _, token := range tokens.Items {
		advance, distance, size := token.Position-last.Position, token.Start-last.Start, token.End-token.Start
		gap := distance - advance*hanSize
		if advance <= shortFieldMax && gap <= 1 && size%hanSize == 0 && size/hanSize <= shortFieldMax {
			dst = append(dst, byte(gap<<(2*shortFieldBits)|size/hanSize<<shortFieldBits|advance))
		} else {
			dst = append(dst, longToken)
			for _, field := range [...]uint32{advance, distance, size} {
				dst = binary.AppendUvarint(dst, uint64(field))
			}
		}
		last = token
	}
	binary.LittleEndian.PutUint32(dst[header+1:], tokens.checksum(dst[header:]))
	return dst
}

// Restore returns what [Tokenizer.Split] would, given the tokens that an analyzer with the same
// fingerprint cached for the same text. The result is valid until the next call of either.
func (t *Tokenizer) Restore(text, cached []byte) (*Tokens, error) {
	if len(cached) > 0 && cached[0] > cacheVersion {
		return nil, fmt.Errorf("cached tokens have format %d, and this release reads up to %d: upgrade Winnow", cached[0], cacheVersion)
	}
	end := uint64(t.reset(text))
	if len(cached) < cacheHeaderSize || binary.LittleEndian.Uint32(cached[1:]) != t.tokens.checksum(cached) {
		return nil, ErrBadCache
	}
	positions, rest := readField(cached[cacheHeaderSize:])
	items := t.tokens.Items
	var start, position uint64
	for len(rest) > 0 {
		code := uint64(rest[0])
		rest = rest[1:]
		advance, size := code&shortFieldMax, code>>shortFieldBits&shortFieldMax*hanSize
		distance := advance*hanSize + code>>(2*shortFieldBits)
		if code >= longToken {
			advance, rest = readField(rest)
			distance, rest = readField(rest)
			size, rest = readField(rest)
		}
		start, position = start+distance, position+advance
		if size-1 >= MaxTokenSize || start+size > end || position >= positions {
			return nil, ErrBadCache
		}
		items = append(items, Token{uint32(start), uint32(start + size), uint32(position)})
	}
	if positions > end {
		return nil, ErrBadCache
	}
	t.tokens.Items, t.tokens.Positions = items, uint32(positions)
	return &t.tokens, nil
}

// readField reads a uvarint. A bad one reads as a value too large for any field.
func readField(b []byte) (value uint64, rest []byte) {
	const tooLarge = 1 << 32
	value, n := binary.Uvarint(b)
	if n <= 0 {
		return tooLarge, nil
	}
	return min(value, tooLarge), b[n:]
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (t *Tokens) checksum(cached []byte) uint32 {
	return crc32.Update(crc32.Checksum(t.Text[:len(t.Text)-padding], castagnoli), castagnoli, cached[cacheHeaderSize:])
}
