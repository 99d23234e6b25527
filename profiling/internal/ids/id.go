// Package ids maps entity ids to dense integers, and collects the ids that a
// query returns.
package ids

import (
	"encoding/binary"
	"errors"

	"github.com/winnow-project/winnow/profiling/xxid"
)

// ErrCorrupt reports bytes that are not an encoding from this package.
var ErrCorrupt = errors.New("malformed list of ids")

// ID is what this package numbers and collects.
type ID = xxid.ID

// appendID encodes an id as a varint whose lowest bit says what the others
// are: 0 for the number, 1 for the length of the text that follows.
func appendID(data []byte, id ID) []byte {
	if id.IsNumber() {
		return binary.AppendUvarint(data, id.Number<<1)
	}
	return append(binary.AppendUvarint(data, uint64(len(id.Text))<<1|1), id.Text...)
}

// decoder reads varints, texts and ids. After a fault it has no data left.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) uvarint() uint64 {
	value, width := binary.Uvarint(d.data)
	if width <= 0 {
		*d = decoder{err: ErrCorrupt}
		return 0
	}
	d.data = d.data[width:]
	return value
}

func (d *decoder) bytes(length uint64) []byte {
	if length > uint64(len(d.data)) {
		*d = decoder{err: ErrCorrupt}
		return nil
	}
	text := d.data[:length]
	d.data = d.data[length:]
	return text
}

func (d *decoder) id() ID {
	head := d.uvarint()
	if head&1 == 0 {
		return ID{Number: head >> 1}
	}
	return ID{Text: d.bytes(head >> 1)}
}
