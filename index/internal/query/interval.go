package query

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema/pb"
)

// Interval reads x, =x, <x, <=x, >x, >=x, x..y, x.. or ..y for a number, bool or time field.
func (l *Language) Interval(field int, text string) (Interval, error) {
	kind := l.fields[field].Type
	if from, to, isRange := strings.Cut(text, ".."); isRange && text != ".." {
		first, last := Everything, Everything
		var err error
		if from != "" {
			first, err = l.literal(kind, from)
		}
		if to != "" && err == nil {
			last, err = l.literal(kind, to)
		}
		return Interval{first.Least, last.Greatest}, err
	}
	operand := strings.TrimPrefix(strings.TrimPrefix(text, "<"), "=")
	if after, greater := strings.CutPrefix(text, ">"); greater {
		operand = strings.TrimPrefix(after, "=")
	}
	x, err := l.literal(kind, operand)
	switch operator := text[:len(text)-len(operand)]; {
	case operator == "<" && x.Least == Everything.Least, operator == ">" && x.Greatest == Everything.Greatest:
		return nothing, err
	case operator == "<":
		return Interval{Everything.Least, x.Least - 1}, err
	case operator == "<=":
		return Interval{Everything.Least, x.Greatest}, err
	case operator == ">":
		return Interval{x.Greatest + 1, Everything.Greatest}, err
	case operator == ">=":
		return Interval{x.Least, Everything.Greatest}, err
	}
	return x, err
}

// literal returns the values that a text stands for: many for a day, and for an integer field none for 1.5,
// whose interval is from 2 to 1.
func (l *Language) literal(kind pb.IndexField_Type, text string) (Interval, error) {
	switch kind {
	case pb.IndexField_BOOL:
		if value, err := strconv.ParseBool(strings.ToLower(text)); err != nil {
			return nothing, fmt.Errorf("%q is neither true nor false", text)
		} else if value {
			return integers(1, 1), nil
		}
		return integers(0, 0), nil
	case pb.IndexField_TIME:
		return l.period(text)
	case pb.IndexField_INT:
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			return integers(value, value), nil
		}
		if value, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(value) < math.MaxInt64 {
			return integers(int64(math.Ceil(value)), int64(math.Floor(value))), nil
		}
	case pb.IndexField_FLOAT:
		if value, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(value) {
			return Interval{uint64(shard.FromFloat(value)), uint64(shard.FromFloat(value))}, nil
		}
	default:
		return nothing, fmt.Errorf("a %s field has no ranges", strings.ToLower(kind.String()))
	}
	return nothing, fmt.Errorf("%q is not a number that the field can hold", text)
}

func integers(least, greatest int64) Interval {
	return Interval{uint64(shard.FromInt(least)), uint64(shard.FromInt(greatest))}
}

var periods = []struct {
	layout              string
	years, months, days int
	length              time.Duration
}{
	{layout: "2006", years: 1},
	{layout: "2006-1", months: 1},
	{layout: "2006-1-2", days: 1},
	{layout: "2006-1-2T15:04", length: time.Minute},
	{layout: "2006-1-2T15:04Z07:00", length: time.Minute},
	{layout: "2006-1-2T15:04:05", length: time.Second},
	{layout: "2006-1-2T15:04:05Z07:00", length: time.Second},
}

// period returns the whole of a year, month, day, minute or second.
func (l *Language) period(text string) (Interval, error) {
	standard := strings.ReplaceAll(strings.ReplaceAll(text, "/", "-"), " ", "T")
	for _, period := range periods {
		start, err := time.ParseInLocation(period.layout, standard, l.location)
		switch {
		case err != nil:
			continue
		case strings.Contains(text, "."):
			return integers(start.UnixMicro(), start.UnixMicro()), nil
		case period.length > 0:
			return integers(start.UnixMicro(), start.Add(period.length).UnixMicro()-1), nil
		}
		day, _ := time.Parse(period.layout, standard)
		return integers(l.startOf(day), l.startOf(day.AddDate(period.years, period.months, period.days))-1), nil
	}
	return nothing, fmt.Errorf("%q is not a time such as 2024, 2024-05, 2024-05-31 or 2024-05-31T18:30", text)
}

// startOf returns the first microsecond of a date in the zone, even where clocks skip its midnight.
func (l *Language) startOf(date time.Time) int64 {
	start := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, l.location)
	if start.Day() != date.Day() {
		_, start = start.ZoneBounds()
	}
	return start.UnixMicro()
}
