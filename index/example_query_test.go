package index_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/winnow-project/winnow/index"
)

func ExampleQuery() {
	p, err := index.Open("testdata/format1/package")
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	// What a visitor typed, and the program's own conditions. No value needs quoting.
	typed, _, err := p.Parse("dog", index.ParseOptions{})
	if err != nil {
		log.Fatal(err)
	}
	allowed := index.And{
		index.Keyword{Field: "tags", Value: "red"},
		index.Range{Field: "day", Min: index.Time(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC))},
		index.Not{Query: index.IDs{"0"}},
	}
	result, err := p.Search(context.Background(), index.Request{QueryTree: typed, FilterTree: allowed})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range result.Hits {
		fmt.Println(hit.ID, hit.Fields["title"])
	}
	// Output: 9007199254740993 Dogs running
}
