package api

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/project"
)

func TestAPageIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	for kind, known := range map[reflect.Type]int{reflect.TypeFor[index.Hit](): 8, reflect.TypeFor[index.Snippet](): 4, reflect.TypeFor[index.Part](): 2} {
		if kind.NumField() != known {
			t.Errorf("%s has other fields than pageWriter knows", kind)
		}
	}
	const text = "null \"\\\x01\n\u2028原🐱"
	fields := index.Fields{
		text: text, "n": int64(-7), "f": 1e-9, "b": true, "v": []float32{0.1}, "l": []any{"a", 2.5},
		"t": time.Date(2024, 5, 1, 2, 3, 4, 5000, time.FixedZone("", 3600)),
	}
	snippets := map[string]index.Snippet{"b": {Value: 1, Start: 2, More: true, Parts: []index.Part{{Text: text}, {Text: "x", Match: true}}}, "a": {Parts: []index.Part{{}}}}
	for _, hits := range [][]index.Hit{{}, {
		{ID: text, Score: 1.25, Fields: fields, Forgiven: []string{"typo"}, Highlights: snippets},
		{ID: "only"},
		{Fields: index.Fields{}, Highlights: map[string]index.Snippet{}},
		{Fields: fields, GroupSize: 3},
		{Fields: fields, Explanation: &index.Explanation{}},
	}} {
		answer := &project.SearchResult{Version: "null", Result: &index.Result{Total: 9, Hits: hits, Next: text, Facets: []index.FacetCounts{{Field: "null"}}}}
		want, _ := json.Marshal(answer)
		got := httptest.NewRecorder()
		if err := writePage(got, &http.Request{}, answer); err != nil || got.Body.String() != string(want)+"\n" {
			t.Errorf("got  %s\nwant %s%v", got.Body, want, err)
		}
	}
	unwritable := &index.Result{Hits: []index.Hit{{Fields: index.Fields{"f": math.NaN()}}}}
	if got := httptest.NewRecorder(); writePage(got, &http.Request{}, &project.SearchResult{Result: unwritable}) == nil || got.Body.Len() > 0 {
		t.Errorf("NaN was sent as %s", got.Body)
	}
}
