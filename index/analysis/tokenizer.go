package analysis

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

// MaxTokenSize is the length in bytes at which a token is cut short.
const MaxTokenSize = 255

// A Token has the surface form Text[Start:End] in its [Tokens].
type Token struct {
	Start, End uint32
	// Position counts the words and CJK characters before the token.
	Position uint32
}

// Tokens is a text after splitting.
type Tokens struct {
	// Text is the folded text, followed by at least 16 bytes of no meaning.
	Text []byte
	// Items are in order of position. Those that share a position differ in length.
	Items []Token
	// Positions is the number of words and CJK characters.
	Positions uint32
}

// A Tokenizer holds the buffers for splitting texts. Each goroutine needs its own.
type Tokenizer struct {
	folder     folder
	tokens     Tokens
	dictionary *dictionary.Dictionary // nil for bigrams

	runs    runs
	lattice dictionary.Lattice

	// loneVariants lets the repeats of a character in one query share its variants, which may be thousands.
	loneVariants map[rune][]Variant
	// These are the working space of appendCharacters, which is called while lattice is in use.
	coversLattice dictionary.Lattice
	variants      [][]Variant
	// stems has the terms of the last words that may have needed highlighting.
	stems map[string][]byte
}

// NewTokenizer returns a tokenizer, after loading the analyzer's dictionary if this is its first.
func (a *Analyzer) NewTokenizer() *Tokenizer {
	t := &Tokenizer{dictionary: a.dictionary()}
	if t.dictionary != nil {
		t.folder.simplifier = dictionary.LoadSimplifier()
	}
	return t
}

// Split folds a text and finds its tokens. Bytes that are not UTF-8 separate words. The result is valid
// until the next call.
func (t *Tokenizer) Split(text []byte) *Tokens {
	end := t.reset(text)
	folded := t.tokens.Text
	for i := 0; i < end; {
		info, size := cjk, hanSize
		switch first := folded[i]; {
		case startsHan(first):
		case first >= utf8.RuneSelf:
			info, size = infoAt(folded, i)
		case asciiRoles[first]&alphanumeric == 0:
			i++
			continue
		default:
			i = t.splitASCII(i)
			continue
		}
		switch {
		case info&separator != 0:
			i += size
		case info&cjk == 0:
			i = t.splitWithLibrary(i)
		case t.dictionary != nil:
			i = t.readRun(i)
		default:
			i = t.splitBigrams(i, size)
		}
	}
	t.segmentRuns()
	return &t.tokens
}

// reset starts on a new text and returns its folded length.
func (t *Tokenizer) reset(text []byte) int {
	t.tokens = Tokens{Text: t.folder.fold(text), Items: t.tokens.Items[:0]}
	return len(t.tokens.Text) - padding
}

func (t *Tokens) surface(token Token) []byte { return t.Text[token.Start:token.End] }

func infoAt(folded []byte, i int) (info runeInfo, size int) {
	if folded[i]&0xF0 == 0xE0 {
		return infoOf(decodeThreeBytes(binary.LittleEndian.Uint32(folded[i:]))), hanSize
	}
	r, size := utf8.DecodeRune(folded[i:])
	return infoOf(r), size
}

// startsHan reports whether b is the first byte of a character from U+4000 to U+9FFF.
func startsHan(b byte) bool { return b-0xE4 <= 0xE9-0xE4 }

// cjkSize returns the size of the CJK character at i, or 0 if there is something else.
func cjkSize(folded []byte, i int) int {
	if folded[i] < utf8.RuneSelf {
		return 0
	}
	if info, size := infoAt(folded, i); info&cjk != 0 {
		return size
	}
	return 0
}

// splitBigrams takes the run of CJK characters at start and returns its end. Each character starts a
// token, with the next character if there is one, so a single character is found by prefix.
func (t *Tokenizer) splitBigrams(start, firstSize int) int {
	text, items, position := t.tokens.Text, t.tokens.Items, t.tokens.Positions
	for next := start + firstSize; ; {
		for startsHan(text[next]) {
			items = append(items, Token{uint32(start), uint32(next + hanSize), position})
			start, next, position = next, next+hanSize, position+1
		}
		end := next + cjkSize(text, next)
		items = append(items, Token{uint32(start), uint32(end), position})
		start, next, position = next, end, position+1
		if start == end {
			t.tokens.Items, t.tokens.Positions = items, position
			return end
		}
	}
}
