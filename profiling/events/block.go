package events

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// A block holds events of one stream and one partition. Keys and times are
// each stored as differences from their least, in as few whole bytes as the
// greatest needs: about half the size, for one load or store a value.
//
//	stream (1 byte), number of events less one (1)
//	keys, then times:  width (1), least (8), the differences, and 8 bytes that let the last be read whole
const (
	blockEvents       = 256
	blockHeaderBytes  = 2
	columnHeaderBytes = 1 + 8
	columnSlackBytes  = 8
)

var (
	errDamaged   = errors.New("malformed block of events")
	littleEndian = binary.LittleEndian
)

// block is a block when unpacked. Its times are in unsigned form.
type block struct {
	keys, times [blockEvents]uint64
}

// signBit turns a time into an unsigned number of the same order, and back.
const signBit = 1 << 63

func (b *block) pack(stream, count int) []byte {
	keys, times := newColumn(b.keys[:count]), newColumn(b.times[:count])
	data := make([]byte, blockHeaderBytes+columnBytes(keys.width, count)+columnBytes(times.width, count))
	data[0], data[1] = byte(stream), byte(count-1)
	times.pack(keys.pack(data[blockHeaderBytes:]))
	return data
}

// unpack reads the first block in data, and returns what follows it.
func (b *block) unpack(data []byte) (stream, count int, rest []byte, err error) {
	if len(data) < blockHeaderBytes {
		return 0, 0, nil, errDamaged
	}
	stream, count = int(data[0]), int(data[1])+1
	if rest, err = unpackColumn(data[blockHeaderBytes:], b.keys[:count]); err == nil {
		rest, err = unpackColumn(rest, b.times[:count])
	}
	return stream, count, rest, err
}

type column struct {
	values []uint64
	least  uint64
	width  int
}

func newColumn(values []uint64) column {
	least := slices.Min(values)
	var used uint64
	for _, value := range values {
		used |= value - least
	}
	return column{values, least, (bits.Len64(used) + 7) / 8}
}

func columnBytes(width, count int) int { return columnHeaderBytes + width*count + columnSlackBytes }

func (c column) pack(data []byte) (rest []byte) {
	data[0] = byte(c.width)
	littleEndian.PutUint64(data[1:], c.least)
	at := columnHeaderBytes
	for _, value := range c.values {
		littleEndian.PutUint64(data[at:at+8], value-c.least)
		at += c.width
	}
	return data[at+columnSlackBytes:]
}

func unpackColumn(data []byte, values []uint64) (rest []byte, err error) {
	if len(data) == 0 || data[0] > 8 || len(data) < columnBytes(int(data[0]), len(values)) {
		return nil, errDamaged
	}
	width, least, at := int(data[0]), littleEndian.Uint64(data[1:]), columnHeaderBytes
	mask := uint64(1)<<(8*width) - 1
	for i := range values {
		values[i] = least + littleEndian.Uint64(data[at:at+8])&mask
		at += width
	}
	return data[at+columnSlackBytes:], nil
}
