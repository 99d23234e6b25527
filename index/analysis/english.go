package analysis

import (
	"bytes"
	"slices"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// Refines reports whether [Analyzer.Refine] ever changes or drops a token.
func (a *Analyzer) Refines() bool { return a.name == English || a.language != nil }

// Refine appends the term for a surface form to dst, or reports that the token is not indexed.
// The result depends on the surface form alone.
func (a *Analyzer) Refine(dst, surface []byte) (term []byte, keep bool) {
	if !a.Refines() {
		return append(dst, surface...), true
	}
	if a.language != nil {
		return a.language.appendStem(dst, surface), true
	}
	word := bytes.TrimSuffix(surface, []byte("'s"))
	if len(word) == 0 || isStopWord(word) {
		return dst, false
	}
	if !mayHaveSuffix(word) {
		return append(dst, word...), true
	}
	stemmer := snowballstem.NewEnv(string(word))
	english.Stem(stemmer)
	return append(dst, stemmer.Current()...), true
}

// suffixEnds has, by last letter, the ends of all the suffixes that the stemmer changes.
var suffixEnds = [256][]string{
	'c': {"ic"}, 'd': {"ed"}, 'e': {"e"}, 'g': {"ing"}, 'i': {"ci", "li", "iti", "ogi"}, 'l': {"al", "ful", "ll"},
	'm': {"ism"}, 'n': {"ion"}, 'r': {"er", "ator"}, 's': {"s"}, 't': {"ant", "ent"}, 'y': {"y"},
}

// mayHaveSuffix spares the stemmer about half of a vocabulary, most of which is names.
func mayHaveSuffix(word []byte) bool {
	last := word[len(word)-1]
	if word[0] == '\'' { // which the stemmer drops
		return asciiRoles[last] == letter
	}
	return slices.ContainsFunc(suffixEnds[last], func(end string) bool { return bytes.HasSuffix(word, []byte(end)) })
}

var stopWords = strings.Fields(`a an and are as at be but by for if in into is it no not of on or such that the their then there
	these they this to was will with`)

func isStopWord(word []byte) bool {
	const longest = len("their")
	return len(word) <= longest && slices.Contains(stopWords, string(word))
}

// StopWords returns the words that [Analyzer.Refine] drops. Do not change the list.
func (a *Analyzer) StopWords() []string {
	if a.name != English {
		return nil
	}
	return stopWords
}

var endings = strings.Fields(`e s y ed es er ly al ic ies ied ing ers ion ive ous ful ity ism ate ent ant als ics ize ings ions
	ness ment ence ance able ible ably ibly ally ical ives ates ated ator ents ants ency ancy ized izes ities ation ments ating ators
	ences ances ently antly ously fully ively ingly edly ately ional ement izing ility ality ivity ically ations ements ability ibility
	ational ization ative ionally fulness iveness ousness`)

// Endings returns what [Analyzer.Refine] commonly removes. A word is mostly its term and one of these, with the term's last
// letter kept, dropped or doubled. Do not change the list.
func (a *Analyzer) Endings() []string { return a.endings }
