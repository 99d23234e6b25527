// Package ids maps entity ids to dense integers, and collects the ids that a
// query returns.
//
// An id is text. One that is a plain decimal number below 2^63 is held as that
// number, so that an integer column is never turned into text and back.
package ids

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// ErrCorrupt reports bytes that are not an encoding from this package.
var ErrCorrupt = errors.New("malformed list of ids")

const maxNumberDigits = 19

// ID is an entity id: Text if that is not empty, and otherwise Number.
type ID struct {
	Number uint64
	Text   []byte
}

// Parse returns the id that text spells, which may refer to text. `7` is a
// number; `007`, `+7` and `7.0` are three other ids. text must not be empty.
func Parse(text []byte) ID {
	if len(text) > maxNumberDigits || len(text) > 1 && text[0] == '0' {
		return ID{Text: text}
	}
	var number uint64
	for _, c := range text {
		if c-'0' > 9 {
			return ID{Text: text}
		}
		number = number*10 + uint64(c-'0')
	}
	if number > math.MaxInt64 {
		return ID{Text: text}
	}
	return ID{Number: number}
}

// IsNumber reports whether the id is held as a number.
func (id ID) IsNumber() bool { return len(id.Text) == 0 }

func (id ID) String() string {
	if id.IsNumber() {
		return strconv.FormatUint(id.Number, 10)
	}
	return string(id.Text)
}

// Compare orders numbers by value, and after them other ids by their bytes.
func Compare(a, b ID) int {
	if a.IsNumber() && b.IsNumber() {
		return cmp.Compare(a.Number, b.Number)
	}
	return bytes.Compare(a.Text, b.Text)
}

// Partition returns which of count partitions holds the id. Stored runs depend on it never changing.
func (id ID) Partition(count int) int {
	if id.IsNumber() {
		return NumberPartition(id.Number, count)
	}
	return partitionOf(xxhash.Sum64(id.Text), count)
}

// NumberPartition is Partition for an id that is a number, and is small enough to be inlined.
func NumberPartition(number uint64, count int) int {
	hash := (number ^ number>>31) * 0xD6E8FEB86659FD93
	return partitionOf((hash^hash>>32)*0xD6E8FEB86659FD93, count)
}

func partitionOf(hash uint64, count int) int {
	partition, _ := bits.Mul64(hash, uint64(count))
	return int(partition)
}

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
