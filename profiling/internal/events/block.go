package events

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// A block holds events of one stream and one partition. The high bytes that all
// its keys share are stored once, and so are those of its times: about half
// the size, for one load or store a value. Integers are little-endian.
//
//	stream (1 byte), number of events (1)
//	for keys, then for times:  width (1), the shared bytes with zeros below them (8)
//	for each event:  the low bytes of its key, then those of its time
//	8 bytes that let the last value be read whole
const (
	blockEvents = 128

	columnBytes      = 1 + 8
	keysOffset       = 2
	timesOffset      = keysOffset + columnBytes
	blockHeaderBytes = timesOffset + columnBytes
	blockSlackBytes  = 8
	maxBlockBytes    = blockHeaderBytes + 16*blockEvents + blockSlackBytes
)

var (
	errDamaged   = errors.New("malformed block of events")
	littleEndian = binary.LittleEndian
)

type event struct{ key, time uint64 }

// column says how a block stores its keys or its times.
type column struct {
	width  int
	shared uint64
}

// newColumn takes any of the values, and the bits in which the others differ from it.
func newColumn(value, differing uint64) column {
	c := column{width: (bits.Len64(differing) + 7) / 8}
	c.shared = value &^ c.mask()
	return c
}

func (c column) mask() uint64 { return 1<<(8*uint(c.width)) - 1 }

func (c column) write(data []byte) {
	data[0] = byte(c.width)
	littleEndian.PutUint64(data[1:], c.shared)
}

func readColumn(data []byte) column { return column{int(data[0]), littleEndian.Uint64(data[1:])} }

// packBlock writes 1 to blockEvents events to data, which has room for maxBlockBytes, and returns how many bytes they took.
func packBlock(data []byte, stream int, events []event) int {
	first, differing := events[0], event{}
	for _, e := range events {
		differing.key |= e.key ^ first.key
		differing.time |= e.time ^ first.time
	}
	keys, times := newColumn(first.key, differing.key), newColumn(first.time, differing.time)
	data[0], data[1] = byte(stream), byte(len(events))
	keys.write(data[keysOffset:])
	times.write(data[timesOffset:])
	at := blockHeaderBytes
	for _, e := range events { // Each store's high bytes are overwritten by the next.
		littleEndian.PutUint64(data[at:at+8], e.key)
		at += keys.width
		littleEndian.PutUint64(data[at:at+8], e.time)
		at += times.width
	}
	return at + blockSlackBytes
}

// block is a block whose header has been checked.
type block struct {
	stream, count int
	keys, times   column
	values        []byte
}

// readBlock reads the first block in data, and returns what follows it.
func readBlock(data []byte) (b block, rest []byte, err error) {
	if len(data) < blockHeaderBytes {
		return b, nil, errDamaged
	}
	b = block{stream: int(data[0]), count: int(data[1]), keys: readColumn(data[keysOffset:]), times: readColumn(data[timesOffset:])}
	end := blockHeaderBytes + b.count*(b.keys.width+b.times.width) + blockSlackBytes
	if b.count > blockEvents || b.keys.width > 8 || b.times.width > 8 || end > len(data) {
		return b, nil, errDamaged
	}
	b.values = data[blockHeaderBytes:end]
	return b, data[end:], nil
}

// unpack fills slices that have the block's length.
func (b *block) unpack(keys []uint64, times []int64) {
	k, t, values, at := b.keys, b.times, b.values, 0
	keyMask, timeMask := k.mask(), t.mask()
	for i := range keys {
		keys[i] = k.shared | littleEndian.Uint64(values[at:at+8])&keyMask
		at += k.width
		times[i] = int64(t.shared | littleEndian.Uint64(values[at:at+8])&timeMask)
		at += t.width
	}
}
