package dictionary

import (
	"iter"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// A Cover is a word that holds a character, Offset characters from its start.
type Cover struct {
	Word   string
	Offset int
	// Outside says that the word sticks out of the run. Such covers come last.
	Outside bool
}

// Covers yields, with the index of each character of a run, the words that could hold it in a text that contains the
// run. Such a text may go on before or after the run if that end is open. A word is left out if a shorter
// word inside it holds the character too, since an index then has both.
func (d *Dictionary) Covers(lattice *Lattice, run []rune, openBefore, openAfter bool) iter.Seq2[int, Cover] {
	return func(yield func(int, Cover) bool) {
		more := true
		// add places a word at start, which is negative if the word starts before the run.
		add := func(word string, length int, inner uint32, start int) {
			for i := max(start, 0); i < min(start+length, len(run)) && more; i++ {
				if inner&(1<<(i-start)) == 0 {
					more = yield(i, Cover{word, i - start, start < 0 || start+length > len(run)})
				}
			}
		}
		steps := d.Segment(lattice, run)
		for start, step := range steps {
			for lengths := step.words; lengths != 0; lengths &= lengths - 1 {
				length := bits.TrailingZeros32(lengths)
				add(string(run[start:start+length]), length, coveredByInnerWords(steps[start:start+length]), start)
			}
		}
		// A word that sticks out of the run holds the character at that end.
		if openBefore {
			for _, p := range d.placementsOver(run[0]) {
				if start := -int(p.offset); start < 0 && (openAfter || start+int(p.length) <= len(run)) && p.agrees(run, 0) {
					add(p.word, int(p.length), p.inner, start)
				}
			}
		}
		if last := len(run) - 1; openAfter {
			for _, p := range d.placementsOver(run[last]) {
				if start := last - int(p.offset); start >= 0 && start+int(p.length) > len(run) && p.agrees(run, last) {
					add(p.word, int(p.length), p.inner, start)
				}
			}
		}
	}
}

// coveredByInnerWords takes the steps of a word, and returns a bit for each character that a shorter word inside it holds.
func coveredByInnerWords(word []Step) (covered uint32) {
	for i, step := range word {
		if lengths := step.WordsUpTo(len(word) - max(i, 1)); lengths != 0 {
			longest := bits.Len32(lengths) - 1
			covered |= (1<<longest - 1) << i
		}
	}
	return covered
}

// A placement is a word that has some character at an offset.
type placement struct {
	word string
	// The characters on either side, or Gap. They spare most placements a read of the word.
	before, after  rune
	inner          uint32 // See coveredByInnerWords.
	offset, length uint8
}

// agrees reports whether the word, laid over run[anchor], is the same as the run where the two overlap.
func (p *placement) agrees(run []rune, anchor int) bool {
	overlapsBefore, overlapsAfter := anchor > 0 && p.before != Gap, anchor+1 < len(run) && p.after != Gap
	switch {
	case !overlapsBefore && !overlapsAfter:
		return true
	case overlapsBefore && p.before != run[anchor-1], overlapsAfter && p.after != run[anchor+1]:
		return false
	}
	at := anchor - int(p.offset)
	for _, r := range p.word {
		if at >= 0 && at < len(run) && run[at] != r {
			return false
		}
		at++
	}
	return true
}

// placementsOver returns each way to lay a word over one character.
func (d *Dictionary) placementsOver(r rune) []placement {
	if known, found := d.placementsByCharacter.Load(r); found {
		return known.([]placement)
	}
	index := d.holders()
	places := index.places[index.starts[r]:index.starts[r+1]]
	all, padded := make([]placement, len(places)), make([]rune, 0, 4*len(places))
	for i, at := range places {
		start := strings.LastIndexByte(index.list[:at], '\n') + 1
		word, _ := parseLine(index.list[start : int(at)+strings.IndexByte(index.list[at:], '\n')+1])
		all[i] = placement{word: word, offset: uint8(utf8.RuneCountInString(index.list[start:at])), length: uint8(utf8.RuneCountInString(word))}
		padded = append(append(padded, Gap), []rune(word)...)
	}
	padded = append(padded, Gap)
	steps, start := d.Segment(new(Lattice), padded), 1
	for i := range all {
		p := &all[i]
		at, end := start+int(p.offset), start+int(p.length)
		p.before, p.after, p.inner = padded[at-1], padded[at+1], coveredByInnerWords(steps[start:end])
		start = end + 1
	}
	d.placementsByCharacter.Store(r, all)
	return all
}

// holders says where each character is in a list of words. A user's word that is also built in comes twice.
type holders struct {
	list string
	// The offsets of character r are places[starts[r]:starts[r+1]].
	starts, places []uint32
}

func findHolders(list string) *holders {
	// The counts are one further on than the starts, so that filling in the places moves each to where it belongs.
	next := make([]uint32, characterLimit+2)
	for _, r := range list {
		if r >= utf8.RuneSelf {
			next[r+2]++
		}
	}
	for r := range next[1:] {
		next[r+1] += next[r]
	}
	places := make([]uint32, next[len(next)-1])
	for at, r := range list {
		if r >= utf8.RuneSelf {
			places[next[r+1]] = uint32(at)
			next[r+1]++
		}
	}
	return &holders{list, next, places}
}
