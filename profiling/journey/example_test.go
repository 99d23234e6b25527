package journey_test

import (
	"fmt"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/journey"
	"github.com/winnow-project/winnow/schema/config"
)

func ExampleNewFunnel() {
	project, err := config.Load("testdata/shop")
	if err != nil {
		panic(err)
	}
	question, err := journey.NewFunnel(profiling.NewDefinitions(project), "checkout", journey.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(question.Funnel.Names, "take", question.Streams, "streams from", len(question.Scans), "scan")
	// Output: [view again buy] take 2 streams from 1 scan
}
