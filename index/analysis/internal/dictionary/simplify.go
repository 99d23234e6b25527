package dictionary

import (
	_ "embed" // for the character table
	"strings"
	"sync"
	"unicode/utf8"
)

// simplifiedList has a line for each traditional character: the character, then its simplified form.
//
//go:embed simplified.txt
var simplifiedList string

// A Simplifier holds the simplified form of each traditional character, and zero for other runes.
// A nil Simplifier changes nothing.
type Simplifier []rune

// LoadSimplifier returns the built-in table.
func LoadSimplifier() Simplifier { return simplifier() }

var simplifier = sync.OnceValue(func() Simplifier {
	s := make(Simplifier, characterLimit)
	for line := range strings.Lines(simplifiedList) {
		traditional, size := utf8.DecodeRuneInString(line)
		s[traditional], _ = utf8.DecodeRuneInString(line[size:])
	}
	return s
})

// Simplify returns the simplified form of r, or r itself.
func (s Simplifier) Simplify(r rune) rune {
	if int(r) < len(s) && s[r] != 0 {
		return s[r]
	}
	return r
}
