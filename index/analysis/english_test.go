package analysis

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

func TestWordsThatAreSparedTheStemmerAreTheirOwnStems(t *testing.T) {
	parts := strings.Fields("a b c d e f g h i j k l m n o p q r s t u v w x y z ' é 1 gener commun at an en iz bl og ion al ous it")
	random := rand.New(rand.NewPCG(1, 2))
	for range 300_000 {
		word := []string{"", "y", "conver"}[random.IntN(3)]
		for range 1 + random.IntN(5) {
			word += parts[random.IntN(len(parts))]
		}
		if asciiRoles[word[len(word)-1]] != letter || mayHaveSuffix([]byte(word)) {
			continue
		}
		stemmer := snowballstem.NewEnv(word)
		if english.Stem(stemmer); stemmer.Current() != word {
			t.Fatalf("%s has the stem %s", word, stemmer.Current())
		}
	}
}
