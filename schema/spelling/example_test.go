package spelling_test

import (
	"fmt"

	"github.com/winnow-project/winnow/schema/spelling"
)

func ExampleStyle() {
	german := spelling.Style{DecimalMark: ','}
	fmt.Println(german.Float("1.234,5", 64))
	// Output: 1234.5 <nil>
}
