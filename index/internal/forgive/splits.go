package forgive

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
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
	known map[string]bool
}

// addSplits adds the phrases that the word runs together, as spiderman does spider man.
func (p *planner) addSplits(f field, at int, rare bool) {
	s := splitter{p, f, p.Words[at].Text, rare, map[string]bool{}}
	for _, parts := range s.splits() {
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

// splits returns the ways with the fewest parts.
func (s *splitter) splits() (found [][]string) {
	type way struct {
		parts []string
		end   int
	}
	ways := []way{{}}
	for count := 1; count <= maxSplitParts && len(found) == 0; count++ {
		var longer []way
		ending := map[int]int{} // How many of longer end at each byte.
		for _, w := range ways {
			for end := len(s.word); end > w.end; end-- {
				if end == len(s.word) && count == 1 || ending[end] == maxSplits || !s.isPart(w.end, end) {
					continue
				}
				ending[end]++
				parts := append(slices.Clip(w.parts), strings.Trim(s.word[w.end:end], ".'"))
				if end == len(s.word) {
					found = append(found, parts)
				} else {
					longer = append(longer, way{parts, end})
				}
			}
		}
		ways = longer
	}
	return found
}

func (s *splitter) isPart(start, end int) bool {
	if end < len(s.word) && !utf8.RuneStart(s.word[end]) {
		return false
	}
	part := strings.Trim(s.word[start:end], ".'")
	natural := s.isBreak(start) && s.isBreak(end)
	if part == "" || !natural && (hasDigit(part) || !s.rare && utf8.RuneCountInString(part) < surePart) {
		return false
	}
	known, asked := s.known[part]
	if !asked {
		term := s.field.refine(part)
		known = term == "" && s.rare || term != "" && s.count(s.field, term) > 0
		s.known[part] = known
	}
	return known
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
