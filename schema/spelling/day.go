package spelling

import "time"

// StartOfDay returns the first instant in zone of the calendar day that date shows, whatever date's own zone.
// That is not always 00:00: some days skip their midnight, and others have two.
func StartOfDay(date time.Time, zone *time.Location) time.Time {
	year, month, day := date.Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	// The offset in force a day earlier gives the first of two midnights.
	_, offset := midnight.Add(-24 * time.Hour).In(zone).Zone()
	start := midnight.Add(-time.Duration(offset) * time.Second).In(zone)
	if wallClock(start).Equal(midnight) {
		return start
	}
	start = onClockOf(zone, midnight)
	if !wallClock(start).Equal(midnight) {
		start, _ = start.ZoneBounds()
	}
	return start
}

// onClockOf returns the instant at which the clocks of zone show wall, which is in UTC.
// A time that they skip moves forward by as much as they do, as it does in SQL.
func onClockOf(zone *time.Location, wall time.Time) time.Time {
	year, month, day := wall.Date()
	hour, minute, second := wall.Clock()
	instant := time.Date(year, month, day, hour, minute, second, wall.Nanosecond(), zone)
	return instant.Add(max(wall.Sub(wallClock(instant)), 0))
}

// wallClock returns the time in UTC that reads as t does in its own zone.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
