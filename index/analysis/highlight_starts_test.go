package analysis

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Highlight stems only the words that start as startsOf says, so no word may start otherwise than its own term allows.
func TestEveryWordStartsAsItsTermSays(t *testing.T) {
	a, err := New(English, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, root := range strings.Fields("d l t y sk new gentl singl hop hopp cr sens sensib gener commun ag proce rel organ é 7") {
		for _, first := range append([]string{"", "ying", "biliti", "'s"}, endings...) {
			for _, second := range []string{"", "s", "ly", "ed", "ing", "ness", "ies", "al", "ism"} {
				word := root + first + second
				term, keep := a.Refine(nil, []byte(word))
				if keep && !hasStart([]byte(word), a.startsOf(nil, []QueryTerm{{Text: string(term)}})) {
					t.Errorf("%s would not be highlighted for its term %s", word, term)
				}
			}
		}
	}
}

func TestHighlightingWordsAgreesWithAnalyzingTheWholeText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Split("Run|running|runner|ＲＵＮＳ|run's|the|dying|die|café|ﬁne|C++|3.5|图书馆|图书|馆|𠮷|猫咪|🐱| | | |, ", "|")
	some := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += words[random.IntN(len(words))]
		}
		return text
	}
	for _, name := range []string{Standard, English, Chinese} {
		a, err := New(name, Options{})
		if err != nil {
			t.Fatal(err)
		}
		tokenizer := a.borrowTokenizer()
		for range 3000 {
			text, mode := some(20), []Mode{MatchAny, MatchPhrase}[random.IntN(2)]
			query := a.Query(some(3), mode)
			if len(query) > 0 && random.IntN(3) == 0 {
				query[0].Prefix = true
			}
			if got, want := a.Highlight(text, query, mode), a.highlightTerms(tokenizer, text, query, mode, nil); !slices.Equal(got, want) {
				t.Fatalf("%s: %+v in %q: got %v, want %v", name, query, text, got, want)
			}
		}
	}
}
