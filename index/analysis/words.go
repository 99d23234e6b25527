package analysis

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
)

// Words follow Unicode's word boundaries (UAX #29), except that ':', ';' and '_' always separate.
// Plain ASCII words are read off a bit mask, those with punctuation inside are walked byte by byte, and
// those with any other rune go to the library.

// windowSize is the number of bytes in one mask.
const windowSize = 64

const (
	letter       = 1 << iota
	digit        // with letter, what an ASCII byte is
	joinsLetters // as in "don't"
	joinsDigits  // as in "1,000"
	joinsHebrew

	alphanumeric = letter | digit
	joiner       = joinsLetters | joinsDigits
)

var asciiRoles = func() (roles [256]uint8) {
	for b := 'a'; b <= 'z'; b++ {
		roles[b] = letter
	}
	for b := '0'; b <= '9'; b++ {
		roles[b] = digit
	}
	roles['.'], roles['\''], roles[','], roles['"'] = joiner, joiner, joinsDigits, joinsHebrew
	return roles
}()

// splitASCII takes words from one window at start, which is not inside a word, and returns where to go on.
func (t *Tokenizer) splitASCII(start int) int {
	text, items, position := t.tokens.Text, t.tokens.Items, t.tokens.Positions
	mask, width := alphanumericMask((*[windowSize]byte)(text[start:]))
	starts, ends := mask&^(mask<<1), mask<<1&^mask
	for ; ends != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
		end := start + bits.TrailingZeros64(ends)
		if mayContinue(text[end], text[end+1]) {
			break
		}
		items = append(items, Token{uint32(start + bits.TrailingZeros64(starts)), uint32(end), position})
		position++
	}
	t.tokens.Items, t.tokens.Positions = items, position
	if starts == 0 {
		return start + width
	}
	word := start + bits.TrailingZeros64(starts)
	if ends == 0 && word > start {
		return word // it crosses into the next window
	}
	return t.splitWord(word)
}

// alphanumericMask returns the length of the ASCII that starts a window, and a bit for each letter or
// digit in it.
func alphanumericMask(window *[windowSize]byte) (mask uint64, width int) {
	mask, other := classify(window)
	return mask & (other&-other - 1), bits.TrailingZeros64(other)
}

// mayContinue reports whether a word could go on through the two bytes that follow its letters and digits.
// Both are tested at once, because a branch on punctuation alone is hard to predict.
func mayContinue(first, second byte) bool {
	return mayContinueFirst[first]&mayContinueSecond[second] != 0
}

var mayContinueFirst, mayContinueSecond = func() (first, second [256]uint8) {
	const always, beforeWord = 1, 2
	for b, role := range asciiRoles {
		second[b] = always
		if b >= utf8.RuneSelf || role&alphanumeric != 0 {
			second[b] |= beforeWord
		}
		if b >= utf8.RuneSelf {
			first[b] = always
		} else if role&joiner != 0 {
			first[b] = beforeWord
		}
	}
	return first, second
}()

// splitWord takes the word that starts with the ASCII letter or digit at start, and returns its end.
func (t *Tokenizer) splitWord(start int) int {
	text, end := t.tokens.Text, start
	for asciiRoles[text[end]]&alphanumeric != 0 || joins(text[end-1], text[end], text[end+1]) {
		end++
	}
	next := end
	if asciiRoles[text[next]]&joiner != 0 {
		next++
	}
	if text[next] >= utf8.RuneSelf {
		if info, _ := infoAt(text, next); info&(cjk|separator) == 0 {
			return t.splitWithLibrary(start)
		}
	}
	t.addWord(start, end)
	return end
}

func joins(before, middle, after byte) bool {
	both, role := asciiRoles[before]&asciiRoles[after], asciiRoles[middle]
	return both&letter != 0 && role&joinsLetters != 0 || both&digit != 0 && role&joinsDigits != 0
}

// splitWithLibrary takes the words from start up to the next separator or CJK character, and returns
// where that is.
func (t *Tokenizer) splitWithLibrary(start int) int {
	text, end := t.tokens.Text, start
	for {
		info, size := infoAt(text, end)
		if info&(cjk|separator) != 0 || size == 1 && asciiRoles[text[end]] == 0 {
			break
		}
		end += size
	}
	for start < end {
		size, word, _ := words.SplitFunc(text[start:end], true) // never fails
		if bytes.ContainsFunc(word, func(r rune) bool { return infoOf(r)&wordlike != 0 }) {
			t.addWord(start, start+size)
		}
		start += size
	}
	return end
}

func (t *Tokenizer) addWord(start, end int) {
	if end-start > MaxTokenSize {
		end = start + MaxTokenSize
		for !utf8.RuneStart(t.tokens.Text[end]) {
			end--
		}
	}
	t.tokens.Items = append(t.tokens.Items, Token{uint32(start), uint32(end), t.tokens.Positions})
	t.tokens.Positions++
}
