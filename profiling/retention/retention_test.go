package retention

import (
	"math"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling/internal/events"
)

// St John's used to put its clocks back a minute after midnight, and Samoa skipped a day in 2011.
func TestPeriodsFollowTheClocks(t *testing.T) {
	for _, name := range []string{"UTC", "America/St_Johns", "Pacific/Apia", "America/Sao_Paulo"} {
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, period := range []Period{Day, Week, Month} {
			r := &Retention{Calendar: Calendar{Period: period}, FirstCohort: math.MinInt64, LastCohort: math.MaxInt64}
			walker, err := r.NewWalker(name)
			if err != nil {
				t.Fatal(err)
			}
			for _, year := range []int{1969, 2010, 2011} {
				for at := time.Date(year, 2, 1, 0, 0, 0, 0, time.UTC); at.Before(time.Date(year+1, 2, 1, 0, 0, 0, 0, time.UTC)); at = at.Add(time.Hour / 2) {
					for _, instant := range []int64{at.UnixMicro() - 1, at.UnixMicro()} {
						y, m, d := time.UnixMicro(instant).In(location).Date()
						want := r.Of(events.DayNumber(time.Date(y, m, d, 0, 0, 0, 0, time.UTC)))
						if history, _ := walker.Walk([][]int64{{instant}}); history.Cohort != want || history.Returns[0] != 0 {
							t.Fatalf("%s, by %s: %s is in %+v, not in %d", name, period, time.UnixMicro(instant), history, want)
						}
					}
				}
			}
		}
	}
}
