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
	zone    *events.Zone
	returns []int
	days    [1 << 11]dayInPeriod // remembers the calendar's answers
}

type dayInPeriod struct{ day, period int64 }

// NewWalker returns a walker whose periods are those of a time zone.
func (r *Retention) NewWalker(timezone string) (*Walker, error) {
	zone, err := events.NewZone(timezone)
	w := &Walker{Retention: r, zone: zone}
	w.days[0].period = r.Of(0) // The other entries are for day 0 too, which is never looked for in them.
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
	returns, count, last := w.returns[:len(times)], 0, -1
	for _, time := range times { // Each period is written, and kept if it is new, with no branch to mispredict.
		period := max(int(w.periodOf(time)-cohort), last)
		returns[count] = period
		count, last = count+int(uint(last-period)>>(bits.UintSize-1)), period
	}
	return History{cohort, returns[:count]}, true
}

func (w *Walker) periodOf(time int64) int64 {
	day := w.zone.DayOf(time)
	known := &w.days[uint64(day)%uint64(len(w.days))]
	if known.day != day {
		*known = dayInPeriod{day, w.Of(day)}
	}
	return known.period
}

// Returned reports whether a history counts in a period.
func (r *Retention) Returned(history History, period int) bool {
	at, found := slices.BinarySearch(history.Returns, period)
	return found || r.Mode == OnOrAfter && at < len(history.Returns)
}
