// Package jsontext appends JSON values for output that is too bulky for reflection. The bytes are those that
// encoding/json writes when it does not escape HTML.
package jsontext

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"
)

// escapes holds the form of each ASCII character that cannot stand for itself.
var escapes = func() (all [utf8.RuneSelf]string) {
	const hex = "0123456789abcdef"
	for c := range ' ' {
		all[c] = `\u00` + string(hex[c>>4]) + string(hex[c&15])
	}
	all['"'], all['\\'], all['\b'], all['\f'], all['\n'], all['\r'], all['\t'] = `\"`, `\\`, `\b`, `\f`, `\n`, `\r`, `\t`
	return all
}()

// AppendString appends text in quotes. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	copied := 0
	for at := 0; at < len(text); {
		if at+8 <= len(text) && allPlain(binary.LittleEndian.Uint64(text[at:at+8])) {
			at += 8
			continue
		}
		c := text[at]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			at++
			continue
		}
		var escape string
		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r < utf8.RuneSelf:
			escape = escapes[r]
		case size == 1:
			escape = `\ufffd`
		case r == '\u2028': // Some readers of JSON Lines would end the line at these two.
			escape = `\u2028`
		case r == '\u2029':
			escape = `\u2029`
		}
		if escape != "" {
			dst, copied = append(append(dst, text[copied:at]...), escape...), at+size
		}
		at += size
	}
	return append(append(dst, text[copied:]...), '"')
}

// allPlain reports whether eight bytes are ASCII that needs no escape. Only such a byte keeps its high bit clear in every term.
func allPlain(word uint64) bool {
	const each = 0x0101010101010101
	return (word|(word-' '*each)|(word^'"'*each-each)|(word^'\\'*each-each))&(0x80*each) == 0
}

// AppendFloat appends a number of 32 or 64 bits. It fails for NaN and the infinities.
func AppendFloat[F float32 | float64](dst []byte, value F, bits int) ([]byte, error) {
	if size := math.Abs(float64(value)); size == 0 || size >= 1e-5 && size < 1e20 {
		return strconv.AppendFloat(dst, float64(value), 'f', -1, bits), nil
	}
	text, err := json.Marshal(value)
	return append(dst, text...), err
}
