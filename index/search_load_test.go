package index

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema/pb"
)

// countdown is a context that is cancelled once it has been asked so many times.
type countdown struct {
	context.Context
	asked, patience int
}

func (c *countdown) Err() error {
	if c.asked++; c.asked > c.patience {
		return context.Canceled
	}
	return nil
}

const distinctValues = 60_000

func distinctIndex(t *testing.T) *testIndex {
	x := indexOf(t, []*pb.IndexField{typedField("user", pb.IndexField_KEYWORD), typedField("order", pb.IndexField_INT), textField("title", analysis.Chinese)})
	for i := range distinctValues {
		x.rows[fmt.Sprint(i)] = Fields{"user": fmt.Sprintf("user-%020d", i*7919%distinctValues), "order": i * 7919 % distinctValues}
	}
	x.rows["7"]["title"] = "熊猫 red car"
	return x.rebuilt(12)
}

func TestAFacetTakesAFewBytesForEachValue(t *testing.T) {
	x := distinctIndex(t)
	for field, first := range map[string]string{"user": "user-00000000000000000000", "order": "0"} {
		request := Request{Facets: []Facet{{Field: field}}, IDsOnly: true}
		x.search(request)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		values := x.search(request).Facets[0].Values
		runtime.ReadMemStats(&after)
		if len(values) != DefaultFacetLimit || values[0].Value != first || values[0].Count != 1 {
			t.Errorf("the facet of %s is %v", field, values)
		}
		if each := (after.TotalAlloc - before.TotalAlloc) / distinctValues; each > 32 {
			t.Errorf("the facet of %s allocates %d bytes for each value", field, each)
		}
	}
}

func TestALongQueryStopsBetweenItsWords(t *testing.T) {
	const words = 300
	x := indexOf(t, []*pb.IndexField{textField("title", analysis.Standard)}, Fields{"title": strings.Repeat("red ", words)})
	text := strings.Repeat("red ", words)
	for _, request := range []Request{{Query: text}, {Query: text, Match: MatchAny}, {Query: `"` + text + `"`}, {Filter: text}} {
		unlimited := &countdown{Context: t.Context(), patience: 1 << 30}
		if _, err := x.Search(unlimited, request); err != nil || unlimited.asked < words {
			t.Fatalf("%.40v looks at its context %d times, and gives %v", request, unlimited.asked, err)
		}
		for patience := 0; patience < unlimited.asked-10; patience += 7 {
			if _, err := x.Search(&countdown{Context: t.Context(), patience: patience}, request); !errors.Is(err, context.Canceled) {
				t.Fatalf("%.40v, cancelled at check %d, gives %v", request, patience, err)
			}
		}
	}
}

func TestEveryStageOfASearchStops(t *testing.T) {
	x := distinctIndex(t)
	checks := func(request Request) int {
		ctx := &countdown{Context: t.Context(), patience: 1 << 30}
		if _, err := x.Search(ctx, request); err != nil {
			t.Fatal(err)
		}
		return ctx.asked
	}
	facet := Request{Facets: []Facet{{Field: "user"}}, IDsOnly: true}
	if more := checks(facet) - checks(Request{CountAll: true, IDsOnly: true}); more < distinctValues/10_000 {
		t.Errorf("a facet of %d values looks at its context only %d times", distinctValues, more)
	}
	for _, request := range []Request{
		facet,
		{Facets: []Facet{{Field: "order", Ranges: []string{"<5", ">5"}}}},
		{Sort: []string{"-user"}},
		{Query: `猫 "red car"`, Highlight: true},
	} {
		checks(request) // The first search also fills caches.
		for patience := range checks(request) {
			if result, err := x.Search(&countdown{Context: t.Context(), patience: patience}, request); !errors.Is(err, context.Canceled) {
				t.Fatalf("%+v, cancelled at check %d, gives %v, %v", request, patience, result, err)
			}
		}
	}
}
