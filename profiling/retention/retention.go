// Package retention puts entities in cohorts by the calendar period of their first event, and counts who returns in each later one.
package retention

import (
	"slices"

	"github.com/winnow-project/winnow/profiling/events"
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
}

// NewWalker returns a walker whose periods are those of a time zone.
func (r *Retention) NewWalker(zone *events.Zone) *Walker { return &Walker{Retention: r, zone: zone} }

// Walk returns an entity's history, if it is in a cohort. That is valid until the next call.
// A return that is earlier than the start does not count.
func (w *Walker) Walk(timeline events.Timeline) (history History, found bool) {
	if len(timeline[w.Start]) == 0 {
		return history, false
	}
	start := timeline[w.Start][0]
	unseen := w.zone.DayOf(start) // the first day of the periods that have no return yet
	cohort := w.Of(unseen)
	if cohort < w.FirstCohort || cohort > w.LastCohort {
		return history, false
	}
	w.returns = w.returns[:0]
	for _, time := range timeline[w.Return] {
		if day := w.zone.DayOf(time); day >= unseen && time >= start {
			period := w.Of(day)
			w.returns, unseen = append(w.returns, int(period-cohort)), w.Calendar.Start(period+1)
		}
	}
	return History{cohort, w.returns}, true
}

// Returned reports whether a history counts in a period.
func (r *Retention) Returned(history History, period int) bool {
	at, found := slices.BinarySearch(history.Returns, period)
	return found || r.Mode == OnOrAfter && at < len(history.Returns)
}
