package index

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// catalogue has a title for each text, and ids that count from 1. What follows a | is the cast, and after another the kind.
func catalogue(t testing.TB, analyzer string, texts ...string) *testIndex {
	title := textField("title", analyzer)
	title.Boost = 3
	fields := []*pb.IndexField{title, repeatedField(textField("cast", analysis.Standard)), typedField("kind", pb.IndexField_KEYWORD)}
	x := newTestIndex(t, schema.IntIDs, &pb.IndexConfig{Fields: fields, AnalysisVersion: analysis.Version, Match: string(MatchBest)}, true)
	rows := map[string]Fields{}
	for i, text := range texts {
		parts := strings.Split(text+"||", "|")
		row := Fields{"title": parts[0], "kind": parts[2]}
		for name := range strings.SplitSeq(parts[1], ",") {
			row["cast"] = append(valuesOf(row["cast"]), name)
		}
		rows[fmt.Sprint(i+1)] = row
	}
	x.change(rows)
	return x
}

// titles returns those of the hits, with their highlights in brackets if those are asked for.
func (x *testIndex) titles(request Request) (titles []string) {
	for _, hit := range x.search(request).Hits {
		title := hit.Fields["title"].(string)
		if snippet, found := hit.Highlights["title"]; found {
			title = bracketed(x.t.(*testing.T), snippet, title)
		}
		titles = append(titles, title)
	}
	return titles
}

var shelf = []string{
	"The Godfather", "Beginning", "Sourdough bread", "Sourdough starter", "Pokémon", "Đà Nẵng", "أكادير", "Işık", "Spider-Man", "iPhone15", "iPad 11",
	"华为Mate60", "Huile d'olive", "Wanderschuhe", "Casablanca", "Full Moon", "Movie Night", "刘德华", "原神圣遗物", "神奇的草原", "C# in Depth", "C++ in Depth",
	"C in Depth", "Aliens", "Alien", "Talking Tom", "Big|Tom Hanks,Elizabeth Perkins", "Splash|Daryl Hannah,Tom Hanks", "Top Gun|Tom Cruise,Colin Hanks",
	"Ελλάδα", "Ёлки", "Łódź", "שָׁלוֹם", "ポケモン", "圖書館", "Don't Look Up", "mail to ann@example.com", "Adventures in Babysitting", "The Lord of the Rings",
	"It", "ประเทศไทยสวย", "Beautiful Girls", "U.S.A.", "الكتاب", "我要吃饭",
}

func TestBestFindsWhatWasMeant(t *testing.T) {
	for _, analyzer := range []string{analysis.Standard, analysis.English, analysis.Chinese} {
		x := catalogue(t, analyzer, shelf...)
		for query, want := range map[string]string{
			"godfathr": "[Godfather] typo", "gdofather": "[Godfather] typo", "fodfather": "[Godfather] typo", "adventrues": "[Adventures] in Babysitting typo",
			"moovee nite": "[Movie] [Night] typo", "beutifull girls": "[Beautiful] [Girls] typo", "sourdough bre": "[Sourdough] [bread] unfinished", "beginni": "[Beginning] unfinished", "babysitt": "Adventures in [Babysitting] unfinished",
			"pokemon": "[Pokémon] marks", "pokem": "[Pokémon] unfinished", "da nang": "[Đà] [Nẵng] marks", "اكادير": "[أكادير] marks", "ışık": "[Işık] marks",
			"ελλαδα": "[Ελλάδα] marks", "елки": "[Ёлки] marks", "lodz": "[Łódź] marks", "שלום": "[שָׁלוֹם] marks", "dont look": "[Don't] [Look] Up marks",
			"usa": "[U.S.A]. marks", "spiderman": "[Spider-Man] split", "ipad11": "[iPad 11] split", "iphone 15": "[iPhone15] joined",
			"mate 60": "华为[Mate60] joined", "god father": "[Godfather] joined", "olive": "Huile [d'olive] part", "Schuhe": "[Wanderschuhe] part",
			"example": "mail to ann@[example.com] unfinished", "example ": "mail to ann@[example.com] part", "كتاب": "[الكتاب] part",
			"casablanca full movie": "[Casablanca] ignored", "casablanca xyzzy": "[Casablanca] ignored", "我要看刘德华": "[刘德华] ignored",
			"liudehua": "[刘德华] pinyin", "liu de hua": "[刘德华] pinyin", "liudeh": "[刘德华] pinyin", "ldh": "[刘德华] pinyin", "刘得华": "[刘德华] homophone",
			"原神": "[原神]圣遗物 ", "yuanshen": "[原神]圣遗物 pinyin", "ไทย": "ประเทศ[ไทย]สวย ",
			"C++": "[C]++ in Depth ", "c#": "[C]# in Depth ", "c ": "[C] in Depth ", "alien": "[Alien] ", "aliens": "[Aliens] ", "it": "[It] ",
		} {
			result := x.search(Request{Query: query, Plain: true, Highlight: true})
			if len(result.Hits) == 0 {
				t.Errorf("%s: %s finds nothing", analyzer, query)
				continue
			}
			first := result.Hits[0]
			got := bracketed(t, first.Highlights["title"], first.Fields["title"]) + " " + strings.Join(first.Forgiven, ",")
			if got = strings.TrimPrefix(got, "The "); got != want {
				t.Errorf("%s: %s finds %q first, want %q", analyzer, query, got, want)
			}
		}
		for query, want := range map[string][]string{
			"begining": {"Beginning"}, "图书馆": {"圖書館"}, "lordoftherings": {"The Lord of the Rings"}, "lord of teh rings": {"The Lord of the Rings"},
			"原神": {"原神圣遗物"}, "tom hanks": {"Big", "Splash", "Top Gun"}, "xyzzy": nil, "iphone14": {"iPhone15"},
		} {
			if got := x.titles(Request{Query: query, Limit: 3}); !slices.Equal(got, want) {
				t.Errorf("%s: %s finds %q, want %q", analyzer, query, got, want)
			}
		}
	}
	if got := catalogue(t, analysis.Standard, shelf...).titles(Request{Query: "ぽけもん"}); !slices.Equal(got, []string{"ポケモン"}) {
		t.Errorf("hiragana finds %q", got)
	}
}

func TestSoundsAreFoundHoweverTheyAreCut(t *testing.T) {
	x := catalogue(t, analysis.Chinese, "在网上冲浪看到自己", "我的猫", "胜利结算动画合集", "图书馆")
	for query, want := range map[string]string{
		"zaiwangshangchonglangkandaozi": "1", "wodemao": "2", "lijiesuandonghua": "3", "胜利结蒜动画合": "3", "网上冲狼": "1", "tushuguanli": "",
	} {
		if got := x.found(Request{Query: query + " "}); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
}

func TestTheCommonestLiveCorrectionsAreKept(t *testing.T) {
	// Each is one typo from the query. Those that are commonest in the lexicon have lost their documents.
	var rows []string
	deleted := map[string]Fields{}
	for letter := 'a'; letter < 'y'; letter++ {
		for nth := range 2 + letter - 'a' {
			if rows = append(rows, "plum"+string(letter)+"k"); letter > 'p' && nth > 0 {
				deleted[fmt.Sprint(len(rows))] = nil
			}
		}
	}
	x := catalogue(t, analysis.Standard, rows...)
	x.search(Request{Query: "plumzk"})
	x.change(deleted)
	const want = (2 + 17) * 16 / 2 // The documents of plumak to plumpk.
	if got := x.search(Request{Query: "plumzk "}).Total; got != want {
		t.Errorf("%d matches, want %d", got, want)
	}
}

func TestBestLoosensOnlyPlainWords(t *testing.T) {
	x := catalogue(t, analysis.English, "The Godfather||old", "The Godfather Returns||new", "Café Society||new", "Up (2009)||new")
	for query, want := range map[string]string{
		"godfathr": "1 2", "godfathr kind:new": "2", "godfathr -returns": "1", "godfathr -retruns": "1 2", "godfathr NOT kind:old": "2",
		`"godfathr"`: "", `"cafe society"`: "", `"godfather" retruns`: "2", `"godfather" xyzzy`: "1 2", "title:godfathr": "", "godfathr kind:nwe": "",
		"godfathr OR society": "3", "godfathr AND returns": "", "(godfathr)": "1 2", "up (2090)": "4", "-(godfathr)": "1 2 3 4", "kind:new": "2 3 4",
	} {
		if got := x.found(Request{Query: query}); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
	for want, request := range map[string]Request{
		"":  {Filter: "godfathr"},
		"3": {Query: "godfathr society", Match: MatchAny},
		"2": {QueryTree: And{Keyword{"kind", "new"}, Text{Field: "title", Words: "godfathr", Match: MatchBest}}},
		"1": {QueryTree: Or{Keyword{"kind", "old"}, Text{Words: "societyy", Match: MatchBest}}},
	} {
		if got := x.found(request); got != want {
			t.Errorf("%+v finds %q, want %q", request, got, want)
		}
	}
	if got := x.found(Request{Query: "godfathr", Match: MatchAll}); got != "" {
		t.Errorf("a typo finds %q with all", got)
	}
}

func TestBestKeepsItsMatchesNarrow(t *testing.T) {
	var rows []string
	for range 50 {
		rows = append(rows, "Red shirt||shirt", "Red skirt||skirt", "Blue shirt||shirt")
	}
	x := catalogue(t, analysis.English, rows...)
	for query, want := range map[string]int64{"shirt": 100, "red shirt": 50, "red shrit": 50, "red shirt cheapest": 50, "blue skirt": 50} {
		result := x.search(Request{Query: query, Sort: []string{"-kind"}, Facets: []Facet{{Field: "kind"}}})
		if query == "blue skirt" { // Nothing has both, so some of each will do.
			if result.Total < want {
				t.Errorf("%s has %d matches", query, result.Total)
			}
		} else if values := result.Facets[0].Values; result.Total != want || len(values) != 1 || values[0].Value != "shirt" {
			t.Errorf("%s has %d matches, of %v; want %d shirts", query, result.Total, values, want)
		}
	}
}

func TestExactMatchesRankAboveForgivenOnes(t *testing.T) {
	x := catalogue(t, analysis.Standard, "Card", "Other things|Ann Lee,Bob Cart", "Résumé", "Resume", "Planets", "Planet")
	for query, want := range map[string]string{"cart": "2", "resume": "4 3", "résumé": "3 4", "planet": "6 5"} {
		if got := x.found(Request{Query: query}); !strings.HasPrefix(got, want) {
			t.Errorf("%s finds %q, want %q first", query, got, want)
		}
	}
}

func TestCorrectionsAndSuggestionsComeFromLiveDocumentsThatPassTheFilter(t *testing.T) {
	x := catalogue(t, analysis.English, "The Godfather|Al Pacino|open", "Godzilla||secret", "Godspell||open", "The Godfather||open", "刘德华||open",
		strings.Repeat("Long text. ", 20)+"A sourdough bread for all.||open")
	x.change(map[string]Fields{"3": nil})
	suggested := func(request SuggestRequest) (texts []string) {
		answer, err := x.Suggest(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		for _, suggestion := range answer.Suggestions {
			texts = append(texts, suggestion.Text)
		}
		slices.Sort(texts)
		return texts
	}
	for request, want := range map[*SuggestRequest][]string{
		{Query: "god"}: {"Godzilla", "The Godfather"}, {Query: "god", Filter: "kind:open"}: {"The Godfather"}, {Query: "al pa"}: {"Al Pacino"},
		{Query: "pacin", Field: "title"}: nil, {Query: "sourdough b"}: {"sourdough bread"}, {Query: "ldh"}: {"刘德华"}, {Query: ""}: nil, {Query: "godspe"}: nil,
		{Query: "godzi", FilterTree: Keyword{"kind", "open"}}: nil,
	} {
		if got := suggested(*request); !slices.Equal(got, want) {
			t.Errorf("%+v suggests %q, want %q", request, got, want)
		}
	}
	for request, want := range map[*Request]string{
		{Query: "the godfathr kind:open"}: "the godfather kind:open", {Query: "Godzila"}: "Godzilla", {Query: "godzila", Filter: "kind:open"}: "",
		{Query: "godspel"}: "", {Query: "godfather"}: "", {Query: "godfa"}: "", {Query: "liudehua"}: "刘德华", {Query: "alpacino"}: "al pacino",
	} {
		if got := x.search(*request).DidYouMean; got != want {
			t.Errorf("%+v: did you mean %q, want %q", request, got, want)
		}
	}
	want := []Forgiven{{"godfathr", "typo", "Godfather"}, {"online", "ignored", ""}, {"paci", "unfinished", "Pacino"}}
	if got := x.search(Request{Query: "the godfathr online paci"}).Forgiven; !slices.Equal(got, want) {
		t.Errorf("forgiven: %v, want %v", got, want)
	}
}

// typed returns a few words with the mistakes of a visitor.
func (g generator) typed() string {
	words := make([]string, 1+g.skewed(9))
	for i := range words {
		letters := []rune(g.word())
		switch at := g.IntN(len(letters)); g.IntN(12) {
		case 0:
			letters = slices.Delete(letters, at, at+1)
		case 1:
			letters = slices.Insert(letters, at, []rune("e é的")[g.IntN(4)])
		case 2:
			letters = letters[:at+1]
		case 3:
			letters = append(letters, []rune(g.word())...)
		case 4:
			letters = []rune([]string{"shipin", "tsg", "yuanshen", "mao", "城事", "the", "c++", "4090"}[g.IntN(8)])
		}
		words[i] = string(letters)
	}
	return strings.Join(words, " ")
}

func TestBestIsTheSameOnDeltasAndOnEveryPage(t *testing.T) {
	for seed, size := range []int{2500, 1200, 600, 600, 60, 60, 60, 12} {
		x, g := randomIndex(t, seed, size)
		x.search(Request{Query: "red tsg", Match: MatchBest}) // The lexicons now hold terms that the next delta deletes.
		x.change(g.randomChanges(size/2, 2*size))
		fresh := x.rebuilt([]int{1, 5, 1, 40}[seed%4])
		for range 25 {
			request := Request{Query: g.typed(), Match: MatchBest, IDsOnly: true, Limit: MaxHits, Facets: []Facet{{Field: "kind"}}}
			switch g.IntN(8) {
			case 0:
				request.Filter = "views:>9000"
			case 1:
				request.Query += ` -blue "` + g.word() + `"`
			case 2:
				request.Sort = []string{"-views", ScoreKey}[:1+g.IntN(2)]
			case 3:
				request.Boosts = []Boost{{Field: "views"}}
			case 4:
				request.Near = &Near{Vector: g.vector()}
			}
			all := x.search(request)
			if other := fresh.search(request); !reflect.DeepEqual(all, other) || all.Total != int64(len(all.Hits)) {
				t.Fatalf("seed %d, %+v gives\n%.900v, and on a fresh build\n%.900v", seed, request, fmt.Sprint(all), fmt.Sprint(other))
			}
			request.Facets = nil
			checkPages(t, g, request, all.Hits, x, fresh)
			request.Limit, request.IDsOnly, request.Highlight = 3, false, true
			if got, want := x.search(request).Hits, fresh.search(request).Hits; !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, %+v highlights\n%v, and on a fresh build\n%v", seed, request, got, want)
			}
		}
	}
}

func TestLimitsOfForgiving(t *testing.T) {
	x := catalogue(t, analysis.Standard, "Godfather", "Night")
	for words, want := range map[int]string{100: "1 2", 101: "2"} {
		ids := strings.Fields(x.found(Request{Query: "godfathr night" + strings.Repeat(" xyzzy", words-2)}))
		if slices.Sort(ids); strings.Join(ids, " ") != want {
			t.Errorf("%d words find %v, want %s", words, ids, want)
		}
	}
	if _, err := x.Suggest(t.Context(), SuggestRequest{Query: "god", Limit: MaxSuggestions + 1}); err == nil {
		t.Error("too many suggestions are not refused")
	}
}

var hostileQueries = []string{
	strings.Repeat("a ", 99), strings.Repeat("redcars", 8), strings.Repeat("xian", 15), strings.Repeat("shi ", 99), strings.Repeat("zs ", 99) + "zszszszs",
	strings.Repeat("猫", 100), strings.Repeat("城事 ", 50), strings.Repeat("runing alpah ", 50), strings.Repeat("red ", 5000), strings.Repeat("\u0301", 300),
	strings.Repeat("r", 3000), "\xff\xfe red\x00 ﷺ ㍿ ½ 'ʼ ʻ", strings.Repeat("ﷺ", 20), strings.Repeat("ก", 99), "ー ㄱ 𠀀𠀁", "c+++ c# #",
}

// countedContext ends after some looks at it, which stand for time.
type countedContext struct {
	context.Context
	left *int
}

func (c countedContext) Err() error {
	if *c.left--; *c.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestHostileForgivingQueriesEndAndCanBeStopped(t *testing.T) {
	x, _ := randomIndex(t, 3, 300)
	for _, query := range hostileQueries {
		const mostLooks = 200_000
		request, left := Request{Query: query, Match: MatchBest, Highlight: true}, mostLooks
		x.search(request) // Later searches have less to do.
		if _, err := x.Search(countedContext{t.Context(), &left}, request); err != nil {
			t.Fatalf("%.20q: %v", query, err)
		}
		left = (mostLooks - left) / 2
		if _, err := x.Search(countedContext{t.Context(), &left}, request); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%.20q, stopped halfway: %v", query, err)
		}
	}
}

func FuzzBest(f *testing.F) {
	for _, query := range append([]string{"the godfathr (1972) -x OR", "liudehua ไทย mate 60", "NOT AND a"}, hostileQueries[8:]...) {
		f.Add(query)
	}
	indexes := []*testIndex{catalogue(f, analysis.English, shelf...), catalogue(f, analysis.Chinese, shelf...)}
	f.Fuzz(func(t *testing.T, query string) {
		for _, x := range indexes {
			_, searchErr := x.Search(t.Context(), Request{Query: query, Highlight: true})
			_, suggestErr := x.Suggest(t.Context(), SuggestRequest{Query: query})
			for _, err := range []error{searchErr, suggestErr} {
				if _, refused := errors.AsType[*RequestError](err); err != nil && !refused {
					t.Fatal(err)
				}
			}
		}
	})
}
