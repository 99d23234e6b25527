package ids

// Many queries return each id about once, and then a table would drop nothing. So rows are
// only listed until they outnumber their ids, of which one in sampleShare is looked up to tell.
const (
	sampleShare = 256
	listRows    = 1 << 16
)

// loose holds rows of the first word that may repeat.
type loose struct {
	lists   []*records // filled from the start, and never searched
	rows    int
	sampled int // the different ids in the sample
}

func (l *loose) pays() bool { return l.rows < listRows+l.sampled*sampleShare*3/2 }

// Add puts keys[i] in set b for each bit b of masks[i].
func (c *Collector) Add(keys []Key, masks []uint64) {
	if !c.loose.pays() {
		for start := 0; start < len(keys); start += BlockRows {
			c.records.add(keys[start:min(start+BlockRows, len(keys))], masks[start:])
		}
		return
	}
	known := c.records.used
	for i, key := range keys {
		if key*dictionarySpread < 1<<64/sampleShare {
			c.records.add(keys[i:i+1], masks[i:])
		} else {
			c.loose.add(key, masks[i])
		}
	}
	c.loose.sampled += c.records.used - known
}

func (l *loose) add(key Key, mask uint64) {
	if l.rows%listRows == 0 {
		l.lists = append(l.lists, &records{slots: make([]record, 0, listRows)})
	}
	list := l.lists[len(l.lists)-1]
	list.slots = append(list.slots, record{^key, mask})
	list.used++
	l.rows++
}
