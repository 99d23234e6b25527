package dictionary

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// A Cover is a word that holds a character, Offset characters from its start.
type Cover struct {
	Word   string
	Offset int
	// Outside says that the word sticks out of the run. Such covers come last.
	Outside bool
}

// Covers returns, for each character of a run, the words that could hold it in a text that contains the
// run. Such a text may go on before or after the run if that end is open. A word is left out if a shorter
// word inside it holds the character too, since an index then has both.
func (d *Dictionary) Covers(run []rune, openBefore, openAfter bool) [][]Cover {
	covers := make([][]Cover, len(run))
	var lattice Lattice
	// add places a word at start, which is negative if the word starts before the run.
	add := func(text string, word []rune, inner uint32, start int) {
		for i := max(start, 0); i < min(start+len(word), len(run)); i++ {
			if inner&(1<<(i-start)) == 0 {
				covers[i] = append(covers[i], Cover{text, i - start, start < 0 || start+len(word) > len(run)})
			}
		}
	}
	for start, step := range d.Segment(new(Lattice), run) {
		for lengths := step.words; lengths != 0; lengths &= lengths - 1 {
			word := run[start : start+bits.TrailingZeros32(lengths)]
			add(string(word), word, d.coveredByInnerWords(&lattice, word), start)
		}
	}
	// A word that sticks out of the run holds the character at that end.
	last := len(run) - 1
	if openBefore {
		for p := range d.placements(run, 0) {
			if p.start < 0 && (openAfter || p.start+len(p.word) <= len(run)) {
				add(p.text, p.word, p.inner, p.start)
			}
		}
	}
	if openAfter {
		for p := range d.placements(run, last) {
			if p.start >= 0 && p.start+len(p.word) > len(run) {
				add(p.text, p.word, p.inner, p.start)
			}
		}
	}
	return covers
}

// coveredByInnerWords returns a bit for each character of a word that a shorter word inside it holds.
func (d *Dictionary) coveredByInnerWords(lattice *Lattice, word []rune) (covered uint32) {
	if len(word) == 2 {
		return 0
	}
	for i, step := range d.Segment(lattice, word) {
		if lengths := step.WordsUpTo(len(word) - 1); lengths != 0 {
			longest := bits.Len32(lengths) - 1
			covered |= (1<<longest - 1) << i
		}
	}
	return covered
}

// A placement is a word laid over a run from start.
type placement struct {
	text  string
	word  []rune
	inner uint32 // See coveredByInnerWords.
	start int
}

// placements yields each way to lay a word over run[anchor] so that it agrees with the run where the two overlap.
func (d *Dictionary) placements(run []rune, anchor int) iter.Seq[placement] {
	return func(yield func(placement) bool) {
		for _, p := range d.placementsOver(run[anchor]) {
			p.start += anchor
			from, to := max(p.start, 0), min(p.start+len(p.word), len(run))
			if slices.Equal(run[from:to], p.word[from-p.start:to-p.start]) && !yield(p) {
				return
			}
		}
	}
}

// placementsOver returns each way to lay a word over one character. Finding them reads the whole list, so they are kept.
func (d *Dictionary) placementsOver(r rune) (all []placement) {
	if known, found := d.placementsByCharacter.Load(r); found {
		return known.([]placement)
	}
	var lattice Lattice
	for text := range d.wordsWith(r) {
		word := []rune(text)
		inner := d.coveredByInnerWords(&lattice, word)
		for offset, character := range word {
			if character == r {
				all = append(all, placement{text, word, inner, -offset})
			}
		}
	}
	d.placementsByCharacter.Store(r, all)
	return all
}

// wordsWith yields the words that contain r. A user's word that is also built in comes twice.
func (d *Dictionary) wordsWith(r rune) iter.Seq[string] {
	return func(yield func(string) bool) {
		// The first byte of a character is too common to search for.
		tail := string(r)[1:]
		for _, list := range d.lists() {
			for at := strings.Index(list, tail); at >= 0; at = strings.Index(list, tail) {
				start, end := strings.LastIndexByte(list[:at], '\n')+1, at+strings.IndexByte(list[at:], '\n')+1
				if word, _ := parseLine(list[start:end]); strings.ContainsRune(word, r) && !yield(word) {
					return
				}
				list = list[end:]
			}
		}
	}
}
