package index

import (
	"testing"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

func titleIndex(t *testing.T, version int32, castAnalyzer string) *testIndex {
	fields := []*pb.IndexField{textField("title", analysis.English), textField("cast", castAnalyzer), typedField("year", pb.IndexField_INT)}
	x := newTestIndex(t, schema.IntIDs, &pb.IndexConfig{Fields: fields, AnalysisVersion: version}, true)
	x.change(map[string]Fields{
		"1": {"title": "It", "year": 2017}, "2": {"title": "To Be or Not to Be", "cast": "Carole Lombard"}, "3": {"title": "It Follows"},
		"4": {"title": "$"}, "5": {"title": "This & That"}, "6": {"title": "Its", "cast": "Ann Miller", "year": 2017},
	})
	return x
}

func TestTitlesOfStopWordsOrSymbolsAreFound(t *testing.T) {
	for _, cast := range []string{analysis.English, analysis.Standard} {
		x := titleIndex(t, analysis.Version, cast)
		for query, want := range map[string]string{
			"It": "[It]", "title:it": "[It]", "it year:2017": "[It]", "$": "[$]", "This & That": "[This] & [That]",
			"to be or not to be": "[To] [Be] [or] [Not] [to] [Be]", `"not to be"`: "To Be or [Not to Be]",
			"it follows": "It [Follows]", "follows - it": "It [Follows]", "its": "[Its]", `"be to"`: "",
		} {
			for _, match := range []Match{MatchAll, MatchAny} {
				got := ""
				for _, hit := range x.search(Request{Query: query, Match: match, Highlight: true}).Hits {
					got += bracketed(t, hit.Highlights["title"], hit.Fields["title"])
				}
				if got != want {
					t.Errorf("beside a field that is %s, %s with match %s finds %q, want %q", cast, query, match, got, want)
				}
			}
		}
		if got := x.found(Request{Filter: "-title:*"}); got != "" {
			t.Errorf("%s have no title", got)
		}
	}
}

func TestAPackageKeepsTheAnalysisThatItWasBuiltWith(t *testing.T) {
	x := titleIndex(t, 1, analysis.English)
	for query, want := range map[string]string{"it": "", "$": "", "it year:2017": "1 6", "title:*": "3 6"} {
		if got := x.found(Request{Query: query}); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
}
