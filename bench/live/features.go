package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/progress"
	projects "github.com/winnow-project/winnow/project"
)

// feature makes requests for one part of search, from two words of a document.
type feature struct {
	name    string
	request func(words string) index.Request
}

func withFacet(name string, facet index.Facet) feature {
	return feature{name, func(words string) index.Request { return index.Request{Query: words, Facets: []index.Facet{facet}} }}
}

var features = []feature{
	{"Two words", func(words string) index.Request { return index.Request{Query: words} }},
	{"The same as a query tree", func(words string) index.Request { return index.Request{QueryTree: index.Text{Words: words}} }},
	{"`best`, with a letter missing", func(words string) index.Request { return index.Request{Query: words[:1] + words[2:], Match: "best"} }},
	{"Weights and a boost", func(words string) index.Request {
		return index.Request{Query: words, Weights: map[string]float64{"title": 5}, Boosts: []index.Boost{{Filter: "category:Drama", Factor: 2}}}
	}},
	{"Explained scores", func(words string) index.Request { return index.Request{Query: words, Explain: true} }},
	{"A relative date", func(words string) index.Request { return index.Request{Query: words, Filter: "published:<now-7d"} }},
	withFacet("A facet with two values ticked", index.Facet{Field: "category", Selected: []string{"Drama", "Comedy"}}),
	withFacet("Search among a facet's values", index.Facet{Field: "category", Search: "co"}),
	withFacet("A histogram and statistics", index.Facet{Field: "published", Interval: "month", Stats: true}),
	{"Collapsing", func(words string) index.Request { return index.Request{Query: words, Collapse: "category"} }},
	{"Sorting by title", func(words string) index.Request { return index.Request{Query: words, Sort: []string{"title"}} }},
	{"Collapsing all documents", func(string) index.Request { return index.Request{Collapse: "category"} }},
	{"Sorting all by title", func(string) index.Request { return index.Request{Sort: []string{"title"}} }},
}

// An entrance is one way in which users search. It returns how long a request took.
type entrance func(index.Request) (time.Duration, error)

// timeFeatures sends the same requests through the Go package, the API and the command line.
func timeFeatures(ctx context.Context, project string, s *server, w *workload) error {
	const requests, commands = 51, 3
	opened, err := projects.Open(project, progress.Discard{})
	if err != nil {
		return err
	}
	searched, err := opened.Indexes.Open(ctx, corpus.Index, "")
	if err != nil {
		return err
	}
	defer searched.Close()
	table := measure.NewTable("Search", "Go: first, ms", "Go: median", "API: first", "API: median", "Command: first", "Command: median")
	for _, f := range features {
		var made []index.Request
		for range requests {
			made = append(made, f.request(w.words()))
		}
		cells, err := timeEach(made, throughGo(ctx, searched))
		if err == nil && made[0].QueryTree == nil {
			var api, command []string
			if api, err = timeEach(made, throughAPI(ctx, s)); err == nil {
				command, err = timeEach(made[:commands], throughCommand(ctx, project))
			}
			cells = append(append(cells, api...), command...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		table.Add(append([]string{f.name}, cells...)...)
	}
	fmt.Printf("%s\n", table)
	return nil
}

func timeEach(requests []index.Request, search entrance) (firstAndMedian []string, err error) {
	times := make([]time.Duration, len(requests))
	for i := 0; i < len(requests) && err == nil; i++ {
		times[i], err = search(requests[i])
	}
	return []string{milliseconds(times[0]), milliseconds(quantile(times, 0.5))}, err
}

func throughGo(ctx context.Context, searched *index.Package) entrance {
	return func(request index.Request) (time.Duration, error) {
		start := time.Now()
		_, err := searched.Search(ctx, request)
		return time.Since(start), err
	}
}

func throughAPI(ctx context.Context, s *server) entrance {
	return func(request index.Request) (time.Duration, error) {
		body, err := json.Marshal(request)
		start := time.Now()
		if err == nil {
			_, err = s.call(ctx, http.MethodPost, strings.TrimSuffix(searchPath, "?"), body)
		}
		return time.Since(start), err
	}
}

func throughCommand(ctx context.Context, project string) entrance {
	return func(request index.Request) (time.Duration, error) {
		file := filepath.Join(project, "request.json")
		body, err := json.Marshal(request)
		if err == nil {
			err = os.WriteFile(file, body, 0o600)
		}
		if err != nil {
			return 0, err
		}
		result, err := measure.Run(measure.Winnow(ctx, project, "index", "search", corpus.Index, "--requests", file), 0)
		return result.Wall, err
	}
}
