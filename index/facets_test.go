package index

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/internal/rank"
	"github.com/winnow-project/winnow/schema/pb"
)

func TestFacetsPastTheirMemoryAreRefused(t *testing.T) {
	x := filmIndex(t)
	for room, refused := range map[int]bool{3: true, 4: false} { // Two genres take two bytes each.
		facets, err := (&search{Package: x.Package}).parseFacets([]Facet{{Field: "genre"}})
		if err != nil {
			t.Fatal(err)
		}
		c := x.newCensus(t.Context(), facets)
		c.room = room
		c.Collect(rank.Batch{Docs: []uint32{0, 1, 2, 3}})
		_, err = c.results()
		if got := errors.As(err, new(*RequestError)) && strings.Contains(err.Error(), "too many different values"); got != refused {
			t.Errorf("with room for %d bytes: %v", room, err)
		}
	}
}

func TestKeywordsAreCountedAlikeWhetherOrNotTheyAreNumbered(t *testing.T) {
	for _, distinct := range []int{20, maxNumberedKeywords} {
		rows := make([]Fields, distinct)
		for i := range rows {
			rows[i] = Fields{"user": fmt.Sprint("u", i)}
		}
		x := indexOf(t, []*pb.IndexField{typedField("user", pb.IndexField_KEYWORD)}, rows...)
		x.change(map[string]Fields{"1": {"user": "u7"}, "100001": {"user": "u7"}, "100002": {"user": "a"}, "100003": {"user": "u12"}})
		got := x.search(Request{Facets: []Facet{{Field: "user", Limit: 4}}}).Facets[0].Values
		want := []FacetValue{{"u7", 3, "user:u7", false}, {"u12", 2, "user:u12", false}, {"a", 1, "user:a", false}, {"u1", 1, "user:u1", false}}
		if numbers, _ := x.numberKeywords(0); !slices.Equal(got, want) || (numbers != nil) != (distinct == 20) {
			t.Errorf("%d keywords, numbered: %t: got %v", distinct, numbers != nil, got)
		}
	}
}
