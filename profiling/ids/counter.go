package ids

// Counter counts each id's rows, apart for each different mask. The zero value is empty.
type Counter struct {
	classes table // a mask to its place in counts plus one
	counts  []*classCounts
}

type classCounts struct {
	mask    uint64
	table   table
	pending []Key // not yet counted, so that a block of them can be warmed together
}

// Add counts a row for each of keys. No mask may be zero.
func (c *Counter) Add(keys []Key, masks []uint64) {
	c.classes.spread = collectorSpread
	c.classes.reserve(MaskBits)
	for i, key := range keys {
		s := c.classes.find(masks[i])
		if s.value == 0 {
			s = c.addClass(masks[i])
		}
		class := c.counts[s.value-1]
		if class.pending = append(class.pending, key); len(class.pending) == blockRows {
			class.flush()
		}
	}
}

func (c *Counter) addClass(mask uint64) *slot {
	c.counts = append(c.counts, &classCounts{mask: mask, table: table{spread: counterSpread}})
	c.classes.reserve(1)
	c.classes.claim(mask).value = uint64(len(c.counts))
	return c.classes.find(mask)
}

func (c *classCounts) flush() {
	c.table.prepare(c.pending)
	for _, key := range c.pending {
		c.table.claim(key).value++
	}
	c.pending = c.pending[:0]
}

// Settle adds each id to the sets of its rows' masks, less those that narrow
// clears on seeing their count. The counter cannot be used afterwards.
func (c *Counter) Settle(into *Collector, narrow func(masks []uint64, counts []int64)) {
	var keys, masks [blockRows]uint64
	var counts [blockRows]int64
	for _, class := range c.counts {
		class.flush()
		for block := range class.table.blocks() {
			for i, s := range block {
				keys[i], masks[i], counts[i] = s.key, class.mask, int64(s.value)
			}
			narrow(masks[:len(block)], counts[:len(block)])
			into.Add(Compact(keys[:len(block)], masks[:len(block)]))
		}
		class.table = table{}
	}
}
