package forgive

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
)

const (
	maxSplitParts = 6
	maxSplits     = 6
	// A word that is not rare is split only into parts of at least so many letters, or between letters and digits.
	surePart = 3
)

// A splitter cuts one word into words that a field has.
type splitter struct {
	*planner
	field field
	word  string
	rare  bool
	known lexicon.Lexicon
}

// addSplits adds the phrases that the word runs together, as spiderman does spider man. Only a mistaken word has more than two parts.
func (p *planner) addSplits(f field, at int, rare, mistaken bool) {
	s := splitter{p, f, p.Words[at].Text, rare, p.lexicon(f, false)}
	splits := s.inTwo()
	if len(splits) == 0 && mistaken {
		splits = s.inMore()
	}
	for _, parts := range splits {
		form := Form{From: at, To: at + 1, Kind: Split, Spelling: strings.Join(parts, " "), quality: joinedQuality}
		terms := f.Analyzer.Query(form.Spelling, analysis.MatchPhrase)
		if len(terms) < len(parts) { // Nothing shows that the stop words are there.
			form.doubt, form.quality = doubtful, typoQuality[1]
		}
		if len(terms) == 0 {
			terms = f.Analyzer.QueryRemnants(form.Spelling)
		}
		p.add(f, form, terms...)
	}
}

// inTwo asks about the longer part first, which is seldom a word.
func (s *splitter) inTwo() (found [][]string) {
	end := len(s.word)
	for at := end - 1; at > 0 && len(found) < maxSplits; at-- {
		if utf8.RuneStart(s.word[at]) && (2*at > end || s.isPart(at, end)) && s.isPart(0, at) && s.isPart(at, end) {
			found = append(found, []string{s.part(0, at), s.part(at, end)})
		}
	}
	return found
}

// inMore returns the ways with the fewest parts.
func (s *splitter) inMore() (found [][]string) {
	type way struct {
		parts []string
		end   int
	}
	ways := []way{{}}
	for parts := 2; parts <= maxSplitParts && len(found) == 0; parts++ {
		var longer []way
		ending := make([]int, len(s.word)) // How many of longer end at each byte.
		for _, w := range ways {
			for end := len(s.word) - 1; end > w.end; end-- {
				if ending[end] < maxSplits && s.isPart(w.end, end) {
					ending[end]++
					longer = append(longer, way{append(slices.Clip(w.parts), s.part(w.end, end)), end})
				}
			}
		}
		ways = longer
		for _, w := range ways {
			if len(found) < maxSplits && s.isPart(w.end, len(s.word)) {
				found = append(found, append(slices.Clip(w.parts), s.part(w.end, len(s.word))))
			}
		}
	}
	return found
}

func (s *splitter) part(start, end int) string { return strings.Trim(s.word[start:end], ".'") }

func (s *splitter) isPart(start, end int) bool {
	if end < len(s.word) && !utf8.RuneStart(s.word[end]) {
		return false
	}
	part := s.part(start, end)
	natural := s.isBreak(start) && s.isBreak(end)
	if part == "" || !natural && (hasDigit(part) || !s.rare && utf8.RuneCountInString(part) < surePart) {
		return false
	}
	term := s.field.refine(part)
	if term == "" {
		return s.rare
	}
	return s.known.MayHave(analysis.Bare(term)) && s.count(s.field, term) > 0
}

// isBreak reports whether a byte is at an end of the word, between a letter and a digit, or after punctuation that follows a letter.
func (s *splitter) isBreak(at int) bool {
	if at == 0 || at == len(s.word) {
		return true
	}
	before, _ := utf8.DecodeLastRuneInString(s.word[:at])
	after, _ := utf8.DecodeRuneInString(s.word[at:])
	return unicode.IsLetter(after) && !unicode.IsLetter(before) || unicode.IsLetter(before) && unicode.IsDigit(after)
}
