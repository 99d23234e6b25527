// Command step is Winnow with one step of a team's own. It has every command that winnow has.
package main

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/cli"
	"github.com/winnow-project/winnow/index/mapping"
)

// barcodes leaves out the products whose barcode is mistyped, and gives the others the maker that it names.
var barcodes = mapping.Step{
	Name:    "barcodes",
	Version: "1", // Change it with every change to makers or to the code below.
	Reads:   []string{"barcode"},
	Apply: func(row mapping.Row) (keep bool, err error) {
		barcode := row.Get("barcode").String()
		if !isEAN13(barcode) {
			return false, nil
		}
		row.Set("maker", protoreflect.ValueOfString(makers[barcode[:7]]))
		return true, nil
	},
}

// makers are known by the first seven digits of their barcodes.
var makers = map[string]string{"2000001": "Northfield", "2000002": "Harbour"}

func isEAN13(barcode string) bool {
	sum := 0
	for i, digit := range barcode {
		if digit < '0' || digit > '9' {
			return false
		}
		weight := 1 + 2*(i%2)
		sum += weight * int(digit-'0')
	}
	return len(barcode) == 13 && sum%10 == 0
}

func main() { cli.Main(cli.WithStep(barcodes)) }
