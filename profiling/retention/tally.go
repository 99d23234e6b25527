package retention

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/winnow-project/winnow/profiling/internal/events"
)

// MaxCells limits the cells of a result, groups included. Eight years of days fit.
const MaxCells = 5_000_000

// ErrTooLarge reports a table with more than MaxCells.
var ErrTooLarge = fmt.Errorf("the table would have more than %d cells: limit it with `periods`, `from` or an earlier date, "+
	"choose a longer period, or check the events for a stray date", MaxCells)

// Tally adds up histories. The zero value is empty.
type Tally struct {
	Cohorts map[int64]*Counts

	last       *Counts // of the cohort lastNumber. Entities tend to come in the order in which they were first seen.
	lastNumber int64
}

// Counts is the tally of one cohort.
type Counts struct {
	Size uint64
	// Periods counts those who returned in each period or, in the mode OnOrAfter, did so for the last time.
	Periods []uint64
}

func (t *Tally) cohort(number int64) *Counts {
	if t.last != nil && t.lastNumber == number {
		return t.last
	}
	counts := t.Cohorts[number]
	if counts == nil {
		if counts = new(Counts); t.Cohorts == nil {
			t.Cohorts = map[int64]*Counts{}
		}
		t.Cohorts[number] = counts
	}
	t.last, t.lastNumber = counts, number
	return counts
}

func (c *Counts) extend(periods int) (added int) {
	if added = max(periods-len(c.Periods), 0); added > 0 {
		c.Periods = append(c.Periods, make([]uint64, added)...)
	}
	return added
}

// Add counts a history, and returns how many cells that added to the tally.
func (r *Retention) Add(t *Tally, history History) (cells int) {
	counts, returns := t.cohort(history.Cohort), history.Returns
	counts.Size++
	if r.Mode == OnOrAfter && len(returns) > 0 {
		returns = returns[len(returns)-1:]
	}
	for len(returns) > 0 && r.Periods > 0 && returns[len(returns)-1] > r.Periods {
		if returns = returns[:len(returns)-1]; r.Mode == OnOrAfter {
			returns = []int{r.Periods}
		}
	}
	if len(returns) > 0 {
		cells = counts.extend(returns[len(returns)-1] + 1)
	}
	for _, period := range returns {
		counts.Periods[period]++
	}
	return cells
}

// Merge adds the tally of other entities.
func (t *Tally) Merge(other *Tally) {
	for number, theirs := range other.Cohorts {
		counts := t.cohort(number)
		counts.Size += theirs.Size
		counts.extend(len(theirs.Periods))
		for period, count := range theirs.Periods {
			counts.Periods[period] += count
		}
	}
}

// Result is a retention table.
type Result struct {
	Period Period `json:"period"`
	Mode   Mode   `json:"mode"`
	Table
	// Groups breaks the table down by a grouped tag, from the largest group to the smallest.
	Groups []Group `json:"groups,omitempty"`
}

// Group is the table of one member of a grouped tag, or for "" of the entities that are in none.
type Group struct {
	Member string `json:"member"`
	Table
}

// Table lists the cohorts that have members, from the oldest.
type Table struct {
	Cohorts []Cohort `json:"cohorts"`
	// Average is, for each period, the share that returned among the cohorts for which it is over, or nil if there are none.
	Average []*float64 `json:"average"`
}

// Size counts the entities in all cohorts.
func (t Table) Size() (size uint64) {
	for _, cohort := range t.Cohorts {
		size += cohort.Size
	}
	return size
}

// Cohort is the entities that started in one period.
type Cohort struct {
	Start    string   `json:"start"` // YYYY-MM-DD
	Size     uint64   `json:"size"`
	Returned []uint64 `json:"returned"`
	// Complete is how many periods of Returned are over.
	Complete int `json:"complete"`
}

// Horizon says how far the events go.
type Horizon struct {
	// Last is the last day that they cover, and Open the first day that may get more.
	Last, Open int64
}

func (r *Retention) periods(cohort int64, horizon Horizon) int {
	periods := max(int(r.Of(horizon.Last)-cohort), 0) + 1
	if r.Periods > 0 {
		return min(periods, r.Periods+1)
	}
	return periods
}

// Cells returns how many cells a tally's table has.
func (r *Retention) Cells(t *Tally, horizon Horizon) (cells int) {
	for number := range t.Cohorts {
		cells += r.periods(number, horizon)
	}
	return cells
}

// Table returns the cohorts that a tally counted, each with its periods up to the horizon.
func (r *Retention) Table(t *Tally, horizon Horizon) Table {
	cohorts := []Cohort{}
	for _, number := range slices.Sorted(maps.Keys(t.Cohorts)) {
		returned := make([]uint64, r.periods(number, horizon))
		copy(returned, t.Cohorts[number].Periods)
		for period := len(returned) - 2; r.Mode == OnOrAfter && period >= 0; period-- {
			returned[period] += returned[period+1]
		}
		cohorts = append(cohorts, Cohort{
			Start: events.Date(r.Calendar.Start(number)).Format(time.DateOnly), Size: t.Cohorts[number].Size,
			Returned: returned, Complete: min(max(int(r.Of(horizon.Open)-number), 0), len(returned)),
		})
	}
	return Table{cohorts, average(cohorts)}
}

func average(cohorts []Cohort) []*float64 {
	if len(cohorts) == 0 {
		return []*float64{}
	}
	shares := make([]*float64, len(cohorts[0].Returned))
	returned, sizes := make([]uint64, len(shares)), make([]uint64, len(shares))
	for _, cohort := range cohorts {
		for period, count := range cohort.Returned[:cohort.Complete] {
			returned[period] += count
			sizes[period] += cohort.Size
		}
	}
	for period, size := range sizes {
		if size > 0 {
			shares[period] = new(float64(returned[period]) / float64(size))
		}
	}
	return shares
}
