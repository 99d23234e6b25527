package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/index"
)

// classes are described in bench/peers/README.md.
var classes = []string{"term", "all", "any", "phrase", "filtered", "sorted"}

var unquoted = strings.NewReplacer(`"`, " ", `\`, " ")

func requestOf(class, text string) index.Request {
	request := index.Request{Query: text, Plain: true, IDsOnly: true}
	switch class {
	case "any":
		request.Match = index.MatchAny
	case "phrase":
		request.Query, request.Plain = `"`+unquoted.Replace(text)+`"`, false
	case "filtered":
		request.Filter = "views:100000..10000000"
	case "sorted":
		request.Sort = []string{"-views"}
	}
	return request
}

// oneTerm finds, in a query, what every engine makes one term of.
var oneTerm = map[corpus.Language]*regexp.Regexp{
	corpus.Chinese: regexp.MustCompile(`\p{Han}{2}`),
	corpus.English: regexp.MustCompile(`\b[A-Za-z]{5,}\b`),
}

// A sample is texts by class.
type sample map[string][]string

// drawQueries deals seeded samples to warm up on and to time. No text comes twice, in whatever class or letter case.
func (b *benchmark) drawQueries(language corpus.Language) (warm, timed sample, err error) {
	texts, err := corpus.Queries(language, os.Getenv("WINNOW_TESTDATA"))
	if err != nil {
		return nil, nil, err
	}
	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{"": true}
	warm, timed = sample{}, sample{}
	for _, class := range classes {
		var drawn []string
		for _, i := range random.Perm(len(texts)) {
			text := strings.Join(strings.Fields(texts[i]), " ")
			if class == "term" {
				text = oneTerm[language].FindString(text)
			}
			if key := strings.ToLower(text); !seen[key] && len(drawn) < 2*b.queries {
				drawn, seen[key] = append(drawn, text), true
			}
		}
		if len(drawn) < 2*b.queries {
			return nil, nil, fmt.Errorf("there are too few different texts for %d queries in each class", b.queries)
		}
		// Common terms were drawn first.
		random.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
		if slices.Contains(b.classes, class) {
			warm[class], timed[class] = drawn[:b.queries], drawn[b.queries:]
		}
	}
	return warm, timed, nil
}

func writeForPeers(path string, queries sample) error {
	var lines []byte
	for class, texts := range queries {
		for _, text := range texts {
			lines = fmt.Appendf(lines, "%s\t%s\n", class, text)
		}
	}
	return os.WriteFile(path, lines, 0o600)
}
