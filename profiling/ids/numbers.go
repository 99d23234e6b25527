package ids

// AddKeys is Add for many ids at once: it sets numbers[i] to the number of keys[i].
// A key is an id that is a number, or else TextKey(n) for the id that is numbered texts[n] here.
// It reports false for a key beyond texts.
func (d *Dictionary) AddKeys(keys []Key, texts, numbers []uint32) bool {
	d.indexed.Do(d.buildIndex)
	d.index.reserve(2*d.index.used + len(keys) + 1) // In a sparse table the first probe nearly always decides.
	for i, key := range keys {
		if key&textBit != 0 {
			if key&^textBit >= uint64(len(texts)) {
				return false
			}
			numbers[i] = texts[key&^textBit]
			continue
		}
		s := d.index.find(key)
		if s.value == 0 {
			d.entries = append(d.entries, key)
			*s = slot{key, uint64(len(d.entries))}
			d.index.used++
		}
		numbers[i] = uint32(s.value - 1)
	}
	return true
}

// Reset empties the dictionary and keeps its memory.
func (d *Dictionary) Reset() {
	d.entries, d.texts, d.index.used = d.entries[:0], d.texts[:0], 0
	clear(d.index.slots)
}

// TextKey returns the key of an id that is not a number, given its position among such ids.
func TextKey(position uint32) Key { return textBit | uint64(position) }
