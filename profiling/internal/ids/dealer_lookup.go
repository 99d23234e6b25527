package ids

import (
	"bytes"
	"unsafe"

	"github.com/winnow-project/winnow/internal/prefetch"
)

const (
	// dealtAtOnce is how many rows are looked up before their new ids are added, whose lines are then still in the cache.
	dealtAtOnce = 2048
	// rowsAhead is how long before it is read that memory is asked for. Fewer leave the processor waiting.
	rowsAhead = 96
	// linesAhead is how many more lines are asked for if a key's home and its neighbour are full.
	linesAhead = 2
)

// lookup is the memory for finding many ids in an index.
type lookup struct {
	// These are by row. The homes after the last row's are only prefetched, which cannot fail.
	keys [dealtAtOnce + rowsAhead]dealtKey
	// lows are those of the slots that were found, and otherwise 0.
	lows      [dealtAtOnce]uint64
	missed    [dealtAtOnce + 1]uint16
	addresses [linesAhead * dealtAtOnce]uintptr
}

// finder looks in the keys' homes, and then for the few that it has missed in the neighbouring lines.
type finder struct {
	lookup
	again       lookup
	againPlaces [dealtAtOnce]uint32
}

// probeNeighbours returns the rows that it misses too.
func (l *finder) probeNeighbours(x *dealerIndex, missed []uint16, places []uint32) []uint16 {
	if len(missed) == 0 {
		return missed
	}
	for i, row := range missed {
		l.again.keys[i] = l.keys[row]
		l.again.keys[i].home = nextLine(l.keys[row].home, l.keys[row].home)
	}
	misses := l.again.probe(x.lines, l.againPlaces[:len(missed)])
	for i, row := range missed {
		places[row], l.lows[row] = l.againPlaces[i], l.again.lows[i]
	}
	for i, at := range l.again.missed[:misses] {
		missed[i] = missed[at]
	}
	return missed[:misses]
}

// findAll sets the places of the rows whose keys have been set, and returns the rows that it has not found.
// It needs their texts only if a key is long, and otherwise takes nil.
func (l *finder) findAll(x *dealerIndex, texts [][]byte, places []uint32) []uint16 {
	missed := l.probeNeighbours(x, l.missed[:l.probe(x.lines, places)], places)
	if texts != nil {
		missed = l.verify(x, texts, missed)
	}
	addresses := l.addresses[:0]
	for _, row := range missed {
		if home := l.keys[row].home; x.lines[home].isFull() {
			for at, tried := nextLine(nextLine(home, home), home), 0; tried < linesAhead; at, tried = nextLine(at, home), tried+1 {
				addresses = append(addresses, uintptr(unsafe.Pointer(&x.lines[at])))
			}
		}
	}
	prefetch.Lines(addresses)
	unknown := missed[:0]
	for _, row := range missed {
		var text []byte
		if texts != nil {
			text = texts[row]
		}
		if key := l.keys[row]; x.lines[key.home].isFull() {
			var vacancy *dealtSlot
			if places[row], vacancy = x.find(key, text); vacancy == nil {
				continue
			}
		}
		unknown = append(unknown, row)
	}
	return unknown
}

// probeInGo looks for each key in its home, where nearly all are. It lists the rows that it misses, and counts them.
func (l *lookup) probeInGo(lines []dealtLine, places []uint32) (misses int) {
	const step = 16
	for row := range places {
		l.addresses[row] = uintptr(unsafe.Pointer(&lines[l.keys[row].home]))
	}
	asked := 0
	for row := range places {
		if ahead := min(row+rowsAhead, len(places)); row%step == 0 {
			prefetch.Lines(l.addresses[asked:ahead])
			asked = ahead
		}
		key, found, foundLow := l.keys[row], uint64(0), uint64(0)
		for i := range lineSlots {
			slot := &lines[key.home][i]
			rest := slot.rest.Load()
			if low := slot.peek(); (low^key.low)&key.compared()|uint64(uint32(rest)^key.high) == 0 {
				found, foundLow = rest, low
			}
		}
		places[row], l.lows[row], l.missed[misses] = uint32(found>>32), foundLow, uint16(row)
		misses += 1 - oneUnlessZero(found)
	}
	return misses
}

// verify adds to the missed rows those whose long text is not their slot's, though it has the same hash.
func (l *lookup) verify(x *dealerIndex, texts [][]byte, missed []uint16) []uint16 {
	const step = 8
	keys, lows := l.keys[:len(texts)], l.lows[:len(texts)]
	for first := -rowsAhead / 2; first < len(texts); first += step {
		var addresses [2 * step]uintptr
		for i, row := 0, first+rowsAhead/2; i < len(addresses) && row < len(texts); i, row = i+2, row+1 {
			if slab := int(lows[row] >> 32 >> slabBits); slab < len(x.slabs) {
				start := uintptr(unsafe.Pointer(unsafe.SliceData(x.slabs[slab]))) + uintptr(lows[row]>>32%slabBytes)
				addresses[i], addresses[i+1] = start, start+uintptr(len(texts[row])-1)
			}
		}
		prefetch.Lines(addresses[:])
		for row := max(first, 0); row < min(first+step, len(texts)); row++ {
			if key := &keys[row]; key.isLong() && lows[row] != 0 && !bytes.Equal(x.textAt(lows[row], key.high), texts[row]) {
				missed = append(missed, uint16(row))
			}
		}
	}
	return missed
}
