package visitors

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// A Kind is one way to type a title.
type Kind struct {
	Name string
	// Type returns what is typed for a text, or "" if the text gives no room for this kind.
	Type func(text string, random *rand.Rand) string
}

func pick[T any](random *rand.Rand, choices []T) (chosen T) {
	if len(choices) > 0 {
		chosen = choices[random.IntN(len(choices))]
	}
	return chosen
}

var extraWords = strings.Fields("movie film watch online free full trailer review cast download buy cheap new best dvd sale")

// Kinds returns those of the catalogue's language. The English misspellings are those that codespell has collected.
func (c *Catalogue) Kinds(ctx context.Context) ([]Kind, error) {
	if c.Chinese {
		return c.chineseKinds()
	}
	misspellings, err := readMisspellings(ctx)
	misspell := func(text string, random *rand.Rand) string {
		words := strings.Fields(text)
		for _, i := range random.Perm(len(words)) {
			if wrong := pick(random, misspellings[words[i]]); wrong != "" {
				words[i] = wrong
				return strings.Join(words, " ")
			}
		}
		return ""
	}
	return []Kind{
		{"Exact", func(text string, _ *rand.Rand) string { return text }},
		{"Typo", misspell},
		{"Unfinished", leaveUnfinished},
		{"Accents", dropAccents},
		{"Joined", joinTwo},
		{"Extra word", AddWord(extraWords, " ")},
	}, err
}

func readMisspellings(ctx context.Context) (map[string][]string, error) {
	cache, err := measure.CacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "codespell")
	if _, err := os.Stat(dir); err != nil {
		pip := exec.CommandContext(ctx, "python3", "-m", "pip", "install", "--quiet", "--no-deps", "--target", dir, "codespell==2.4.3")
		if _, err := measure.Run(pip, 0); err != nil {
			return nil, err
		}
	}
	list, err := os.ReadFile(filepath.Join(dir, "codespell_lib", "data", "dictionary.txt"))
	misspellings := map[string][]string{}
	for line := range strings.Lines(string(list)) {
		if wrong, right, _ := strings.Cut(strings.TrimSpace(line), "->"); !strings.Contains(right, ",") {
			misspellings[right] = append(misspellings[right], wrong)
		}
	}
	return misspellings, err
}

var longLastWord = regexp.MustCompile(`\pL{5,}$`)

// leaveUnfinished keeps at least half of the last word, and three letters.
func leaveUnfinished(text string, random *rand.Rand) string {
	word := []rune(longLastWord.FindString(text))
	if len(word) == 0 {
		return ""
	}
	least := max(3, (len(word)+1)/2)
	return strings.TrimSuffix(text, string(word[least+random.IntN(len(word)-least):]))
}

func dropAccents(text string, _ *rand.Rand) string {
	bare := string(slices.DeleteFunc([]rune(norm.NFD.String(text)), unicode.IsMark))
	if bare == text {
		return ""
	}
	return bare
}

var gapBetweenWords = regexp.MustCompile(`\pL[ -]\pL`)

func joinTwo(text string, random *rand.Rand) string {
	gap := pick(random, gapBetweenWords.FindAllStringIndex(text, -1))
	if gap == nil {
		return ""
	}
	at := gap[0] + strings.IndexAny(text[gap[0]:], " -")
	return text[:at] + text[at+1:]
}

// AddWord puts a word after the text, or one time in four before it.
func AddWord(words []string, space string) func(string, *rand.Rand) string {
	return func(text string, random *rand.Rand) string {
		if random.IntN(4) == 0 {
			return pick(random, words) + space + text
		}
		return text + space + pick(random, words)
	}
}

// A Query is what a visitor typed, and the text that they had in mind.
type Query struct{ Typed, Meant string }

// Queries returns up to count queries of a kind, each for another item. It leaves out those that come to be another item's title.
func (c *Catalogue) Queries(kind Kind, count int, seed uint64) (queries []Query) {
	random := rand.New(rand.NewPCG(seed, uint64(len(kind.Name))))
	if c.titles == nil {
		c.titles = make(map[string]bool, len(c.Items))
		for _, item := range c.Items {
			c.titles[strings.ToLower(item.Title)] = true
		}
	}
	for _, i := range random.Perm(len(c.Items)) {
		meant := strings.ToLower(c.Items[i].Title)
		if c.Chinese {
			meant = pick(random, clause.FindAllString(meant, -1))
		}
		if meant == "" {
			continue
		}
		if typed := kind.Type(meant, random); typed == meant || typed != "" && !c.titles[typed] {
			queries = append(queries, Query{typed, meant})
		}
		if len(queries) == count {
			break
		}
	}
	return queries
}

// clause is what people remember of a long Chinese title.
var clause = regexp.MustCompile(`\p{Han}{4,8}`)

// ReciprocalRank is 1 over the place of the first hit with the title that was meant, or in Chinese with that clause in its title.
func (c *Catalogue) ReciprocalRank(q Query, hits []int) float64 {
	for place, id := range hits {
		if title := strings.ToLower(c.Items[id].Title); title == q.Meant || c.Chinese && strings.Contains(title, q.Meant) {
			return 1 / float64(place+1)
		}
	}
	return 0
}
