package index

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

func TestFiltersDoWhatTheySay(t *testing.T) {
	x := filmIndex(t)
	for filter, want := range map[string]string{
		"id:2":                                   "2",
		"-id:2":                                  "1 3 4",
		"_id:(1 OR 4 OR 99)":                     "1 4",
		"key:>2":                                 "3 4",
		"id:-5..2":                               "1 2",
		"id:*":                                   "1 2 3 4",
		"NOT genre:Western":                      "2 4",
		"NOT(genre:Western)":                     "2 4",
		"NOT -genre:Western":                     "1 3",
		"NOT NOT genre:Western":                  "1 3",
		"red NOT river":                          "2",
		"red AND NOT id:1":                       "2",
		"memoir OR NOT (red OR river)":           "4",
		"(id:1)OR(id:2)":                         "1 2",
		"title:(river NOT red)":                  "3",
		"title:(river of no return)":             "3",
		`"Views: a Memoir"`:                      "4",
		"views:(>0 <100)":                        "1",
		`-genre:">5" -genre:"a*" -genre:-x id:1`: "1",
	} {
		for _, request := range []Request{{Filter: filter}, {Query: filter}} {
			request.Sort = []string{"free"}
			if got := x.found(request); !slices.Equal(slices.Sorted(strings.FieldsSeq(got)), strings.Fields(want)) {
				t.Errorf("%+v finds %q, want %q", request, got, want)
			}
		}
	}
}

func TestAFilterThatWouldMisleadIsAnError(t *testing.T) {
	x := filmIndex(t)
	for want, filters := range map[string][]string{
		"unknown field":               {"-up:5", "-类型:Movie", "Rating:R", `-Rating:"R"`, "!genre:Western", "--genre:Western", "shown:2024-05-31 18:30"},
		"not indexed":                 {"-title:the", "title:the", `-title:""`, "-the", "the views:>0", "red OR the", "title:(of the)", "id:1 && id:2"},
		"only number and time fields": {"title:>2024-01-05", "title:a..b", "genre:>100", "-genre:(<=M)"},
		"right after the colon":       {"-genre:", "genre: Western", "id: 7"},
		"with no spaces":              {"views>5", "views > 5", "genre=Western", "genre：Western"},
		"in capitals":                 {"id:1 or id:2", "not genre:Western", "id:1 OR", "AND id:1", "red NOT"},
		"parenthes":                   {"(id:1", "id:1)", "-id:()", "-genre:(Western"},
		"close its quote":             {`-genre:"Western`},
		"single quotes":               {"-genre:'Western'"},
		"no wildcards":                {"-genre:West*", "title:riv*"},
		"write a list":                {"-genre:[Western,Drama]", "-genre:Western,Drama", "-genre:Western|Drama"},
		"FIELD:(a OR b)":              {"genre IN (Western)", "NOT genre IS NULL"},
		"no fuzzy matches":            {"-title:river~1", "river~", "genre:Western^2"},
		"-FIELD:VALUE":                {"genre:!=Western", "genre:=Western", "!red"},
		"to exclude":                  {"title:-red", "–red", "- red"},
		"has one value":               {"-id:(1 2)", "-genre:(Science Fiction)"},
		"not a number":                {"-id:1,2", "views:1...5"},
	} {
		for _, filter := range filters {
			_, err := x.Search(t.Context(), Request{Filter: filter})
			if !errors.As(err, new(*RequestError)) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want an error with %q", filter, err, want)
			}
			if _, err := x.Search(t.Context(), Request{Query: filter}); err != nil {
				t.Errorf("as a query, %s gives %v", filter, err)
			}
		}
	}
	for _, query := range []string{"-up:5", "-类型:Movie", "red -title:the", "title:>2024"} {
		if notices := x.search(Request{Query: query}).Notices; len(notices) != 1 {
			t.Errorf("as a query, %s gives the notices %q, want one", query, notices)
		}
	}
}

func TestTheFilterOfEveryFacetValueSelectsIt(t *testing.T) {
	var rows []Fields
	for _, value := range []string{">5", "a..b", "a*", "*", "'x", "[1]", "!", "=", "-1", "OR", "a:b", "\"", "“", ")", "a b", `\`} {
		rows = append(rows, Fields{"size": value})
	}
	x := indexOf(t, []*pb.IndexField{typedField("size", pb.IndexField_KEYWORD)}, rows...)
	for _, value := range x.search(Request{Facets: []Facet{{Field: "size", Limit: 100}}}).Facets[0].Values {
		if hits := x.search(Request{Filter: value.Filter}).Hits; len(hits) != 1 || hits[0].Fields["size"] != value.Value {
			t.Errorf("%s selects %v", value.Filter, hits)
		}
	}
}

func TestListsOfThousandsOfValuesAgreeWithTwin(t *testing.T) {
	for seed := range 2 {
		x, g := randomIndex(t, seed, 1500)
		w := newTwin(g, x)
		for _, size := range []int{20, 300, 3000} {
			var parts []answer
			for range size {
				id, views, label := fmt.Sprint(g.IntN(30_000)), int64(g.IntN(20_000)-5)*1000, fmt.Sprint("no", g.IntN(1000))
				if g.IntN(size) < 2 {
					label = "音乐"
				}
				has := func(name string, value any) answer {
					return w.where(fmt.Sprint(name, ":", value), func(row int) bool { return slices.Contains(valuesOf(x.rows[w.ids[row]][name]), value) })
				}
				switch g.IntN(3) {
				case 0:
					parts = append(parts, w.where("id:"+id, func(row int) bool { return w.ids[row] == id }))
				case 1:
					parts = append(parts, has("sizes", views))
				default:
					parts = append(parts, has("labels", label))
				}
			}
			listed := w.combine(" OR ", false, append(parts, w.randomFilter())...)
			w.checkAll(Request{Filter: listed.query, IDsOnly: true}, listed)

			unlisted := w.where("-"+strings.ReplaceAll(listed.query, " OR ", " -"), func(row int) bool { return !listed.matches[row] })
			words := w.randomWords(false)
			w.checkAll(Request{Query: words.query, Filter: unlisted.query, IDsOnly: true}, w.combine("", true, words, unlisted))
		}
	}
}

func TestLongQueriesAgreeWithTwin(t *testing.T) {
	x, g := randomIndex(t, 3, 300)
	w := newTwin(g, x)
	var words []answer
	for range 200 { // Each term rounds a score up a little, and more would pass the twin's tolerance.
		word := g.word()
		found := w.words(word, []int{0, 1, 2}, analysis.MatchAny)
		found.query = word
		words = append(words, found)
	}
	want := w.combine(" ... ", false, words...)
	request := Request{Query: want.query, Plain: true, Match: MatchAny, IDsOnly: true}
	checkPages(t, g, request, w.checkAll(request, want), x, x.rebuilt(40))

	request.Query = strings.Repeat(want.query+" ", 20)
	if got, want := x.search(request), x.search(Request{Query: want.query, Plain: true, Match: MatchAny}); got.Total != want.Total || got.Hits[0].ID != want.Hits[0].ID {
		t.Errorf("twenty pages of the same words find %v, want %v", got.Hits, want.Hits)
	}
}

func TestTextIDsCanBeFilteredOn(t *testing.T) {
	x := newTestIndex(t, schema.TextIDs, &pb.IndexConfig{Fields: []*pb.IndexField{textField("title", analysis.Standard)}}, true)
	x.change(map[string]Fields{"-aZ": {"title": "a"}, "a b": {"title": "a"}, "007": {"title": "a"}, "7": {"title": "a"}})
	x.change(map[string]Fields{"7": {"title": "b"}})
	for filter, want := range map[string]string{"id:-aZ": "-aZ", `id:("a b" OR 7)`: "7 a b", "-id:7 -id:x": "-aZ 007 a b", "id:7 title:a": ""} {
		if got := x.found(Request{Filter: filter}); got != want {
			t.Errorf("%s finds %q, want %q", filter, got, want)
		}
	}
}
