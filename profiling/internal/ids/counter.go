package ids

import "math/bits"

// Counter counts each id's rows, apart for each class. A class is a mask that has
// no bit in common with the others, so its lowest bit tells it from them.
//
// The counts are bit fields in the ids' records, and stop at a ceiling.
type Counter struct {
	collector *Collector
	classes   []uint64
	ceiling   uint64
	fields    [MaskBits + 1]field // by a mask's lowest bit; the last is for an empty mask, and has no step
}

type field struct {
	word  int
	shift uint8
	step  uint64
}

// NewCounter widens the records for counts that are exact up to limit, and at least limit beyond it.
func (c *Collector) NewCounter(classes []uint64, limit uint64) *Counter {
	width := bits.Len64(max(limit, 1))
	counter := &Counter{collector: c, classes: classes, ceiling: ^uint64(0) >> (MaskBits - width)}
	perWord, stride := MaskBits/width, c.records.stride
	for i, class := range classes {
		shift := uint8(i % perWord * width)
		counter.fields[bits.TrailingZeros64(class)] = field{stride + i/perWord, shift, 1 << shift}
	}
	c.records.resize(c.records.used, stride+(len(classes)+perWord-1)/perWord)
	return counter
}

// DropCounters gives the room of all counters to later ones.
func (c *Collector) DropCounters() {
	if c.records.stride > 1+c.setWords {
		c.records.resize(c.records.used, 1+c.setWords)
	}
}

// Add counts a row for the id at each place. Each mask is a class, or empty.
func (c *Counter) Add(places []int, masks []uint64) {
	words, ceiling, masks := c.collector.records.words, c.ceiling, masks[:len(places)]
	for i, place := range places {
		f := &c.fields[bits.TrailingZeros64(masks[i])]
		word := &words[place+f.word]
		*word += f.step & -uint64(oneUnlessZero(^*word>>(f.shift&63)&ceiling))
	}
}

// Settle is Collector.Or of each class that an id has rows in, less the bits that narrow clears on seeing their count.
func (c *Counter) Settle(first int, narrow func(masks []uint64, counts []int64)) {
	var masks [BlockRows]uint64
	var counts [BlockRows]int64
	words := c.collector.records.words
	for places := range c.collector.records.blocks() {
		for _, class := range c.classes {
			f := c.fields[bits.TrailingZeros64(class)]
			for i, place := range places {
				count := words[place+f.word] >> (f.shift & 63) & c.ceiling
				counts[i], masks[i] = int64(count), class&-uint64(oneUnlessZero(count))
			}
			narrow(masks[:len(places)], counts[:len(places)])
			c.collector.Or(first, places, masks[:])
		}
	}
}
