package record_test

import (
	"fmt"

	"github.com/winnow-project/winnow/schema/record"
)

func ExampleBatch() {
	batch := record.Batch{
		File:    "films.parquet",
		Columns: []record.Column{{Name: "title"}, {Name: "year", Kind: record.Plain}},
		Rows:    []record.Row{{Line: 1, Cells: []record.Cell{{Text: "Heat"}, {Null: true}}}},
	}
	fmt.Printf("%s: %s\n", batch.Place(0), batch.Text(0))
	// Output: films.parquet, row 1: title="Heat"
}
