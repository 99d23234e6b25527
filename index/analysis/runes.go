package analysis

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
)

// runeInfo is what the fast paths need to know about a rune: flags, above the rune that it folds to.
type runeInfo uint32

const (
	foldedRuneMask runeInfo = 1<<21 - 1

	known     runeInfo = 1 << (20 + iota)
	dropped            // folds to nothing
	expands            // folds to several runes
	combining          // folds together with the runes before it
	cjk                // is indexed by character, not by word
	wordlike           // makes a term of the word that holds it
	separator          // ends a word, whatever surrounds it
)

// runeInfos remembers the libraries' answer for each rune met so far, so that start-up builds no table
// and the fast paths cannot drift from the libraries.
var runeInfos [unicode.MaxRune + 1]atomic.Uint32

func infoOf(r rune) runeInfo {
	if info := runeInfos[r].Load(); info != 0 {
		return runeInfo(info)
	}
	return learnRune(r)
}

func learnRune(r rune) runeInfo {
	info := known | foldingOf(r) | roleOf(r)
	runeInfos[r].Store(uint32(info))
	return info
}

func foldingOf(r rune) runeInfo {
	folded := foldWithLibraries(string(r))
	first, size := utf8.DecodeRuneInString(folded)
	switch {
	case folded == "":
		return dropped
	case !norm.NFKC.PropertiesString(norm.NFKD.String(string(tailor(r)))).BoundaryBefore():
		return combining
	case size < len(folded):
		return expands
	}
	return runeInfo(first)
}

// roleOf probes the word breaker, which does not export its character classes.
func roleOf(r rune) runeInfo {
	s := string(r)
	switch {
	case isCJK(r):
		return cjk
	case unicode.IsMark(r):
		return 0
	case unicode.IsLetter(r), unicode.IsNumber(r), unicode.Is(unicode.Regional_Indicator, r):
		return wordlike
	case isOneWord("!" + s): // a mark that is newer than Go's tables
		return 0
	case isOneWord("!\u200d" + s): // only a pictograph holds on to a zero-width joiner
		return wordlike
	case isOneWord("a" + s + "a"), isOneWord("1" + s + "1"), isOneWord("א" + s + "א"), isOneWord("ア" + s):
		return 0
	}
	return separator
}

func isOneWord(s string) bool {
	breaker := words.FromString(s)
	return breaker.Next() && breaker.Value() == s
}

// The blocks that hold nearly all Han characters in use.
const hanStart, hanEnd = 0x3400, 0xA000

func isCJK(r rune) bool {
	const ideographicPlanes, planesEnd = 0x20000, 0x40000
	return hanStart <= r && r < hanEnd || ideographicPlanes <= r && r < planesEnd || r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// tailor adjusts a rune before normalization, where Unicode's defaults serve search badly. It returns -1
// to drop the rune.
func tailor(r rune) rune {
	const keycap, firstSkinTone, lastSkinTone = 0x20E3, 0x1F3FB, 0x1F3FF
	switch {
	case strings.ContainsRune("\u200b\ufffd™℠，", r): // would glue their neighbours into one word
		return ' '
	case r == '’':
		return '\''
	case r == 'İ': // would keep its dot as a combining mark
		return 'i'
	case r == keycap, firstSkinTone <= r && r <= lastSkinTone,
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	}
	return r
}
