package lexicon

import (
	"bytes"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

var config = &pb.IndexConfig{Fields: []*pb.IndexField{{Name: "text"}}, AnalysisVersion: analysis.Version}

func shardOf(t *testing.T, text string) Shard {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	w, err := shard.NewWriter(config, schema.IntIDs)
	check(err)
	var file bytes.Buffer
	w.Start(&file)
	check(w.Add(&shard.Document{ID: schema.IntID(1), Fields: []shard.Values{{Texts: [][]byte{[]byte(text)}}}}))
	listed, err := w.Finish()
	check(err)
	reader, err := shard.Open("test", bytes.NewReader(file.Bytes()), listed, config)
	check(err)
	return Shard{reader, listed.Checksum}
}

// randomWord has so few letters that many words are alike.
func randomWord(random *rand.Rand) string {
	letters := []rune("aaabbccdéfжю1")
	word := make([]rune, 1+random.IntN(9))
	for i := range word {
		word[i] = letters[random.IntN(len(letters))]
	}
	return string(word)
}

// typosBetween is the textbook table for edits with exchanges.
func typosBetween(x, y []rune) int {
	table := make([][]int, len(x)+1)
	for i := range table {
		table[i] = make([]int, len(y)+1)
		for j := range table[i] {
			if table[i][j] = i + j; i == 0 || j == 0 {
				continue
			}
			table[i][j] = 1 + min(table[i-1][j], table[i][j-1], table[i-1][j-1])
			if x[i-1] == y[j-1] {
				table[i][j] = min(table[i][j], table[i-1][j-1])
			}
			if i > 1 && j > 1 && x[i-1] == y[j-2] && x[i-2] == y[j-1] {
				table[i][j] = min(table[i][j], table[i-2][j-2]+1)
			}
		}
	}
	return table[len(x)][len(y)]
}

func TestExpansionsAgreeWithTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var shelf Shelf
	var shards []Shard
	var lexicon Lexicon
	all := map[Term]bool{}
	for _, size := range []int{3000, 2000, 200, 0, 10, 1} {
		var words []string
		for range size {
			word := randomWord(random)
			words, all[Term{Key: analysis.Bare(word), Text: word}] = append(words, word), true
			for _, piece := range Pieces(word) {
				all[Term{Key: piece, Text: word, Piece: true}] = true
			}
		}
		shards = append(shards, shardOf(t, strings.Join(words, " ")+" 猫 c++ a"))
		var err error
		if lexicon, err = shelf.Lexicon(t.Context(), Subject{}, shards); err != nil {
			t.Fatal(err)
		}
	}
	all[Term{Key: "c", Text: "c"}], all[Term{Key: "a", Text: "a"}] = true, true
	if len(lexicon) < 2 || len(lexicon) >= len(shards) {
		t.Fatalf("%d shards give %d segments, want some merged and some not", len(shards), len(lexicon))
	}
	var documents int
	for term := range lexicon.Under("c") {
		if term.Text == "c" {
			documents += int(term.Documents)
		}
	}
	if documents != len(shards) {
		t.Errorf("a term of every shard has %d documents, want %d", documents, len(shards))
	}
	check := func(what, word string, found iter.Seq[Term], wanted func(Term) bool) {
		got, want := map[Term]bool{}, maps.Clone(all)
		for term := range found {
			term.Documents = 0
			got[term] = true
		}
		if maps.DeleteFunc(want, func(term Term, _ bool) bool { return !wanted(term) }); !maps.Equal(got, want) {
			t.Fatalf("%s %s: %d terms, want %d", what, word, len(got), len(want))
		}
	}
	for range 60 {
		word, limit := analysis.Bare(randomWord(random)), 1+random.IntN(MaxTypos)
		check("under", word, lexicon.Under(word), func(term Term) bool { return term.Key == word })
		check("starting with", word, lexicon.StartingWith(word), func(term Term) bool { return strings.HasPrefix(term.Key, word) })
		if len(word) >= MinSuffix {
			check("ending with", word, lexicon.EndingWith(word), func(term Term) bool { return term.Key != word && strings.HasSuffix(term.Key, word) })
		}
		check("sounding like", word, lexicon.SoundingLike(word), func(term Term) bool {
			return term.Key[0] == word[0] && bytes.Equal(Consonants(nil, term.Key), Consonants(nil, word))
		})
		var near []Term
		speller := NewSpeller(word)
		lexicon.Near(speller, Tails{}, limit, func(n Near) {
			if speller.Typos(speller.Read(n.Before, n.Key[n.Last:])) <= n.Limit {
				near = append(near, n.Term)
			}
		})
		check("near", word, slices.Values(near), func(term Term) bool {
			key, typed := []rune(term.Key), []rune(word)
			typos := typosBetween(key, typed)
			return !term.Piece && (typos <= 1 || typos <= limit && key[0] == typed[0])
		})
		// A term with an ending in place of its last letter, after it, or after two of it, is visited too.
		endings, stems := []string{"ab", "d"}, map[string]bool{}
		_, tails := speller.Endings(endings, limit)
		lexicon.Near(speller, tails, limit, func(n Near) { stems[n.Text] = true })
		for term := range all {
			key, typed := []rune(term.Key), []rune(word)
			if last := len(key) - 1; !term.Piece && key[0] == typed[0] && last > 0 && !stems[term.Text] && random.IntN(4) == 0 {
				starts := []string{term.Key, term.Key + string(key[last])}
				if key[last] == 'e' {
					starts = append(starts, string(key[:last]))
				}
				for i := range len(starts) * len(endings) {
					if whole := starts[i/len(endings)] + endings[i%len(endings)]; typosBetween([]rune(whole), typed) <= limit {
						t.Fatalf("%s is near %s, but %s is not visited", word, whole, term.Text)
					}
				}
			}
		}
	}
}

func TestTailsAllowEveryEndingThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	endings, refused := []string{"a", "ab", "bca", "dd"}, 0
	for range 20_000 {
		word, stem, limit := randomWord(random), randomWord(random), random.IntN(MaxTypos+1)
		speller := NewSpeller(word)
		if _, tails := speller.Endings(endings, limit); tails.Allow(new(speller.Read(speller.Start(), stem)), limit) {
			continue
		}
		refused++
		for _, ending := range endings {
			if typosBetween([]rune(word), []rune(stem+ending)) <= limit {
				t.Fatalf("%s is within %d typos of %s-%s, but that is ruled out", word, limit, stem, ending)
			}
		}
	}
	if refused < 15_000 {
		t.Errorf("only %d are ruled out", refused)
	}
}

func TestPieces(t *testing.T) {
	for term, want := range map[string]string{"l'iphone15.com": "iphone 15 com", "d'été": "ete", "1,000.50": "", "v2": "2", "plain": "", "don't": "don"} {
		if got := strings.Join(Pieces(term), " "); got != want {
			t.Errorf("%s has the pieces %q, want %q", term, got, want)
		}
	}
}

func TestAShelfForgetsShardsThatAreGone(t *testing.T) {
	var shelf Shelf
	for _, word := range []string{"old", "new"} {
		lexicon, err := shelf.Lexicon(t.Context(), Subject{}, []Shard{shardOf(t, word)})
		if got := slices.Collect(lexicon.StartingWith("")); err != nil || len(got) != 1 || got[0].Text != word {
			t.Errorf("got %v and %v, want %s", got, err, word)
		}
	}
}
