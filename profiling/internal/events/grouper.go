package events

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/winnow-project/winnow/internal/prefetch"
	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// Timeline holds the times of one entity's events: for each stream, in ascending order. But see Property.
type Timeline [][]int64

// Visitor is called for an entity. What it is given is valid until it returns.
type Visitor func(ids.ID, Timeline) error

// grouper makes timelines of events whose entities are numbered from 0. It deals the entities out to piles
// by the low bits of their numbers, so that each pile is then sorted within the processor's cache.
type grouper struct {
	piles    [][]listedTime
	pileBits uint
	width    uint32 // how many lists a timeline has
	// These are for one pile: its times list by list, where each list starts and the last one ends, and each list's last time.
	grouped []int64
	bounds  []uint32
	last    []int64
}

// listedTime is a time, or a value, in one of a pile's lists. Those of an entity lie together.
type listedTime struct {
	time int64
	list uint32
}

// begin prepares for about some events.
func (g *grouper) begin(events, width int) {
	const pileEvents, mostPileBits = 16 << 10, 8
	g.pileBits, g.width = uint(min(bits.Len(uint(events/pileEvents)), mostPileBits)), uint32(width)
	g.piles = slices.Grow(g.piles[:0], 1<<g.pileBits)[:1<<g.pileBits]
	for i, pile := range g.piles {
		g.piles[i] = slices.Grow(pile[:0], events>>g.pileBits)
	}
}

// add puts some times in one list of their entities.
func (g *grouper) add(entities []uint32, times []int64, list uint32) {
	const atOnce, bytesAhead = 64, 256
	var ahead [atOnce]uintptr // The processor does not foresee so many streams of writes.
	piles, shift, width := g.piles, g.pileBits&31, g.width
	for len(entities) > 0 {
		some := entities[:min(atOnce, len(entities))]
		for i, time := range times[:len(some)] {
			pile := &piles[int(some[i])&(len(piles)-1)]
			*pile = append(*pile, listedTime{time, some[i]>>shift*width + list})
			ahead[i%atOnce] = uintptr(unsafe.Pointer(&(*pile)[len(*pile)-1])) + bytesAhead
		}
		prefetch.Lines(ahead[:len(some)])
		entities, times = entities[len(some):], times[len(some):]
	}
}

// visit passes over the entities before first.
func (g *grouper) visit(first, entities, streams int, idOf func(entity uint32) ids.ID, visit Visitor) error {
	lists, inPile := int(g.width), entities>>g.pileBits+1
	timeline := make(Timeline, lists)
	for number, pile := range g.piles {
		if max(len(pile), inPile) > math.MaxUint32/max(MaxStreams, lists) {
			return errors.New("a few ids have over a hundred million events between them; is xxid the right column?")
		}
		inOrder := g.group(pile, inPile*lists)
		for entity, bounds := number, g.bounds; entity < entities; entity, bounds = entity+len(g.piles), bounds[lists:] {
			if bounds[0] == bounds[lists] || entity < first {
				continue
			}
			for list := range timeline {
				if timeline[list] = g.grouped[bounds[list]:bounds[list+1]]; !inOrder && lists == streams {
					sortTimes(timeline[list])
				}
			}
			if err := visit(idOf(uint32(entity)), timeline); err != nil {
				return err
			}
		}
	}
	return nil
}

// group is a counting sort, which keeps each list in the order of its source. It reports whether that is the order of time.
func (g *grouper) group(pile []listedTime, lists int) (inOrder bool) {
	g.bounds, g.last = slices.Grow(g.bounds[:0], lists+1)[:lists+1], slices.Grow(g.last[:0], lists)[:lists]
	g.grouped = slices.Grow(g.grouped[:0], len(pile))[:len(pile)]
	clear(g.bounds)
	ends, grouped, last, signs := g.bounds[1:], g.grouped, g.last[:len(g.bounds)-1], int64(0)
	for _, event := range pile {
		ends[event.list]++
	}
	var start uint32
	for list, count := range ends {
		ends[list], last[list], start = start, earliestTime, start+count
	}
	for _, event := range pile {
		end := ends[event.list]
		signs |= event.time - last[event.list]
		grouped[end], ends[event.list], last[event.list] = event.time, end+1, event.time
	}
	return signs >= 0
}

// sortTimes is an insertion sort, for lists that are short or nearly in order. It hands over any other.
func sortTimes(times []int64) {
	moves := 8*len(times) + 256
	for i := 1; i < len(times); i++ {
		time, at := times[i], i
		for ; at > 0 && times[at-1] > time; at-- {
			times[at] = times[at-1]
		}
		times[at] = time
		if moves -= i - at; moves < 0 {
			slices.Sort(times)
			return
		}
	}
}
