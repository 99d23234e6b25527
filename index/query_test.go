package index

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestABuiltTreeAnswersAsItsTextDoes(t *testing.T) {
	x := filmIndex(t)
	for text, tree := range map[string]Query{
		"":                           And{},
		"red river":                  Text{Words: "red river"},
		"red OR river":               &Text{Words: "red the river", Match: MatchAny},
		`title:"red river"`:          Text{Field: "title", Words: "red river", Phrase: true},
		"red not river":              Text{Words: "red NOT -river"},
		"red -genre:Western":         And{And{Text{Words: "red"}}, Not{Keyword{"Genre", "Western"}}},
		"views:10.. OR free:false":   Or{Range{Field: "views", Min: Int(10)}, Range{"free", Bool(false), Bool(false)}},
		"shown:<=2023-12-31T15:59Z":  Range{Field: "shown", Max: Time(time.Date(2023, 12, 31, 15, 59, 59, 0, time.UTC))},
		"embedding:* id:(2 OR 3)":    And{Exists{"embedding"}, IDs{"2", "3"}},
		"id:>2 title:* -id:99 -id:5": And{Range{Field: IDField, Min: Int(3)}, Exists{"title"}, Not{IDs{}}, Not{Or{}}},
	} {
		want := x.search(Request{Query: text, Highlight: true})
		if got := x.search(Request{QueryTree: tree, Highlight: true}); !reflect.DeepEqual(got, want) || len(got.Hits) == 0 {
			t.Errorf("%+v gives %+v, and %s gives %+v", tree, got, text, want)
		}
		want = x.search(Request{QueryTree: And{}, Filter: strings.Replace(text, " not ", " ", 1)})
		if got := x.search(Request{FilterTree: tree}); !reflect.DeepEqual(got, want) {
			t.Errorf("as a filter, %+v gives %+v, and %s gives %+v", tree, got, text, want)
		}
	}
	favoured := Request{Query: "views:*", QueryTree: Optional{Text{Words: "planet"}}, Filter: "-id:1", FilterTree: Exists{"genre"}}
	if got := x.found(favoured); got != "2 3" {
		t.Errorf("text and trees together find %q, want 2 3", got)
	}
}

func TestTheParserGivesThePublicTree(t *testing.T) {
	x := filmIndex(t)
	tree, _, err := x.Parse("rivers -genre:Western views:>10", ParseOptions{})
	all, _ := tree.(And)
	if err != nil || len(all) != 3 {
		t.Fatalf("%+v, %v", tree, err)
	}
	if terms := all[0].(Terms); terms.Field != "title" || !reflect.DeepEqual(terms.Texts(), []string{"river"}) {
		t.Errorf("the word is %+v", terms)
	}
	if want := (And{Not{Keyword{"genre", "Western"}}, Range{Field: "views", Min: Int(11)}}); !reflect.DeepEqual(all[1:], want) {
		t.Errorf("the conditions are %+v, want %+v", all[1:], want)
	}
}

func TestAParsedTreeAnswersAsItsTextDoes(t *testing.T) {
	x, g := randomIndex(t, 3, 300)
	w := newTwin(g, x)
	for range 200 {
		request, _ := w.randomRequest()
		request.Query += " the"
		want := x.search(request)
		var err error
		if request.QueryTree, _, err = x.Parse(request.Query, ParseOptions{Match: request.Match}); err != nil {
			t.Fatal(err)
		}
		text := request.Query
		request.Query = ""
		if got := x.search(request); !reflect.DeepEqual(got.Hits, want.Hits) || got.Total != want.Total {
			t.Fatalf("%s gives %+v as a tree, and %+v as text", text, got, want)
		}
	}
}

func TestWrongTreesAreRefused(t *testing.T) {
	x := filmIndex(t)
	cycle := And{nil, nil}
	cycle[0], cycle[1] = cycle, cycle
	for want, tree := range map[string]Query{
		`did you mean "genre"`:    Not{Keyword{"gerne", "Western"}},
		"type of title is text":   Range{Field: "title"},
		"type of views is int":    Text{Field: "views", Words: "5"},
		"float64 1.5 cannot":      Range{Field: "views", Max: Float(1.5)},
		"NaN cannot":              Range{Field: "views", Max: Float(math.NaN())},
		"is nil":                  Or{Not{}},
		"only the parser":         Terms{Field: "title"},
		"not a whole number":      IDs{"seven"},
		"not indexed":             Not{Text{Words: "the"}},
		"stop words and":          Not{Text{}},
		`match is "some"`:         Text{Words: "red", Match: "some"},
		"more than 256 deep":      cycle,
		"too many values":         IDs(strings.Fields(strings.Repeat("1 ", MaxQueryTerms+1))),
		"type of $id is int, whi": Keyword{IDField, "1"},
	} {
		_, err := x.Search(t.Context(), Request{FilterTree: tree})
		if !errors.As(err, new(*RequestError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a request error with %s", err, want)
		}
	}
}
