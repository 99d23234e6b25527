package xxid_test

import (
	"fmt"

	"github.com/winnow-project/winnow/profiling/xxid"
)

func Example() {
	seven, agent := xxid.Parse([]byte("7")), xxid.Parse([]byte("007"))
	fmt.Println(seven, seven.IsNumber(), agent, agent.IsNumber(), xxid.Compare(seven, agent))
	// Output: 7 true 007 false -1
}
