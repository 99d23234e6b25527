package retention

import (
	"math"
	"math/bits"
	"slices"
)

// maxSheetPeriods keeps what a sheet has of an entity within a line of the processor's cache.
const maxSheetPeriods = 7 * 64

// Sheet finds the histories of many entities, numbered from 0, without grouping or sorting their events.
type Sheet struct {
	walker *Walker
	first  int64 // the period of the first mark
	width  int
	// Each entity has some cells: the time of its start, and then a bit for each period with a return.
	cells []int64
}

// NewSheet returns a sheet for events between two times, or nil if those are too many periods apart.
func (w *Walker) NewSheet(earliest, latest int64) *Sheet {
	first, last := w.periodOf(earliest)-1, w.periodOf(latest)+1 // Clocks have been set back over midnight.
	if last-first >= maxSheetPeriods {
		return nil
	}
	return &Sheet{walker: w, first: first, width: 2 + int(last-first)/64}
}

// Reset makes room for some entities that have no events.
func (s *Sheet) Reset(entities int) {
	s.cells = slices.Grow(s.cells[:0], entities*s.width)[:entities*s.width]
	clear(s.cells)
	for at := 0; at < len(s.cells); at += s.width {
		s.cells[at] = math.MaxInt64
	}
}

// Add takes events of a stream, in any order. Those of Start must all come before those of any other.
func (s *Sheet) Add(entities []uint32, times []int64, stream uint32) {
	if int(stream) == s.walker.Start {
		s.addStarts(entities, times)
	}
	if int(stream) == s.walker.Return {
		s.addReturns(entities, times)
	}
}

// Alike reports whether events between two times all count the same. They do within a period, if each is both a start and a return.
func (s *Sheet) Alike(earliest, latest int64) bool {
	w := s.walker
	period := w.periodOf(earliest)
	for time := earliest; w.Start == w.Return && w.periodOf(time) == period; {
		from, length := w.stretchOf(time).around(time)
		if time = from + length; length <= 0 || time > latest {
			return length > 0
		}
	}
	return false
}

// AddAt is Add for events that are alike with a time.
func (s *Sheet) AddAt(entities []uint32, time int64) {
	cells, width := s.cells, s.width
	cell, mark := s.markOf(time)
	for _, entity := range entities {
		at := int(entity) * width
		cells[at] = min(cells[at], time)
		cells[at+cell] |= mark
	}
}

func (s *Sheet) markOf(time int64) (cell int, mark int64) {
	period := uint(s.walker.periodOf(time) - s.first)
	return 1 + int(period/64), 1 << (period % 64)
}

func (s *Sheet) addStarts(entities []uint32, times []int64) {
	cells, width := s.cells, s.width
	for i, time := range times[:len(entities)] {
		start := &cells[int(entities[i])*width]
		*start = min(*start, time)
	}
}

func (s *Sheet) addReturns(entities []uint32, times []int64) {
	cells, width := s.cells, s.width
	var from, length int64 // of times that have the same mark
	var cell int
	var mark int64
	for i, time := range times[:len(entities)] {
		if uint64(time-from) >= uint64(length) {
			cell, mark = s.markOf(time)
			from, length = s.walker.stretchOf(time).around(time)
		}
		at := int(entities[i]) * width
		counted := mark
		if time < cells[at] {
			counted = 0
		}
		cells[at+cell] |= counted
	}
}

// History is Walk for one of the sheet's entities.
func (s *Sheet) History(entity int) (history History, found bool) {
	cells := s.cells[entity*s.width:][:s.width]
	if cells[0] == math.MaxInt64 {
		return history, false
	}
	cohort, returns := s.walker.periodOf(cells[0]), s.walker.returns[:0]
	for word, marks := range cells[1:] {
		for rest, first := uint64(marks), int(s.first-cohort)+64*word; rest != 0; rest &= rest - 1 {
			if period := first + bits.TrailingZeros64(rest); period >= 0 {
				returns = append(returns, period)
			}
		}
	}
	s.walker.returns = returns
	return History{cohort, returns}, cohort >= s.walker.FirstCohort && cohort <= s.walker.LastCohort
}
