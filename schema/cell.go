package schema

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/internal/version"
)

// A cell's value is
//
//	varint length of the metadata | metadata | payload
//
// and Winnow's own metadata, which is written for every cell and so kept short, is
//
//	format byte | flags byte | varint version | varint time | varint length, source | position
const (
	metaFormat = 1

	flagDeleted  = 1 << 0
	flagStreamed = 1 << 1
)

// Meta is what Winnow records about a cell.
type Meta struct {
	// Version grows with every change, for compare-and-swap.
	Version uint64
	// Time is when the value was true, in microseconds since 1970.
	Time int64
	// Source names the writer, and Position is its own place in its stream.
	Source   string
	Position []byte
	// Streamed is false for a cell that a bulk load wrote.
	Streamed bool
	Deleted  bool
}

var (
	errMalformedCell = errors.New("malformed cell: the metadata's length runs past the value")
	errMalformedMeta = errors.New("malformed cell metadata")
)

// Append appends the encoded metadata.
func (m *Meta) Append(dst []byte) []byte {
	var flags byte
	if m.Deleted {
		flags |= flagDeleted
	}
	if m.Streamed {
		flags |= flagStreamed
	}
	dst = binary.AppendUvarint(append(dst, metaFormat, flags), m.Version)
	dst = binary.AppendVarint(dst, m.Time)
	return append(protowire.AppendString(dst, m.Source), m.Position...)
}

// ParseMeta decodes Winnow's own metadata. Position aliases it.
func ParseMeta(meta []byte) (m Meta, err error) {
	err = m.Parse(meta)
	return m, err
}

// Parse is ParseMeta in place. It allocates nothing if m has the right Source already.
func (m *Meta) Parse(meta []byte) (err error) {
	if m.Deleted, err = IsDeleted(meta); err != nil {
		return err
	}
	m.Streamed = meta[1]&flagStreamed != 0
	rest := meta[2:]
	var n int
	if m.Version, n = binary.Uvarint(rest); n <= 0 {
		return errMalformedMeta
	}
	rest = rest[n:]
	if m.Time, n = binary.Varint(rest); n <= 0 {
		return errMalformedMeta
	}
	rest = rest[n:]
	source, n := protowire.ConsumeBytes(rest)
	if n < 0 {
		return errMalformedMeta
	}
	m.Position = rest[n:]
	if m.Source != string(source) {
		m.Source = string(source)
	}
	return nil
}

// IsDeleted reads only the deleted flag of Winnow's own metadata.
func IsDeleted(meta []byte) (bool, error) {
	if len(meta) < 2 || meta[0] == 0 {
		return false, errMalformedMeta
	}
	if meta[0] > metaFormat {
		return false, version.CheckFormat("the cell", int(meta[0]), metaFormat)
	}
	return meta[1]&flagDeleted != 0, nil
}

// AppendCell appends a cell's value.
func AppendCell(dst, meta, payload []byte) []byte {
	return append(protowire.AppendBytes(dst, meta), payload...)
}

// SplitCell returns the parts of a cell's value, which alias it.
func SplitCell(value []byte) (meta, payload []byte, err error) {
	meta, n := protowire.ConsumeBytes(value)
	if n < 0 {
		return nil, nil, errMalformedCell
	}
	return meta, value[n:], nil
}
