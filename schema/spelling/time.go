package spelling

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// Order says which of day and month a reading takes first, where a date could have either.
type Order uint8

// The orders, as bits so that evidence adds up.
const (
	DayFirst Order = 1 << iota
	MonthFirst
)

// Moment is one reading of a date or time.
type Moment struct {
	// Time is in UTC unless Zoned.
	Time time.Time
	// Strptime is the SQL pattern that gives this reading. It is empty for ISO 8601, which SQL casts.
	Strptime string
	Order    Order
	Clock    bool
	Zoned    bool
	// ZoneApart is set if SQL has to cut the zone off with ZonePattern. Strptime is then for what remains.
	ZoneApart bool
}

// In returns the instant, taking a time with no zone to be in location.
func (m Moment) In(location *time.Location) time.Time {
	switch {
	case m.Zoned || location == nil || location == time.UTC:
		return m.Time
	case m.Clock:
		return onClockOf(location, m.Time)
	}
	return StartOfDay(m.Time, location)
}

type knownDate struct {
	*DateFormat
	needs string // text that every such date holds, to spare failed parses
	order Order
}

var (
	// ErrNotTime is the error for text with no reading as a date or time.
	ErrNotTime = &Error{Cause: "is not a date or time", Fix: "write it as 2024-01-31 10:00:00, or " + Option("date_format", "PATTERN")}
	// ErrDayOrMonth is the error for a date such as 01/02/2024.
	ErrDayOrMonth = &Error{
		Cause:     "may have the day or the month first",
		Fix:       Option("date_format", "dd/MM/yyyy or MM/dd/yyyy"),
		Ambiguous: true,
	}

	isoLayouts = []string{
		"2006-1-2", "2006-1-2 15:04:05", "2006-1-2 15:04:05Z07:00", "2006-1-2 15:04",
		"2006-1-2 15:04:05Z07", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04Z07:00", "2006-1-2 15:04Z0700",
	}
	clocks = []DateFormat{
		{}, {layout: " 15:04:05", strptime: " %H:%M:%S"}, {layout: " 15:04", strptime: " %H:%M"},
		{layout: " 3:04:05 PM", strptime: " %I:%M:%S %p"}, {layout: " 3:04 PM", strptime: " %I:%M %p"},
		{layout: ", 15:04:05", strptime: ", %H:%M:%S"}, {layout: ", 3:04:05 PM", strptime: ", %I:%M:%S %p"},
		{layout: "T15:04:05", strptime: "T%H:%M:%S"}, {layout: ":15:04:05", strptime: ":%H:%M:%S"},
	}
	knownDates = sync.OnceValue(func() []knownDate {
		known := func(pattern, needs string, order Order) knownDate {
			return knownDate{mustParseDateFormat(pattern), needs, order}
		}
		return []knownDate{
			known("d/M/yyyy", "/", DayFirst), known("M/d/yyyy", "/", MonthFirst), known("yyyy/M/d", "/", 0),
			known("d-M-yyyy", "-", DayFirst), known("M-d-yyyy", "-", MonthFirst), known("d-MMM-yyyy", "-", 0),
			known("yyyy-M-d", "-", 0), known("d.M.yyyy", ".", 0), known("yyyy.M.d", ".", 0), known("yyyy年M月d日", "年", 0),
			known("d MMM yyyy", " ", 0), known("d MMMM yyyy", " ", 0), known("MMM d, yyyy", ",", 0), known("MMMM d, yyyy", ",", 0),
			known("EEE, d MMM yyyy", ",", 0), known("EEE MMM d yyyy", " ", 0), known("d/MMM/yyyy", "/", 0),
		}
	})
)

const maxTimeLength = 80

// Time reads a date or time that has one reading.
func (s *Style) Time(text string) (Moment, error) {
	var buffer [2]Moment
	readings := s.AppendReadings(buffer[:0], text)
	if s.Order != 0 {
		readings = slices.DeleteFunc(readings, func(m Moment) bool { return m.Order&^s.Order != 0 })
	}
	switch {
	case len(readings) == 0:
		return Moment{}, NotTime(text)
	case len(readings) > 1 && !readings[0].Time.Equal(readings[1].Time):
		return Moment{}, ErrDayOrMonth
	}
	return readings[0], nil
}

// AppendReadings appends the readings of text as a date or time: none, one, or one for each Order.
func (s *Style) AppendReadings(readings []Moment, text string) []Moment {
	if len(text) > maxTimeLength {
		return readings
	}
	if s.Dates != nil {
		if moment, ok := s.Dates.read(s, text); ok {
			return append(readings, moment)
		}
	}
	if moment, ok := readISO(text); ok {
		return append(readings, moment)
	}
	if clock, zone := cutZone(text); zone != nil {
		before := len(readings)
		readings = s.AppendReadings(readings, clock)
		for i := before; i < len(readings); i++ {
			readings[i].Time, readings[i].Zoned, readings[i].ZoneApart = onClockOf(zone, readings[i].Time), true, true
		}
		return readings
	}
	for _, date := range knownDates() {
		// A declared pattern settles the order: a date that contradicts it is no date.
		if !strings.Contains(text, date.needs) || date.order != 0 && s.Dates != nil && s.Dates.EpochUnit == 0 {
			continue
		}
		if moment, ok := date.read(s, text); ok {
			moment.Order = date.order
			readings = append(readings, moment)
			if date.order != DayFirst {
				break
			}
		}
	}
	return readings
}

// PostgreSQL writes these for "no end" and "no start", and SQL casts them.
const (
	NoEnd   = "infinity"
	NoStart = "-infinity"
)

func readISO(text string) (Moment, bool) {
	switch text {
	case NoEnd:
		text = "9999-12-31"
	case NoStart:
		text = "0001-01-01"
	}
	if len(text) < len("2006-1-2") || text[4] != '-' {
		return Moment{}, false
	}
	// BigQuery's spelling is common enough to be spared ZonePattern, and SQL casts it.
	if clock, isUTC := strings.CutSuffix(text, " UTC"); isUTC && strings.Count(clock, ":") == 2 {
		text = clock + "Z"
	}
	text = strings.Replace(text, "T", " ", 1)
	layouts := isoLayouts[:1]
	if strings.Contains(text, ":") {
		layouts = isoLayouts[1:]
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil && !strings.ContainsRune(text, ',') {
			return Moment{Time: t, Clock: len(layouts) > 1, Zoned: strings.Contains(layout, "Z")}, true
		}
	}
	return Moment{}, false
}

// read tries the format alone, and followed by each usual way to write the time of day.
func (f *DateFormat) read(style *Style, text string) (Moment, bool) {
	if f.EpochUnit != 0 {
		count, err := style.Int(text)
		if digits, points := countDigits(text); err != nil || digits == 0 || points > 0 {
			return Moment{}, false
		}
		t := time.Unix(count, 0)
		if f.EpochUnit == time.Millisecond {
			t = time.UnixMilli(count)
		}
		return Moment{Time: t, Strptime: EpochPattern, Clock: true, Zoned: true}, t.Year() > 0 && t.Year() < 10000
	}
	tries := clocks
	if !strings.Contains(text, ":") {
		tries = clocks[:1]
	}
	for _, clock := range tries {
		if t, err := time.Parse(f.layout+clock.layout, text); err == nil {
			pattern := f.strptime + clock.strptime
			return Moment{Time: t, Strptime: pattern, Clock: strings.Contains(pattern, "%H") || strings.Contains(pattern, "%I")}, true
		}
	}
	return Moment{}, false
}

// EpochPattern is the Strptime of a count since 1970.
const EpochPattern = "%s"
