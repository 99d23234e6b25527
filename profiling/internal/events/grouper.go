package events

import (
	"errors"
	"math"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/ids"
)

// Timeline holds the times of one entity's events: for each stream, in ascending order.
type Timeline [][]int64

// Visitor is called for an entity. What it is given is valid until it returns.
type Visitor func(ids.ID, Timeline) error

// grouper makes timelines of events whose entities are numbered from 0.
type grouper struct {
	// For each event as it was read: its time, and its list, which is entity*streams + stream.
	times []int64
	lists []uint32
	// The times list by list, and where each list starts and the last one ends.
	grouped []int64
	bounds  []uint32
}

// visit passes over the entities before first, and counts the events of the others.
func (g *grouper) visit(first, entities, streams int, idOf func(entity uint32) ids.ID, visit Visitor) (seen Written, err error) {
	if max(len(g.times), entities) > math.MaxUint32/MaxStreams {
		return seen, errors.New("a few ids have more than 134 million events between them; is xxid the right column?")
	}
	inOrder := g.group(entities * streams)
	timeline, latest := make(Timeline, streams), int64(math.MinInt64)
	for entity := first; entity < entities; entity++ {
		bounds := g.bounds[entity*streams:][:streams+1]
		if bounds[0] == bounds[streams] {
			continue
		}
		for stream := range timeline {
			if timeline[stream] = g.grouped[bounds[stream]:bounds[stream+1]]; !inOrder {
				sortTimes(timeline[stream])
			}
			// For an empty list, this is another of the entity's events.
			latest = max(latest, g.grouped[max(bounds[stream+1], bounds[0]+1)-1])
		}
		if err := visit(idOf(uint32(entity)), timeline); err != nil {
			return seen, err
		}
	}
	return Written{Events: int64(len(g.times)) - int64(g.bounds[first*streams]), Latest: latest}, nil
}

// group is a counting sort, which keeps each list in the order of its source. It reports whether that is the order of time.
func (g *grouper) group(lists int) (inOrder bool) {
	g.bounds, g.grouped = slices.Grow(g.bounds[:0], lists+1)[:lists+1], slices.Grow(g.grouped[:0], len(g.times))[:len(g.times)]
	clear(g.bounds)
	ends, grouped, times := g.bounds[1:], g.grouped, g.times[:len(g.lists)]
	previous, signs := earliestTime, int64(0)
	for i, list := range g.lists {
		ends[list]++
		previous, signs = times[i], signs|(times[i]-previous)
	}
	var start uint32
	for list, count := range ends {
		ends[list], start = start, start+count
	}
	for i, list := range g.lists {
		end := ends[list]
		grouped[end], ends[list] = times[i], end+1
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
