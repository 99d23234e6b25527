package analysis

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

func wantLibraryStem(t *testing.T, word string) {
	stemmer := snowballstem.NewEnv(word)
	english.Stem(stemmer)
	if got := string(stemLetters([]byte(word))); got != stemmer.Current() {
		t.Fatalf("%s gives %s, want %s", word, got, stemmer.Current())
	}
}

func TestStemsAgreeWithTheLibrary(t *testing.T) {
	parts := slices.Concat(endings, slices.Sorted(maps.Keys(irregularStems)), strings.Fields(`gener commun arsen inning outing canning herring
		earring proceed exceed succeed sses us ss eed eedly at bl iz bb dd ff gg mm nn pp rr tt ll logy ogy lessly tional alism bly biliti alize
		icate icity izer sion tion li`))
	random := rand.New(rand.NewPCG(1, 2))
	for range 300_000 {
		var word strings.Builder
		for range 1 + random.IntN(6) {
			switch random.IntN(3) {
			case 0:
				word.WriteString(parts[random.IntN(len(parts))])
			case 1:
				word.WriteByte("aeiouy"[random.IntN(6)])
			default:
				word.WriteByte(byte('a' + random.IntN(26)))
			}
		}
		wantLibraryStem(t, word.String())
	}
}
