package corpus

import (
	"math/rand/v2"
	"strings"
	"unicode"
)

const (
	// jumpOdds is the mean number of units between jumps. It keeps copied runs to a few words.
	jumpOdds = 4
	// minCoinedLength is the length in bytes from which a rare word is long enough to splice.
	minCoinedLength = 5
	// endOfText is the unit that follows each real text.
	endOfText = 0
)

// A chain writes new text by reading along real text and often jumping to another place that has the same
// context (the last unit or two). That keeps the real frequencies of words and of neighbouring words.
//
// A fixed source would also fix the vocabulary, whereas that of a real corpus keeps growing. What the source
// holds only once stands for all that it lacks, so half of such words are replaced by coined ones, and half
// of the jumps from such contexts go anywhere.
type chain struct {
	units  []string // distinct words, Han characters and marks, each with the space before it
	isRare []bool   // by unit: a word that the source holds once
	rare   []string // those words
	places []place  // the source, unit by unit
	starts []int32  // the places where texts begin
	alike  [][]int32
}

type place struct {
	unit    int32
	context int32 // alike[context] lists the places that end in the same units as this one
}

// newChain learns from texts, matching contexts of two units if pairs is set and of one otherwise.
func newChain(texts []string, pairs bool) *chain {
	c := &chain{units: []string{endOfText: ""}}
	unitIDs := map[string]int32{"": endOfText}
	contextIDs := map[[2]int32]int32{}
	var previous int32
	for _, text := range texts {
		c.starts = append(c.starts, int32(len(c.places)))
		for unit, rest := cutUnit(text); ; unit, rest = cutUnit(rest) {
			id, known := unitIDs[unit]
			if !known {
				id = int32(len(c.units))
				unitIDs[unit] = id
				c.units = append(c.units, unit)
			}
			context, known := contextIDs[[2]int32{previous, id}]
			if !known {
				context = int32(len(c.alike))
				contextIDs[[2]int32{previous, id}] = context
				c.alike = append(c.alike, nil)
			}
			c.alike[context] = append(c.alike[context], int32(len(c.places)))
			c.places = append(c.places, place{id, context})
			if pairs {
				previous = id
			}
			if id == endOfText {
				break
			}
		}
	}
	c.findRareWords()
	return c
}

func (c *chain) findRareWords() {
	counts := make([]int, len(c.units))
	for _, p := range c.places {
		counts[p.unit]++
	}
	c.isRare = make([]bool, len(c.units))
	for id, unit := range c.units {
		if counts[id] == 1 && len(unit) >= minCoinedLength && !strings.ContainsFunc(unit, isNotASCII) {
			c.isRare[id] = true
			c.rare = append(c.rare, unit)
		}
	}
}

func isNotASCII(r rune) bool { return r > unicode.MaxASCII }

// cutUnit splits off the first unit of text: any spaces, then a word or else one character.
func cutUnit(text string) (unit, rest string) {
	inWord, done := false, false
	for i, r := range text {
		isWord := (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.Is(unicode.Han, r)
		if done || inWord && !isWord {
			return text[:i], text[i:]
		}
		inWord, done = isWord, !isWord && r != ' '
	}
	return text, ""
}

// appendText appends one text to out, stopping early once out holds size bytes.
func (c *chain) appendText(out []byte, size int, random *rand.Rand) []byte {
	for at := pick(c.starts, random); len(out) < size; at++ {
		here := c.places[at]
		if here.unit == endOfText {
			break
		}
		unit := c.units[here.unit]
		if c.isRare[here.unit] && random.IntN(2) == 0 {
			other := pick(c.rare, random)
			unit = unit[:len(unit)/2+1] + other[len(other)/2:]
		}
		out = append(out, unit...)
		if random.IntN(jumpOdds) == 0 {
			at = c.jump(here, random)
		}
	}
	return out
}

// jump returns a place other than the last, so that reading can go on after it.
func (c *chain) jump(from place, random *rand.Rand) int32 {
	alike := c.alike[from.context]
	if len(alike) == 1 && random.IntN(2) == 0 {
		return random.Int32N(int32(len(c.places) - 1))
	}
	return pick(alike, random)
}

func pick[T any](items []T, random *rand.Rand) T {
	return items[random.IntN(len(items))]
}
