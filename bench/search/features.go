package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/index"
)

// features are the requests that the peers' programs have no counterpart of.
var features = []struct {
	name string
	// alone leaves out the query, so that every document matches.
	alone bool
	index.Request
}{
	{name: "Ten ids", Request: index.Request{IDsOnly: true}},
	{name: "Ten documents"},
	{name: "Ten documents with highlights", Request: index.Request{Highlight: true}},
	{name: "Boost by views and recency", Request: index.Request{IDsOnly: true, Boosts: []index.Boost{{Field: "views"}, {Field: "published"}}}},
	{name: "Exact total and a facet", Request: index.Request{IDsOnly: true, Facets: []index.Facet{{Field: "category"}}}},
	{name: "All documents: sorted by views", alone: true, Request: index.Request{IDsOnly: true, Sort: []string{"-views"}}},
	{name: "All documents: count in a range", alone: true, Request: index.Request{IDsOnly: true, CountAll: true, Filter: "views:>100000"}},
	{name: "All documents: a facet", alone: true, Request: index.Request{IDsOnly: true, Facets: []index.Facet{{Field: "category"}}}},
}

func (b *benchmark) timeFeatures(ctx context.Context, x *indexes, p *index.Package, texts []string) error {
	table := measure.NewTable("Winnow alone, "+b.classes[0]+" queries", "Time")
	opening, err := median(func() error {
		opened, err := index.Open(x.packages())
		if err != nil {
			return err
		}
		return opened.Close()
	})
	table.Add("Open the package", milliseconds(opening))
	command, commandErr := median(func() error {
		return runAll(b.command(ctx, x, "index", "search", corpus.Index, texts[0]))
	})
	table.Add("`winnow index search`, whole process", milliseconds(command))
	if err := errors.Join(err, commandErr); err != nil {
		return err
	}
	for _, feature := range features {
		queries := texts
		if feature.alone {
			queries = make([]string, 50)
		}
		var measured rate
		for range 2 { // The first warms up.
			measured, err = b.pass(ctx, p, queries, func(text string) index.Request {
				feature.Query, feature.Plain = text, true
				return feature.Request
			})
			if err != nil {
				return err
			}
		}
		table.Add(feature.name, milliseconds(time.Duration(float64(time.Second)/measured.QPS)))
	}
	fmt.Println(table)
	return nil
}

func median(run func() error) (time.Duration, error) {
	times := make([]time.Duration, 9)
	for i := range times {
		start := time.Now()
		if err := run(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3g ms", d.Seconds()*1000) }
