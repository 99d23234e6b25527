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
	if asciiRoles[word[len(word)-1]] != letter { // no suffix to remove
		return append(dst, word...), true
	}
	stemmer := snowballstem.NewEnv(string(word))
	english.Stem(stemmer)
	return append(dst, stemmer.Current()...), true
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
