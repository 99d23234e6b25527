package index

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema/pb"
)

// bracketed shows a snippet with its matches in brackets, after checking that it is the text at its offsets.
func bracketed(t *testing.T, snippet Snippet, field any) string {
	t.Helper()
	var marked, plain string
	for _, part := range snippet.Parts {
		if plain += part.Text; part.Match {
			part.Text = "[" + part.Text + "]"
		}
		marked += part.Text
	}
	rest, found := strings.CutPrefix(valuesOf(field)[snippet.Value].(string)[snippet.Start:], plain)
	if !found || snippet.More != (rest != "") {
		t.Errorf("%+v is not the passage at its offsets in %q", snippet, field)
	}
	return marked
}

func TestTextIsFoundAndHighlighted(t *testing.T) {
	both, all := []string{analysis.Standard, analysis.Chinese}, []string{analysis.Standard, analysis.Chinese, analysis.English}
	for _, c := range []struct {
		analyzers []string
		text      string // Values are between bars.
		query     string
		match     Match
		want      string // Empty for no hit.
	}{
		{both, "周末去了城市图书馆新馆", `"城市图书馆"`, MatchAll, "周末去了[城市图书馆]新馆"},
		{both, "周末去了城市图书馆新馆", `"图书馆"`, MatchAll, "周末去了城市[图书馆]新馆"},
		{both, "周末去了城市图书馆新馆", `“图书馆”`, MatchAll, "周末去了城市[图书馆]新馆"},
		{both, "周末去了城市图书馆新馆", `"图书馆城市"`, MatchAll, ""},
		{all, "猫咪🐱日常", "🐱", MatchAll, "猫咪[🐱]日常"},
		{all, "猫咪🐱日常", "猫", MatchAll, "[猫]咪🐱日常"},
		{both[1:], "国际论坛", "國際論壇", MatchAll, "[国际论坛]"},
		{both[1:], "國際論壇", "论坛", MatchAll, "國際[論壇]"},
		{all, "ＲＴＸ４０９０显卡", "rtx4090", MatchAll, "[ＲＴＸ４０９０]显卡"},
		{all, "ＲＴＸ４０９０显卡", "显卡", MatchAll, "ＲＴＸ４０９０[显卡]"},
		{all, "早上 好！", "天气 ！", MatchAny, ""},
		{all, "早上 好！", "！", MatchAll, ""},
		{all, "红色|汽车", `"红色汽车"`, MatchAll, ""},
		{all, "red|car", `"red car"`, MatchAll, ""},
		{all, "红色|汽车", "汽车", MatchAll, "[汽车]"},
		{all, "Learn C++ today", "C++", MatchAll, "Learn [C]++ today"},
		{all, "Re:Zero season 2", "Re:Zero", MatchAll, "[Re]:[Zero] season 2"},
		{all, "Lunch at 12:30", "12:30", MatchAll, "Lunch at [12]:[30]"},
		{all, "one stray quote", `stray "quote`, MatchAll, "one [stray] [quote]"},
		{all, "one stray bracket", `(stray bracket`, MatchAll, "one [stray] [bracket]"},
		{all, "cats and dogs", "cats -dogs", MatchAll, ""},
		{all, "cats and dogs", "cats -(dogs birds)", MatchAll, "[cats] and dogs"},
		{all[2:], "The runner's running", "runs", MatchAll, "The runner's [running]"},
	} {
		for _, analyzer := range c.analyzers {
			var values []any
			for value := range strings.SplitSeq(c.text, "|") {
				values = append(values, value)
			}
			x := indexOf(t, []*pb.IndexField{repeatedField(textField("title", analyzer))}, Fields{"title": values}, Fields{"title": []any{"other 别的"}})
			result, got := x.search(Request{Query: c.query, Match: c.match, Highlight: true}), ""
			for _, hit := range result.Hits {
				got += bracketed(t, hit.Highlights["title"], hit.Fields["title"])
			}
			if got != c.want || len(result.Hits) != min(len(c.want), 1) || len(result.Notices) > 0 {
				t.Errorf("%s: %s marks %q in %d hits with notices %q, want %q", analyzer, c.query, got, len(result.Hits), result.Notices, c.want)
			}
		}
	}
}

func TestSnippetIsTheDensestPassage(t *testing.T) {
	for _, filler := range []string{"filler ", "填充", "🐱"} {
		padding := strings.Repeat(filler, 200)
		text := padding + " comet " + padding + " red comet, red tail " + padding
		x := indexOf(t, []*pb.IndexField{textField("body", analysis.Standard)}, Fields{"body": text})
		snippet := x.search(Request{Query: "red comet", Highlight: true}).Hits[0].Highlights["body"]
		got := bracketed(t, snippet, text)
		if !strings.Contains(got, " [red] [comet], [red] tail ") || len(got) > snippetBytes+len("[][][]") || strings.ToValidUTF8(got, "") != got {
			t.Errorf("the snippet is %q", got)
		}
	}
}

func TestRandomSnippetsAreAtTheirOffsets(t *testing.T) {
	for seed := range analyzerMixes {
		x, g := randomIndex(t, seed, 300)
		for range 40 {
			request := Request{Query: g.text(4), Match: MatchAny, Highlight: true}
			for _, hit := range x.search(request).Hits {
				if len(hit.Highlights) == 0 {
					t.Errorf("%q has no highlight in %v", request.Query, hit.Fields)
				}
				for name, snippet := range hit.Highlights {
					if got := bracketed(t, snippet, hit.Fields[name]); !strings.Contains(got, "[") {
						t.Errorf("%q marks nothing in %q", request.Query, got)
					}
				}
			}
		}
	}
}

func TestAChinesePhraseFindsEveryTextThatContainsIt(t *testing.T) {
	// Many words share 人 and 大, so that the ends of phrases have many that stick out.
	var words []string
	for _, other := range "民生口类才员物家们工间群体性格数士选心力事情气品名马手称次道权质海影像身造均流文为缘证种参" {
		words = append(words, "人"+string(other), "大"+string(other), string(other)+"人", string(other), "的")
	}
	random := rand.New(rand.NewPCG(1, 1))
	var texts []string
	var rows []Fields
	for range 8000 {
		text := "的"
		for range 1 + random.IntN(4) {
			text += words[random.IntN(len(words))]
		}
		texts, rows = append(texts, text), append(rows, Fields{"title": text})
	}
	x := indexOf(t, []*pb.IndexField{textField("title", analysis.Chinese)}, rows...)
	for range 500 {
		text := []rune(texts[random.IntN(len(texts))] + "人")
		start := random.IntN(len(text) - 1)
		phrase := string(text[start:min(start+2+random.IntN(4), len(text))])
		want := len(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, phrase) }))
		if got := x.search(Request{Query: `"` + phrase + `"`, CountAll: true, IDsOnly: true}).Total; got != int64(want) {
			t.Fatalf("%s is in %d texts, and found in %d", phrase, want, got)
		}
	}
}
