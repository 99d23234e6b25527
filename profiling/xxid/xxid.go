// Package xxid is the id of an entity, such as a user: what a template returns in its xxid column.
//
// An id is text. One that is a plain decimal number below 2^63 is held as that
// number, so that an integer column is never turned into text and back.
package xxid

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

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
	return HashPartition(xxhash.Sum64(id.Text), count)
}

// NumberPartition is Partition for an id that is a number, and is small enough to be inlined.
func NumberPartition(number uint64, count int) int {
	hash := (number ^ number>>31) * 0xD6E8FEB86659FD93
	return HashPartition((hash^hash>>32)*0xD6E8FEB86659FD93, count)
}

// HashPartition is Partition for an id whose hash is known.
func HashPartition(hash uint64, count int) int {
	partition, _ := bits.Mul64(hash, uint64(count))
	return int(partition)
}
