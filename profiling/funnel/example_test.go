package funnel_test

import (
	"fmt"
	"math"
	"time"

	"github.com/winnow-project/winnow/profiling/funnel"
)

func Example() {
	const minute = int64(time.Minute / time.Microsecond)
	f := &funnel.Funnel{Names: []string{"view", "buy"}, Streams: []int{0, 1}, Window: 30 * minute, From: math.MinInt64, End: math.MaxInt64}
	walker, tally := f.NewWalker(), &funnel.Tally{}
	tally.Add(walker.Walk([][]int64{{0, 50 * minute}, {70 * minute}})) // The second view leads to the purchase in time.
	tally.Add(walker.Walk([][]int64{{0}, {31 * minute}}))
	steps := f.Steps(tally)
	fmt.Println(steps[0].Count, "viewed and", steps[1].Count, "bought, after", funnel.Span(steps[1].SincePrevious.Median))
	// Output: 2 viewed and 1 bought, after 20m
}
