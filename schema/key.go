// Package schema holds the key and cell codec and users' table schemas. Winnow's own formats are
// the .proto and .fbs files beside it, with generated code in pb and fb.
package schema

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A key is one of
//
//	8-byte big-endian id   ':'  family
//	text id   0x00         ':'  family
//
// A text id cannot hold 0x00, so the terminator sorts a row before those whose ids extend its own.
const (
	// IntIDBytes is the length of an integer ID.
	IntIDBytes = 8
	// MaxTextIDBytes is the limit on a text id.
	MaxTextIDBytes = 1024

	familySeparator = ':'
	textTerminator  = 0

	// TombstoneFamily is the family of the cell that marks a whole row deleted. It sorts first in its row.
	TombstoneFamily = ""
	// DerivedPrefix starts the family names of derived cells.
	DerivedPrefix = "~"
)

// ID identifies a row: 8 big-endian bytes, or text. bytes.Compare orders IDs as their keys are ordered.
type ID []byte

// IntID returns the ID of a non-negative integer.
func IntID(id uint64) ID { return binary.BigEndian.AppendUint64(nil, id) }

// IDKind says whether a table's ids are integers or text.
type IDKind uint8

// The kinds of id.
const (
	IntIDs IDKind = iota
	TextIDs
)

// Parse reads an id as users write it.
func (k IDKind) Parse(text string) (ID, error) {
	if k == TextIDs {
		return ID(text), k.Check(ID(text))
	}
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return nil, fmt.Errorf("id %q is not a whole number from 0 to %d", text, math.MaxInt64)
	}
	return IntID(id), nil
}

// Check fails if no row can have this id.
func (k IDKind) Check(id ID) error {
	switch {
	case k == IntIDs && (len(id) != IntIDBytes || id[0] > math.MaxInt8):
		return fmt.Errorf("id %x is not a whole number from 0 to %d", []byte(id), math.MaxInt64)
	case k == IntIDs:
		return nil
	case len(id) == 0:
		return errors.New("the id is empty")
	case len(id) > MaxTextIDBytes:
		return fmt.Errorf("the id has %d bytes; the limit is %d", len(id), MaxTextIDBytes)
	case bytes.IndexByte(id, textTerminator) >= 0 || !utf8.Valid(id):
		return fmt.Errorf("id %q is not UTF-8 text without NUL", []byte(id))
	}
	return nil
}

// Format writes an id as users read it.
func (k IDKind) Format(id ID) string { return string(k.AppendFormat(make([]byte, 0, 32), id)) }

// AppendFormat appends what Format returns.
func (k IDKind) AppendFormat(dst []byte, id ID) []byte {
	if k == IntIDs && len(id) == IntIDBytes {
		return strconv.AppendUint(dst, binary.BigEndian.Uint64(id), 10)
	}
	return append(dst, id...)
}

// AppendKey appends a cell's key. With TombstoneFamily it gives the prefix of all the row's keys.
func (k IDKind) AppendKey(dst []byte, id ID, family string) []byte {
	dst = append(dst, id...)
	if k == TextIDs {
		dst = append(dst, textTerminator)
	}
	return append(append(dst, familySeparator), family...)
}

// SplitKey returns the parts of a key, which alias it.
func (k IDKind) SplitKey(key []byte) (id ID, family []byte, err error) {
	if k == IntIDs {
		if len(key) <= IntIDBytes || key[IntIDBytes] != familySeparator || key[0] > math.MaxInt8 {
			return nil, nil, fmt.Errorf("key %q is not an 8-byte id, a colon and a family", key)
		}
		return key[:IntIDBytes:IntIDBytes], key[IntIDBytes+1:], nil
	}
	end := bytes.IndexByte(key, textTerminator)
	if end <= 0 || end+1 == len(key) || key[end+1] != familySeparator {
		return nil, nil, fmt.Errorf("key %q is not a text id, a zero byte, a colon and a family", key)
	}
	return key[:end:end], key[end+2:], nil
}

// IsDerived reports whether a family holds derived cells.
func IsDerived(family string) bool { return strings.HasPrefix(family, DerivedPrefix) }

// SortIDs puts ids in order, in place, and drops repeats.
func SortIDs(ids []ID) []ID {
	slices.SortFunc(ids, func(a, b ID) int { return bytes.Compare(a, b) })
	return slices.CompactFunc(ids, func(a, b ID) bool { return bytes.Equal(a, b) })
}
