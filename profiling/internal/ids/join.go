package ids

import (
	"slices"
	"sync"
)

// Index is the memory with which a dictionary finds its ids. The zero value has none.
type Index struct{ table table }

// Borrow has a dictionary that has not been searched yet use an index until the function that it returns is called.
func (d *Dictionary) Borrow(index *Index) (giveBack func()) {
	if d.index.slots != nil {
		return func() {}
	}
	d.index, d.indexed = index.table, sync.Once{}
	return func() {
		d.dropIndex()
		index.table, d.index = d.index, table{}
	}
}

// AddFrom is Add for the ids of another dictionary whose item in numbers is not 0. It replaces each such item by the id's
// number here, plus first. If areNew is set, none of them may be here yet.
//
// Two dictionaries that were filled from the same rows have most ids in the same order, so it tries the next number before it searches.
func (d *Dictionary) AddFrom(other *Dictionary, numbers []uint32, first uint32, areNew bool) {
	if areNew && d.index.used == 0 {
		d.entries, d.texts = slices.Grow(d.entries, len(other.entries)), slices.Grow(d.texts, len(other.texts))
		for i, entry := range other.entries {
			if numbers[i] != 0 {
				numbers[i] = first + d.assign(other.id(entry))
			}
		}
		d.indexed = sync.Once{}
		return
	}
	next := 0
	for i, entry := range other.entries {
		if numbers[i] == 0 {
			continue
		}
		id := other.id(entry)
		if next >= len(d.entries) || !d.is(d.entries[next], id) {
			known := len(d.entries)
			if number := int(d.Add(id)); number < known {
				next = number
			} else {
				numbers[i] = first + uint32(number)
				continue
			}
		}
		numbers[i] = first + uint32(next)
		next++
	}
}
