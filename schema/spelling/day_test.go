package spelling_test

import (
	"testing"
	"time"

	"github.com/winnow-project/winnow/schema/spelling"
)

func zoneNamed(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

// Between them these zones skip midnight, repeat it, and skip a whole day, on both sides of Greenwich.
func TestStartOfDayIsItsFirstInstant(t *testing.T) {
	for _, name := range []string{"America/Santiago", "America/Havana", "Asia/Beirut", "Asia/Amman", "Pacific/Apia", "Atlantic/Azores", "Europe/Berlin", "UTC"} {
		zone := zoneNamed(t, name)
		for day := time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2013; day = day.AddDate(0, 0, 1) {
			want := day.Add(-15 * time.Hour).In(zone)
			for want.Format(time.DateOnly) < day.Format(time.DateOnly) {
				want = want.Add(time.Hour)
			}
			if got := spelling.StartOfDay(day, zone); !got.Equal(want) {
				t.Fatalf("%s starts in %s at %s, want %s", day.Format(time.DateOnly), name, got, want)
			}
		}
	}
}

func TestSkippedTimesStayOnTheirDay(t *testing.T) {
	for text, want := range map[string]string{
		"2024-09-08":          "2024-09-08T01:00:00-03:00",
		"8 Sep 2024":          "2024-09-08T01:00:00-03:00",
		"2024-09-08 00:00:00": "2024-09-08T01:00:00-03:00",
		"2024-09-08 00:30":    "2024-09-08T01:30:00-03:00",
		"2024-09-07 23:30":    "2024-09-07T23:30:00-04:00",
	} {
		moment, err := new(spelling.Style).Time(text)
		if got := moment.In(zoneNamed(t, "America/Santiago")).Format(time.RFC3339); err != nil || got != want {
			t.Errorf("%s is %s, %v; want %s", text, got, err, want)
		}
	}
}
