package retention_test

import (
	"fmt"
	"math"
	"time"

	"github.com/winnow-project/winnow/profiling/internal/events"
	"github.com/winnow-project/winnow/profiling/retention"
)

func Example() {
	zone, err := events.NewZone("UTC")
	if err != nil {
		panic(err)
	}
	r := &retention.Retention{Calendar: retention.Calendar{Period: retention.Month}, Mode: retention.On, FirstCohort: math.MinInt64, LastCohort: math.MaxInt64}
	day := func(month time.Month, day int) int64 {
		return events.DayNumber(time.Date(2024, month, day, 0, 0, 0, 0, time.UTC))
	}
	walker, tally := r.NewWalker(zone), &retention.Tally{}
	for _, visits := range [][]int64{
		{day(time.January, 31) * events.Day, day(time.February, 1) * events.Day},
		{day(time.January, 2) * events.Day, day(time.March, 9) * events.Day},
	} {
		if history, found := walker.Walk(events.Timeline{visits}); found {
			r.Add(tally, history)
		}
	}
	today := day(time.March, 10)
	fmt.Printf("%+v\n", r.Table(tally, retention.Horizon{Last: today, Open: today}).Cohorts)
	// Output: [{Start:2024-01-01 Size:2 Returned:[2 1 1] Complete:2}]
}
