package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	daysInWeek = 7
	// historyDays is how many days, up to a run's, show what is usual for a source.
	historyDays = 8 * daysInWeek
	// dormantDays is the age from which rows say nothing about today. A column of birthdays has no younger ones.
	dormantDays = 365
	// thinFactor is how many times fewer rows than usual make a day thin.
	thinFactor = 10
	// busyRows is the usual number of rows from which an empty day is no chance.
	busyRows = 10

	gapSeparator = ".."
)

// Days counts a source's rows by day, as YYYY-MM-DD. A day that was counted and has none is there with 0.
type Days = map[string]int64

// withRows returns the days that have rows, in order.
func withRows(d Days) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(day string) bool { return d[day] == 0 })
}

// Expectation is what a run asks of a source's dates.
type Expectation struct {
	Source string
	Day    time.Time
	// Columns are those that may date the rows. If Declared is set, there is one, and the user has named it.
	Columns  []string
	Declared bool
	// Gaps are the days, and the ranges FIRST..LAST, that the user has recorded as really empty or thin.
	Gaps []string
}

// CheckGap fails unless text is a day or a range of days.
func CheckGap(text string) error {
	first, last := splitGap(text)
	_, firstErr := time.Parse(time.DateOnly, first)
	_, lastErr := time.Parse(time.DateOnly, last)
	if firstErr != nil || lastErr != nil || last < first {
		return fmt.Errorf("%q is not a day such as 2024-12-25, or a range such as 2024-12-24..2025-01-01", text)
	}
	return nil
}

func splitGap(text string) (first, last string) {
	first, last, isRange := strings.Cut(text, gapSeparator)
	if !isRange {
		last = first
	}
	return strings.TrimSpace(first), strings.TrimSpace(last)
}

func (e Expectation) isGap(day string) bool {
	return slices.ContainsFunc(e.Gaps, func(gap string) bool {
		first, last := splitGap(gap)
		return first <= day && day <= last
	})
}

// Judge looks for missing data in the counts of each column. The error is for a declared
// column that has no rows on the run's day. Each flag is a doubt that should block a delivery.
func (e Expectation) Judge(counts map[string]Days) (flags []string, err error) {
	for _, column := range slices.Sorted(maps.Keys(counts)) {
		c := e.calendar(counts[column])
		daily := c.isDaily(e.Declared)
		day := dayText(e.Day)
		if e.Declared && counts[column][day] == 0 && !e.isGap(day) && (!daily || !c.closed[e.Day.Weekday()]) {
			return nil, e.emptyDayError(column, counts[column])
		}
		if daily {
			flags = append(flags, e.flagLastWeek(column, counts[column], c)...)
		}
	}
	return flags, nil
}

func (e Expectation) emptyDayError(column string, counts Days) error {
	filled, day := withRows(counts), dayText(e.Day)
	if len(filled) == 0 {
		return fmt.Errorf("source %s has no row with a date in %s up to the run's day, %s; "+
			"if it has such rows, declare the column's type and `date_format`", e.Source, column, day)
	}
	return &LateError{Source: e.Source, Column: column, Day: day, Newest: filled[len(filled)-1]}
}

// LateError reports a source whose rows end before the run's day.
type LateError struct{ Source, Column, Day, Newest string }

func (e *LateError) Error() string {
	return fmt.Sprintf("source %s does not reach the run's day, %s: its newest %s up to then is %s. Wait for the data, or use %[4]s as the date. "+
		"If the day really has no rows, add it to sources.%[1]s.gaps", e.Source, e.Day, e.Column, e.Newest)
}

func (e Expectation) flagLastWeek(column string, counts Days, c *calendar) (flags []string) {
	var empty []string
	for back := daysInWeek - 1; back >= 0; back-- {
		date := e.Day.AddDate(0, 0, -back)
		day := dayText(date)
		if !date.After(c.filled[0].date) || c.closed[date.Weekday()] || e.isGap(day) { // A source's first day may be a part of one.
			continue
		}
		if rows, usual := counts[day], c.usualOn(date); rows == 0 {
			empty = append(empty, day)
		} else if rows*thinFactor < usual {
			flags = append(flags, fmt.Sprintf("source %s has few rows with %s on %s: %d, where %d are usual (if that is right, add the day to its `gaps`)",
				e.Source, column, day, rows, usual))
		}
	}
	if len(empty) == 0 {
		return flags
	}
	advice := "if that is right, add the days to its `gaps`"
	if !e.Declared {
		advice += ", or give it `date: none`"
	}
	return append(flags, fmt.Sprintf("source %s has no rows with %s on %s (%s)", e.Source, column, strings.Join(empty, ", "), advice))
}

// calendar is the pattern of one column's days, from its first with rows to its last. Recorded gaps are left out.
type calendar struct {
	filled []filledDay
	// holes are the stretches of empty days between them.
	holes [][]time.Weekday
	// closed marks the weekdays that are ordinarily empty.
	closed [daysInWeek]bool
}

type filledDay struct {
	date time.Time
	rows int64
}

func (e Expectation) calendar(counts Days) *calendar {
	c := &calendar{}
	var hole []time.Weekday
	for date := e.Day.AddDate(0, 0, -dormantDays); !date.After(e.Day); date = date.AddDate(0, 0, 1) {
		switch day := dayText(date); {
		case e.isGap(day):
		case counts[day] > 0:
			c.filled, c.holes = append(c.filled, filledDay{date, counts[day]}), append(c.holes, hole)
			hole = nil
		case len(c.filled) > 0:
			hole = append(hole, date.Weekday())
		}
	}
	c.findClosedWeekdays()
	return c
}

// findClosedWeekdays takes those that were empty at least twice, and more than twice as often as they were not.
// One is enough for a weekday on which a busy source has only a handful of rows, as it may have none by chance.
func (c *calendar) findClosedWeekdays() {
	var filled [daysInWeek][]int64
	var empty [daysInWeek]int
	for _, day := range c.filled {
		filled[day.date.Weekday()] = append(filled[day.date.Weekday()], day.rows)
	}
	for _, hole := range c.holes {
		if len(hole) < daysInWeek { // A longer one is an outage or a holiday, and no habit.
			for _, weekday := range hole {
				empty[weekday]++
			}
		}
	}
	for weekday, rows := range filled {
		usual := lowerMedian(rows)
		quiet := len(rows) >= 2 && usual < busyRows && usual*thinFactor < c.usual()
		c.closed[weekday] = empty[weekday] >= 2 && empty[weekday] > 2*len(rows) || quiet && empty[weekday] > 0
	}
}

// isDaily reports whether an empty day is news. That takes more evidence if the user has not declared the column,
// and most if it has few rows a day, as a list of opt-outs has.
func (c *calendar) isDaily(declared bool) bool {
	const (
		workdays      = 5
		leastBusyDays = 3
	)
	filled, busy := len(c.filled), c.usual() >= busyRows
	missing, longest := c.missingDays()
	if filled >= daysInWeek || declared && busy { // One outage must not hide itself.
		missing -= longest
	}
	switch {
	case declared:
		return filled > 0 && missing <= filled && c.openWeekdays() > 0
	case c.openWeekdays() < workdays:
		return false
	case busy:
		return filled >= leastBusyDays && 4*missing <= filled
	}
	return filled >= workdays && missing == 0
}

// missingDays counts the empty days on open weekdays, and those of them in the longest hole.
func (c *calendar) missingDays() (all, longest int) {
	for _, hole := range c.holes {
		missing := 0
		for _, weekday := range hole {
			if !c.closed[weekday] {
				missing++
			}
		}
		all, longest = all+missing, max(longest, missing)
	}
	return all, longest
}

func (c *calendar) openWeekdays() (open int) {
	for _, closed := range c.closed {
		if !closed {
			open++
		}
	}
	return open
}

func (c *calendar) usual() int64 {
	rows := make([]int64, len(c.filled))
	for i, day := range c.filled {
		rows[i] = day.rows
	}
	return lowerMedian(rows)
}

// usualOn goes by the same weekday in other weeks, as weekends may be quiet. One such day alone may have been a peak.
func (c *calendar) usualOn(date time.Time) int64 {
	var rows []int64
	for _, day := range c.filled {
		if day.date.Weekday() == date.Weekday() && !day.date.Equal(date) {
			rows = append(rows, day.rows)
		}
	}
	if len(rows) < 2 {
		rows = append(rows, c.usual())
	}
	return lowerMedian(rows)
}

func lowerMedian(numbers []int64) int64 {
	if len(numbers) == 0 {
		return 0
	}
	slices.Sort(numbers)
	return numbers[(len(numbers)-1)/2]
}

func dayText(day time.Time) string { return day.Format(time.DateOnly) }
