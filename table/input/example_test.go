package input_test

import (
	"fmt"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/table/input"
)

func ExamplePartitionDate() {
	shanghai := time.FixedZone("CST", 8*60*60)
	fmt.Println(input.PartitionDate(filereader.File{Path: "video/dt=20240501/region=cn/part-0"}, shanghai))
	fmt.Println(input.PartitionDate(filereader.File{Path: "user/birthday=1990-01-01/part-0"}, shanghai).IsZero())
	// Output:
	// 2024-05-01 00:00:00 +0800 CST
	// true
}
