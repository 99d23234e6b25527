package ids

import (
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow-project/winnow/profiling/xxid"
)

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
	d.entries, d.texts, d.vacant = d.entries[:0], d.texts[:0], nil
	d.dropIndex()
}

func (d *Dictionary) dropIndex() {
	if d.index.used > 0 {
		clear(d.index.slots)
	}
	d.index.used, d.indexed = 0, sync.Once{}
}

// Load fills the dictionary with a list of different ids, in its own memory.
func (d *Dictionary) Load(list []byte) error {
	d.Reset()
	return d.Extend(list)
}

// Extend adds a list of different ids, none of which is here yet.
func (d *Dictionary) Extend(list []byte) error {
	d.dropIndex()
	for at, start := 0, len(d.texts); at < len(list); {
		head, width := uint64(list[at]), 1
		if head >= 0x80 {
			head, width = Uvarint(list[at:])
		}
		length := head >> 1 & -(head & 1)
		if width <= 0 || length > uint64(len(list)-at-width) {
			return ErrCorrupt
		}
		entry := head >> 1
		if head&1 == 1 {
			if entry = textBit | uint64(start+at); len(d.texts) == start {
				d.texts = append(slices.Grow(d.texts, len(list)+len(list)/16), list...) // More are likely to be added.
			}
		}
		if head == vacancy {
			d.vacant = append(d.vacant, uint32(len(d.entries)))
		}
		d.entries, at = append(d.entries, entry), at+width+int(length)
	}
	return nil
}

// TextKey returns the key of an id that is not a number, given its position among such ids.
func TextKey(position uint32) Key { return textBit | uint64(position) }

// WarmBatch is the most ids that Warm takes.
const WarmBatch = 128

// Warm loads what adding each id to the dictionary of its partition will read. A look-up of a text misses
// the cache three times in a row: slot, entry, bytes. Taken step by step for many ids, the misses overlap.
// The dictionaries must have been filled by Add.
func Warm(partitioned []Dictionary, batch []ID) {
	var probes [WarmBatch]struct {
		in    *Dictionary
		value uint64 // a key, then an entry's number, then that entry
	}
	count, sum := 0, uint64(0)
	for _, id := range batch {
		if !id.IsNumber() {
			hash := xxhash.Sum64(id.Text)
			p := &probes[count]
			p.in, p.value = &partitioned[xxid.HashPartition(hash, len(partitioned))], hash|textBit
			count += oneUnlessZero(uint64(len(p.in.texts)))
		}
	}
	for _, p := range probes[:count] {
		sum += p.in.index.slots[p.in.index.home(p.value)].key
	}
	for i, p := range probes[:count] {
		probes[i].value = max(p.in.index.find(p.value).value, 1) - 1
	}
	for i, p := range probes[:count] {
		probes[i].value = p.in.entries[p.value]
	}
	for _, p := range probes[:count] {
		last := uint64(len(p.in.texts) - 1)
		offset := min(p.value&^textBit, last)
		sum += uint64(p.in.texts[offset]) + uint64(p.in.texts[min(offset+typicalTextBytes, last)])
	}
	partitioned[0].index.warmed = sum
}

// typicalTextBytes is the length of a UUID, which often lies in two cache lines.
const typicalTextBytes = 36
