package retention

import (
	"time"

	"github.com/winnow-project/winnow/profiling/internal/events"
)

// Period is the length of a calendar's periods.
type Period string

// The periods.
const (
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// Calendar numbers consecutive periods.
type Calendar struct {
	Period    Period
	WeekStart time.Weekday
}

// Of returns the period that holds a day.
func (c Calendar) Of(day int64) int64 {
	switch c.Period {
	case Week:
		return events.FloorDiv(day-c.firstWeek(), 7)
	case Month:
		year, month, _ := events.Date(day).Date()
		return int64(year)*12 + int64(month-time.January)
	}
	return day
}

// Start returns the first day of a period.
func (c Calendar) Start(period int64) int64 {
	switch c.Period {
	case Week:
		return period*7 + c.firstWeek()
	case Month:
		return events.DayNumber(time.Date(0, time.January+time.Month(period), 1, 0, 0, 0, 0, time.UTC))
	}
	return period
}

// firstWeek returns the day on which week 0 begins. Day 0 was a Thursday.
func (c Calendar) firstWeek() int64 { return int64(c.WeekStart - time.Thursday) }
