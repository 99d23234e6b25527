package ids

import (
	"fmt"
	"slices"

	"github.com/winnow-project/winnow/internal/hugepage"
)

// MaskBits is how many sets one mask can name.
const MaskBits = 64

// MaxMembers limits the members of a grouped tag.
const MaxMembers = 100_000

// blockRows is how many rows' slots are loaded together: few enough to stay in the first-level cache.
const blockRows = 256

// Key stands for an id within one Collector. An id that is a number is its own key.
type Key = uint64

// Collector gathers which ids are in which sets, drops repeats, and splits the
// result by partition. Sets are numbered, and a mask names 64 of them at once.
//
// A row's id is looked up once, to get its position. All else is arrays by position.
// Key may be called while another goroutine adds rows; nothing else is concurrent.
type Collector struct {
	texts     Dictionary
	positions table // a key to its position plus one
	keys      []Key
	words     [][]uint64 // words[w] holds the masks of the sets 64w to 64w+63

	members   Dictionary
	rareWords []table  // the words after the first of a grouped tag, by key, as few ids are in each
	values    [][]byte // by partition, encoded rows that carry a value
	scratch   []uint32
}

// NewCollector returns an empty collector for the given number of partitions.
func NewCollector(partitions int) *Collector {
	return &Collector{positions: table{spread: collectorSpread}, values: make([][]byte, partitions)}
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

// Positions returns the position of each key, valid until the next call. An id that is only looked up is in no set.
func (c *Collector) Positions(keys []Key) []uint32 {
	c.scratch = slices.Grow(c.scratch[:0], len(keys))[:len(keys)]
	for start := 0; start < len(keys); start += blockRows {
		block := keys[start:min(start+blockRows, len(keys))]
		c.positions.prepare(block)
		for i, key := range block {
			s := c.positions.claim(key)
			if s.value == 0 {
				c.keys = append(c.keys, key)
				s.value = uint64(len(c.keys))
			}
			c.scratch[start+i] = uint32(s.value - 1)
		}
	}
	return c.scratch
}

// covering returns items with room for every position.
func covering[T any](c *Collector, items []T) []T {
	if len(items) >= len(c.keys) {
		return items
	}
	grown := hugepage.Make[T](max(2*len(items), len(c.keys)))
	copy(grown, items)
	return grown
}

func (c *Collector) word(w int) []uint64 {
	for len(c.words) <= w {
		c.words = append(c.words, nil)
	}
	c.words[w] = covering(c, c.words[w])
	return c.words[w]
}

// Or puts the id at positions[i] in set first+b for each bit b of masks[i]. Those sets must lie within one word.
func (c *Collector) Or(first int, positions []uint32, masks []uint64) {
	word, shift := c.word(first/MaskBits), uint(first)%MaskBits
	for i, position := range positions {
		mask := masks[i]
		word[position&-uint32(oneUnlessZero(mask))] |= mask << shift // an empty mask costs no cache miss
	}
}

// Add puts keys[i] in set b for each bit b of masks[i].
func (c *Collector) Add(keys []Key, masks []uint64) { c.Or(0, c.Positions(keys), masks) }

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
		w, mask := int(set/MaskBits), uint64(1)<<(set%MaskBits)
		if w > 0 {
			for len(c.rareWords) <= w {
				c.rareWords = append(c.rareWords, table{spread: collectorSpread})
			}
			c.rareWords[w].reserve(1)
			c.rareWords[w].claim(keys[i]).value |= mask
			mask = 0
		}
		sets[i] = mask | 1
	}
	c.Add(keys, sets)
}

// AddValue puts key in the sets named by mask, with a value that may be empty. It keeps repeats.
func (c *Collector) AddValue(key Key, mask uint64, value []byte) {
	c.emit(key, Row{Mask: mask, Value: value})
}

func (c *Collector) emit(key Key, row Row) {
	row.ID = c.id(key)
	rows := &c.values[row.ID.Partition(len(c.values))]
	*rows = AppendRow(*rows, row)
}

// Finish returns each partition's rows in order of word, for ReadRows. The collector cannot be used afterwards.
func (c *Collector) Finish() [][]byte {
	const typicalRowBytes = 14
	c.positions = table{}
	for i := range c.values {
		c.values[i] = slices.Grow(c.values[i], len(c.words)*len(c.keys)/len(c.values)*typicalRowBytes)
	}
	for w, masks := range c.words {
		for position, mask := range masks {
			if mask != 0 {
				c.emit(c.keys[position], Row{Mask: mask, Word: w})
			}
		}
	}
	for w := range c.rareWords {
		for block := range c.rareWords[w].blocks() {
			for _, s := range block {
				c.emit(s.key, Row{Mask: s.value, Word: w})
			}
		}
	}
	return c.values
}
