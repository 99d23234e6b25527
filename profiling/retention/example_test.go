package retention_test

import (
	"fmt"
	"math"
	"time"

	"github.com/winnow-project/winnow/profiling/retention"
)

func Example() {
	r := &retention.Retention{Calendar: retention.Calendar{Period: retention.Month}, Mode: retention.On, FirstCohort: math.MinInt64, LastCohort: math.MaxInt64}
	walker, err := r.NewWalker("UTC")
	if err != nil {
		panic(err)
	}
	at := func(month time.Month, day int) int64 {
		return time.Date(2024, month, day, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	tally := &retention.Tally{}
	for _, visits := range [][]int64{
		{at(time.January, 31), at(time.February, 1)},
		{at(time.January, 2), at(time.March, 9)},
	} {
		if history, found := walker.Walk([][]int64{visits}); found {
			r.Add(tally, history)
		}
	}
	today := at(time.March, 10) / (24 * time.Hour).Microseconds()
	fmt.Printf("%+v\n", r.Table(tally, retention.Horizon{Last: today, Open: today}).Cohorts)
	// Output: [{Start:2024-01-01 Size:2 Returned:[2 1 1] Complete:2}]
}
