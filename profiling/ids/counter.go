package ids

import (
	"math"
	"math/bits"
)

// MaxCountedRows is how many rows a Counter can take without overflow.
const MaxCountedRows = math.MaxUint32

// Counter counts each id's rows, apart for each different mask. Masks that
// differ must have no bit in common, so the lowest bit tells them apart.
type Counter struct {
	collector *Collector
	masks     [MaskBits + 1]uint64
	counts    [MaskBits + 1][]uint32 // by position
}

// NewCounter returns a counter for the collector's positions.
func (c *Collector) NewCounter() *Counter { return &Counter{collector: c} }

// Add counts a row for each position whose mask is not zero.
func (c *Counter) Add(positions []uint32, masks []uint64) {
	masks = masks[:len(positions)]
	for i, position := range positions {
		class := bits.TrailingZeros64(masks[i])
		position &= uint32(class/MaskBits) - 1 // rows with no mask all go to one unused count
		if int(position) >= len(c.counts[class]) {
			c.masks[class], c.counts[class] = masks[i], covering(c.collector, c.counts[class])
		}
		c.counts[class][position]++
	}
}

// Settle is Collector.Or of each id's masks, less the bits that narrow clears on seeing their counts.
func (c *Counter) Settle(first int, narrow func(masks []uint64, counts []int64)) {
	var masks [blockRows]uint64
	var counts [blockRows]int64
	word := c.collector.word(first / MaskBits)
	for class, all := range c.counts[:MaskBits] {
		all = all[:min(len(all), len(word))]
		for start := 0; start < len(all); start += blockRows {
			size := min(blockRows, len(all)-start)
			for i, count := range all[start:][:size] {
				counts[i], masks[i] = int64(count), c.masks[class]*uint64(oneUnlessZero(uint64(count)))
			}
			narrow(masks[:size], counts[:size])
			for i, mask := range masks[:size] {
				word[start+i] |= mask << (uint(first) % MaskBits)
			}
		}
	}
}
