package ids

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// MaskBits is how many sets one row's mask can name.
const MaskBits = 64

// MaxMembers limits the members of a grouped tag.
const MaxMembers = 100_000

// blockRows is how many rows' slots are warmed together: few enough to stay in the first-level cache.
const blockRows = 256

const typicalRowBytes = 16

// Key stands for an id within one Collector. An id that is a number is its own key.
type Key = uint64

// Collector gathers which ids are in which sets, drops repeats, and splits the
// result by partition. Sets are numbered; a mask names up to 64 of them at once.
type Collector struct {
	texts   Dictionary
	words   []table // words[w] holds each id's mask of the sets 64w to 64w+63
	members Dictionary
	values  [][]byte // by partition, encoded rows that carry a value
}

// NewCollector returns an empty collector for the given number of partitions.
func NewCollector(partitions int) *Collector {
	return &Collector{values: make([][]byte, partitions)}
}

// Key returns the key of an id, which must not be empty.
func (c *Collector) Key(text []byte) Key {
	id := Parse(text)
	if id.IsNumber() {
		return id.Number
	}
	return textBit | uint64(c.texts.Add(id))
}

func (c *Collector) id(key Key) ID {
	if key&textBit == 0 {
		return ID{Number: key}
	}
	return c.texts.At(uint32(key))
}

func (c *Collector) word(w int) *table {
	for len(c.words) <= w {
		c.words = append(c.words, table{spread: collectorSpread})
	}
	return &c.words[w]
}

// Add puts keys[i] in the sets named by masks[i], which must not be zero.
func (c *Collector) Add(keys []Key, masks []uint64) { c.addToWord(0, keys, masks) }

// Compact moves the rows whose mask is not zero to the front, and returns them.
func Compact(keys []Key, masks []uint64) ([]Key, []uint64) {
	kept := 0
	for row, mask := range masks {
		keys[kept], masks[kept] = keys[row], mask
		kept += oneUnlessZero(mask)
	}
	return keys[:kept], masks[:kept]
}

func (c *Collector) addToWord(w int, keys []Key, masks []uint64) {
	t := c.word(w)
	for len(keys) > 0 {
		block := keys[:min(len(keys), blockRows)]
		t.prepare(block)
		for i, key := range block {
			t.claim(key).value |= masks[i]
		}
		keys, masks = keys[len(block):], masks[len(block):]
	}
}

// Member returns the set for one value of a grouped tag. Set 0 is the group
// as a whole, and also stands for a row with no value.
func (c *Collector) Member(value []byte) (set int, err error) {
	if len(value) == 0 {
		return 0, nil
	}
	set = 1 + int(c.members.Add(ID{Text: value}))
	if set > MaxMembers {
		return 0, fmt.Errorf("p has more than %d different values; put them in ranges, or leave out `group`", MaxMembers)
	}
	return set, nil
}

// Members returns the values given to Member. Value i is set i+1.
func (c *Collector) Members() []string {
	values := make([]string, c.members.Len())
	for i := range values {
		values[i] = c.members.At(uint32(i)).String()
	}
	return values
}

// AddMembers puts keys[i] in the set sets[i] and in set 0. It overwrites sets.
func (c *Collector) AddMembers(keys []Key, sets []uint64) {
	for i, set := range sets {
		mask := uint64(1) << (set % MaskBits)
		if set >= MaskBits {
			c.addToWord(int(set/MaskBits), keys[i:i+1], []uint64{mask})
			mask = 0
		}
		sets[i] = mask | 1
	}
	c.Add(keys, sets)
}

// AddValue puts key in the sets named by mask, with a value that may be empty. It keeps repeats.
func (c *Collector) AddValue(key Key, mask uint64, value []byte) {
	id := c.id(key)
	rows := &c.values[id.Partition(len(c.values))]
	*rows = AppendRow(*rows, Row{ID: id, Mask: mask, Value: value})
}

// Finish returns each partition's rows, for ReadRows. The collector cannot be used afterwards.
func (c *Collector) Finish() [][]byte {
	partitions := c.values
	for w := range c.words {
		for i := range partitions {
			partitions[i] = slices.Grow(partitions[i], c.words[w].used/len(partitions)*typicalRowBytes)
		}
		for block := range c.words[w].blocks() {
			for _, s := range block {
				id := c.id(s.key)
				rows := &partitions[id.Partition(len(partitions))]
				*rows = AppendRow(*rows, Row{ID: id, Mask: s.value, Word: w})
			}
		}
	}
	c.words = nil
	return partitions
}

// Row says that an id is in set 64*Word+b for every bit b of Mask.
type Row struct {
	ID    ID
	Mask  uint64
	Word  int
	Value []byte
}

// AppendRow encodes the id, the mask, and a varint whose lowest bit says what
// the others are: 0 for the word, 1 for the length of the value that follows.
func AppendRow(data []byte, row Row) []byte {
	data = binary.AppendUvarint(appendID(data, row.ID), row.Mask)
	if len(row.Value) == 0 {
		return binary.AppendUvarint(data, uint64(row.Word)<<1)
	}
	return append(binary.AppendUvarint(data, uint64(len(row.Value))<<1|1), row.Value...)
}

// ReadRows calls visit for each row of one partition. The row refers to data.
func ReadRows(data []byte, visit func(*Row)) error {
	var row Row
	for in := (decoder{data: data}); len(in.data) > 0; {
		row.ID, row.Mask, row.Word, row.Value = in.id(), in.uvarint(), 0, nil
		if tail := in.uvarint(); tail&1 == 0 {
			row.Word = int(tail >> 1)
		} else {
			row.Value = in.bytes(tail >> 1)
		}
		if in.err != nil || row.Word > MaxMembers/MaskBits {
			return ErrCorrupt
		}
		visit(&row)
	}
	return nil
}
