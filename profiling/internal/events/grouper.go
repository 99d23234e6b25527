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
	// The times list by list, and where each list ends.
	grouped []int64
	ends    []uint32
}

func (g *grouper) visit(entities, streams int, idOf func(entity uint32) ids.ID, visit Visitor) error {
	if max(len(g.times), entities) > math.MaxUint32/MaxStreams {
		return errors.New("a few ids have more than 134 million events between them; is xxid the right column?")
	}
	g.group(entities * streams)
	timeline := make(Timeline, streams)
	var start uint32
	for entity := range entities {
		first := start
		for stream, end := range g.ends[entity*streams:][:streams] {
			timeline[stream], start = g.grouped[start:end], end
			sortTimes(timeline[stream])
		}
		if start == first {
			continue
		}
		if err := visit(idOf(uint32(entity)), timeline); err != nil {
			return err
		}
	}
	return nil
}

// group is a counting sort, which keeps each list in the order of its source: often that of time.
func (g *grouper) group(lists int) {
	ends, grouped := slices.Grow(g.ends[:0], lists)[:lists], slices.Grow(g.grouped[:0], len(g.times))[:len(g.times)]
	clear(ends)
	for _, list := range g.lists {
		ends[list]++
	}
	var start uint32
	for list, count := range ends {
		ends[list], start = start, start+count
	}
	times := g.times[:len(g.lists)]
	for i, list := range g.lists {
		grouped[ends[list]] = times[i]
		ends[list]++
	}
	g.ends, g.grouped = ends, grouped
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
