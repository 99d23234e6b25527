package analysis

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis/internal/dictionary"
)

// maxWaitingCharacters keeps the lattice of a long text within the processor's cache.
const maxWaitingCharacters = 1024

// runs are the runs of CJK characters that await segmenting, each followed by a gap. Most runs are short, and the
// dictionary is far quicker on many characters at once.
type runs struct {
	characters []rune
	places     []place // by character
	// others is where the tokens that came after the first run start in Items.
	others int
	moved  []Token
}

type place struct{ offset, position uint32 }

// readRun takes the run of CJK characters at i, and returns its end.
func (t *Tokenizer) readRun(i int) int {
	if len(t.runs.characters) == 0 {
		t.runs.others = len(t.tokens.Items)
	}
	text, characters, places, position := t.tokens.Text, t.runs.characters, t.runs.places, t.tokens.Positions
	for {
		for ; startsHan(text[i]); i, position = i+hanSize, position+1 {
			characters = append(characters, decodeThreeBytes(binary.LittleEndian.Uint32(text[i:i+4])))
			places = append(places, place{uint32(i), position})
		}
		if cjkSize(text, i) == 0 {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		characters, places = append(characters, r), append(places, place{uint32(i), position})
		i, position = i+size, position+1
	}
	t.runs.characters, t.runs.places = append(characters, dictionary.Gap), append(places, place{uint32(i), position - 1})
	if t.tokens.Positions = position; len(characters) >= maxWaitingCharacters {
		t.segmentRuns()
	}
	return i
}

// segmentRuns puts the tokens of the runs among the others.
func (t *Tokenizer) segmentRuns() {
	r := &t.runs
	if len(r.characters) == 0 {
		return
	}
	steps := t.dictionary.Segment(&t.lattice, r.characters)
	r.places = append(r.places, place{}, place{}) // where the dropped tokens of the last gap end
	r.moved = append(r.moved[:0], t.tokens.Items[r.others:]...)
	items, next := t.tokens.Items[:r.others], 0
	for _, other := range r.moved {
		items, next = r.appendWords(items, steps, next, other.Position)
		items = append(items, other)
	}
	t.tokens.Items, _ = r.appendWords(items, steps, next, math.MaxUint32)
	r.characters, r.places = r.characters[:0], r.places[:0]
}

// appendWords takes the characters from i up to a position, and returns where it stopped. The tokens are
//
//   - the words of the likeliest segmentation, single characters included;
//   - the dictionary words inside those, so that 图书 finds 图书馆;
//   - pairs of adjacent single characters, which are mostly names that the dictionary lacks.
func (r *runs) appendWords(items []Token, steps []dictionary.Step, i int, before uint32) (_ []Token, next int) {
	places := r.places
	for i < len(steps) && places[i].position < before {
		length, at := int(steps[i].Best), places[i]
		if length <= 2 { // Both tokens are written, and those that do not apply are dropped, with no branch.
			items = append(items, Token{at.offset, places[i+length].offset, at.position}, Token{at.offset, places[i+2].offset, at.position})
			items = items[:len(items)-bit(r.characters[i] == dictionary.Gap)-1+bit(dictionary.StartsPair(steps, i))]
			i += length
			continue
		}
		for wordEnd := i + length; i < wordEnd; i++ {
			for lengths := steps[i].WordsUpTo(wordEnd - i); lengths != 0; lengths &= lengths - 1 {
				items = append(items, Token{places[i].offset, places[i+bits.TrailingZeros32(lengths)].offset, places[i].position})
			}
		}
	}
	return items, i
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
