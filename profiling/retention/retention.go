// Package retention puts entities in cohorts by the calendar period of their first event, and counts who returns in each later one.
package retention

import (
	"math/bits"
	"slices"

	"github.com/winnow-project/winnow/profiling/internal/events"
)

// Mode says what counts as having returned in a period.
type Mode string

// The modes.
const (
	On        Mode = "on"
	OnOrAfter Mode = "on_or_after"
)

// Retention is a checked retention table. It survives encoding as JSON.
type Retention struct {
	Calendar
	Mode Mode
	// Start and Return are streams.
	Start, Return int
	// FirstCohort and LastCohort are periods of the calendar.
	FirstCohort, LastCohort int64
	// Periods is the last period to report, or 0 for all.
	Periods int
}

// History is what one entity did.
type History struct {
	Cohort int64
	// Returns lists the periods with a return in ascending order, counted from the cohort's.
	Returns []int
}

// Walker finds entities' histories. It is not safe for concurrent use.
type Walker struct {
	*Retention
	zone      *events.Zone
	returns   []int
	stretches [1 << 12]stretch // remembers the calendar's answers
}

// stretch is one of events.StretchOf. Its times are in period, and from next on in the one after.
type stretch struct{ number, period, next int64 }

func (s *stretch) periodOf(time int64) int64 { return s.period + 1 + (time-s.next)>>63 }

// around returns the times that the stretch knows to be in the period of one, which may be none.
func (s *stretch) around(time int64) (from, length int64) {
	from, end := events.StartOfStretch(s.number), events.StartOfStretch(s.number+1)
	switch {
	case s.number != events.StretchOf(time):
		return 0, 0
	case time < s.next:
		return from, min(end, s.next) - from
	}
	return s.next, end - s.next
}

// NewWalker returns a walker whose periods are those of a time zone.
func (r *Retention) NewWalker(timezone string) (*Walker, error) {
	zone, err := events.NewZone(timezone)
	w := &Walker{Retention: r, zone: zone}
	w.stretches[0].number = 1 // The other entries are for stretch 0, which is never looked for in them.
	return w, err
}

// Walk returns an entity's history, if it is in a cohort. That is valid until the next call.
// A return that is earlier than the start does not count.
func (w *Walker) Walk(timeline [][]int64) (history History, found bool) {
	if len(timeline[w.Start]) == 0 {
		return history, false
	}
	start := timeline[w.Start][0]
	cohort := w.periodOf(start)
	if cohort < w.FirstCohort || cohort > w.LastCohort {
		return history, false
	}
	times := timeline[w.Return]
	for len(times) > 0 && times[0] < start {
		times = times[1:]
	}
	w.returns = slices.Grow(w.returns[:0], len(times))
	returns, count, last, signs := w.returns[:len(times)], 0, -1, 0
	for _, time := range times { // Each period is written, and kept if it is new, with no branch to mispredict.
		known := w.stretchOf(time)
		absolute := known.periodOf(time)
		if known.number != events.StretchOf(time) {
			absolute = w.periodOf(time)
		}
		period := int(absolute - cohort)
		returns[count] = period
		count, last, signs = count+int(uint((last-period)|(period-last))>>(bits.UintSize-1)), period, signs|(period-last)
	}
	if returns = returns[:count]; signs < 0 { // The clocks were set back over midnight.
		slices.Sort(returns)
		returns = slices.DeleteFunc(slices.Compact(returns), func(period int) bool { return period < 0 })
	}
	return History{cohort, returns}, true
}

// stretchOf returns the entry that remembers a time's stretch, if any does.
func (w *Walker) stretchOf(time int64) *stretch {
	return &w.stretches[uint64(events.StretchOf(time))%uint64(len(w.stretches))]
}

func (w *Walker) periodOf(time int64) int64 {
	known, number := w.stretchOf(time), events.StretchOf(time)
	if known.number != number {
		day, next, steady := w.zone.DayAt(number)
		if !steady {
			return w.Of(w.zone.DayOf(time))
		}
		if w.Of(day+1) == w.Of(day) {
			next += events.Day // That is after the stretch.
		}
		*known = stretch{number, w.Of(day), next}
	}
	return known.periodOf(time)
}

// Returned reports whether a history counts in a period.
func (r *Retention) Returned(history History, period int) bool {
	at, found := slices.BinarySearch(history.Returns, period)
	return found || r.Mode == OnOrAfter && at < len(history.Returns)
}
