package analysis

import (
	"bytes"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// Refines reports whether [Analyzer.Refine] ever changes or drops a token.
func (a *Analyzer) Refines() bool { return a.name == English }

// Refine appends the term for a surface form to dst, or reports that the token is not indexed.
// The result depends on the surface form alone.
func (a *Analyzer) Refine(dst, surface []byte) (term []byte, keep bool) {
	if !a.Refines() {
		return append(dst, surface...), true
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

func isStopWord(word []byte) bool {
	switch string(word) {
	case "a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no", "not",
		"of", "on", "or", "such", "that", "the", "their", "then", "there", "these", "they", "this", "to", "was",
		"will", "with":
		return true
	}
	return false
}
