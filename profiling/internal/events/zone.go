package events

import (
	"time"

	"github.com/winnow-project/winnow/schema/spelling"
)

// Times are microseconds since 1970, and days are counted from 1 January 1970.
const (
	Second int64 = 1_000_000
	Day          = 86_400 * Second
)

// Zone converts between instants and the clocks of a time zone. It is not safe for concurrent use.
type Zone struct {
	location  *time.Location
	byInstant offsetCache
	byReading offsetCache
}

// NewZone returns the zone with an IANA name.
func NewZone(name string) (*Zone, error) {
	location, err := time.LoadLocation(name)
	z := &Zone{location: location}
	z.byInstant.offset, z.byReading.offset = z.offsetAt, z.offsetOfReading
	return z, err
}

// Instant returns when the zone's clocks showed a reading. As in DuckDB, a reading
// that occurs twice is the later instant, and one that is skipped has the earlier offset.
func (z *Zone) Instant(reading int64) int64 { return reading - z.byReading.get(reading) }

// toInstants replaces each reading by its Instant.
func (z *Zone) toInstants(readings []int64) {
	if z.location == time.UTC {
		return
	}
	for i, reading := range readings {
		readings[i] = z.Instant(reading)
	}
}

// DayOf returns the zone's day at an instant.
func (z *Zone) DayOf(instant int64) int64 { return FloorDiv(instant+z.byInstant.get(instant), Day) }

// StretchOf numbers stretches of 19 hours, which is less than a day.
func StretchOf(instant int64) int64 { return instant >> stretchBits }

// StartOfStretch returns the first instant of a stretch.
func StartOfStretch(stretch int64) int64 { return stretch << stretchBits }

// DayAt returns the day on which a stretch begins, and when the next day does. That holds only if the clocks are steady in it.
func (z *Zone) DayAt(stretch int64) (day, next int64, steady bool) {
	first, last := stretch<<stretchBits, (stretch+1)<<stretchBits-1
	day, offset := z.DayOf(first), z.offsetAt(first)
	return day, (day+1)*Day - offset, offset == z.offsetAt(last)
}

// StartOf returns the first instant of a day, which is not always at midnight.
func (z *Zone) StartOf(day int64) int64 {
	return spelling.StartOfDay(time.UnixMicro(day*Day).UTC(), z.location).UnixMicro()
}

func (z *Zone) offsetAt(instant int64) int64 {
	_, seconds := time.UnixMicro(instant).In(z.location).Zone()
	return int64(seconds) * Second
}

func (z *Zone) offsetOfReading(reading int64) int64 {
	if later := z.offsetAt(reading + Day); z.offsetAt(reading-later) == later {
		return later
	}
	return z.offsetAt(reading - Day)
}

// DayNumber returns the number of a date that is given as midnight UTC.
func DayNumber(date time.Time) int64 { return FloorDiv(date.UnixMicro(), Day) }

// Date is the inverse of DayNumber.
func Date(day int64) time.Time { return time.UnixMicro(day * Day).UTC() }

// FloorDiv divides by a positive number and rounds down, also before 1970.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// offsetCache remembers the stretches of 19 hours in which an offset does not change. No zone changes twice in one.
type offsetCache struct {
	offset    func(int64) int64
	stretches [1 << 12]stretch
}

type stretch struct {
	number, offset int64
	steady         bool
}

const stretchBits = 36

func (c *offsetCache) get(at int64) int64 {
	number := at >> stretchBits
	s := &c.stretches[uint64(number)%uint64(len(c.stretches))]
	if s.number != number || !s.steady {
		return c.fill(s, at)
	}
	return s.offset
}

func (c *offsetCache) fill(s *stretch, at int64) int64 {
	number := at >> stretchBits
	first := c.offset(number << stretchBits)
	*s = stretch{number, first, first == c.offset((number+1)<<stretchBits-1)}
	return c.offset(at)
}
