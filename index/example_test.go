package index_test

import (
	"context"
	"fmt"
	"log"

	"github.com/winnow-project/winnow/index"
)

func Example() {
	// The folder is what `winnow index build --out` wrote.
	p, err := index.Open("testdata/format1/package")
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	result, err := p.Search(context.Background(), index.Request{
		Query:     "dog day:2024",
		Sort:      []string{"-day"},
		Facets:    []index.Facet{{Field: "tags"}},
		Highlight: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range result.Hits {
		fmt.Println(hit.ID, hit.Highlights["title"].Parts)
	}
	for _, tag := range result.Facets[0].Values {
		fmt.Println(tag.Filter, tag.Count)
	}
	// Output:
	// 9007199254740993 [{Dogs true} { running false}]
	// 0 [{Running  false} {dogs true}]
	// tags:red 2
	// tags:汽车 1
}
