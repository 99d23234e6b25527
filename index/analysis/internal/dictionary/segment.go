package dictionary

import (
	"math/bits"
	"slices"
)

// Gap may stand between runs, so that one call segments them all. It is in no word.
const Gap rune = 0

// A Step describes the words that start at one character of a run.
type Step struct {
	cost  int64  // of the best segmentation from here to the end
	words uint32 // bit n is set if the next n characters, two or more, are a word
	// Best is the length of the first word of the best segmentation from here.
	Best uint8
	// Content says that this word is a single character, and not a function word.
	Content bool
}

// WordsUpTo returns a bit for the length of each word of 2 to limit characters that starts here.
func (s Step) WordsUpTo(limit int) uint32 { return s.words & (2<<limit - 1) }

// A Lattice is reusable memory for [Dictionary.Segment].
type Lattice struct {
	run    []rune // with gaps after it
	walks  []walk
	starts []wordsAt
	steps  []Step
}

// A walk is a prefix that the trie may have.
type walk struct {
	hash  uint64
	home  node
	start int
}

// wordsAt is the words that start at one character.
type wordsAt struct {
	lengths uint32
	costs   [4]uint8 // of those of two and of three characters, or zero; then scratch
}

func sized[T any](buffer *[]T, length int) []T {
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	return *buffer
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// findWords looks up all prefixes of two characters, then those of three that may follow, and so on. Whether a prefix
// is listed cannot be predicted, so nothing branches on that, and the cache misses of a whole pass overlap.
func (d *Dictionary) findWords(lattice *Lattice, characters []rune) []wordsAt {
	lattice.run = append(append(lattice.run[:0], characters...), Gap, Gap)
	run, starts, walks := lattice.run, sized(&lattice.starts, len(characters)), sized(&lattice.walks, len(characters))
	clear(starts)
	kept := 0
	for i := range walks {
		hash := extend(uint64(run[i]), run[i+1])
		word, mask := d.pairBits(hash)
		walks[kept].hash, walks[kept].start = hash, i
		kept += bit(*word&mask == mask)
	}
	walks = walks[:kept]
	for length := 2; len(walks) > 0; length++ {
		nodes, shift := d.nodes, d.shift&63
		for i := range walks {
			walks[i].home = nodes[walks[i].hash>>shift]
		}
		walks = d.advance(walks, starts, run[length:], length)
	}
	return starts
}

// advance notes the words among walks of one length, and returns the walks that go on. following has, by start, the next character.
func (d *Dictionary) advance(walks []walk, starts []wordsAt, following []rune, length int) []walk {
	kept, costAt, lengthBit := 0, min(length-2, 2)&3, uint32(1)<<length
	for _, w := range walks {
		n := w.home & -node(bit(w.home.holds(w.hash)))
		if (w.home^n)&displacedBit(w.hash) != 0 {
			n = *d.find(w.hash)
		}
		at, next := &starts[w.start], following[w.start]
		at.costs[costAt] = uint8(n)
		at.lengths |= lengthBit & -uint32(bit(n.cost() != 0))
		walks[kept].hash, walks[kept].start = extend(w.hash, next), w.start
		kept += bit(n&filterBit(next) != 0)
	}
	return walks[:kept]
}

// A choice is a cost, and below that how much shorter than the longest its word is. The least is thus the cheapest, and then the longest.
const choiceShift = 5

// wordChoices has the choice for each cost of a word, and one that never wins for no word.
var wordChoices = func() (choices [256]int64) {
	for cost := range choices {
		choices[cost] = int64(int8(cost))<<choiceShift | MaxWordLength
	}
	choices[0] = 1 << 60
	return choices
}()

// Segment returns a step for each character of a run. Following Best from the first gives the likeliest
// words. The result is valid until the lattice is used again.
func (d *Dictionary) Segment(lattice *Lattice, run []rune) []Step {
	starts := d.findWords(lattice, run)[:len(run)]
	steps := sized(&lattice.steps, len(run)+1)
	steps[len(run)] = Step{}
	var after1, after2, after3 int64 // the costs from so many characters on, as choices
	for i := len(run) - 1; i >= 0; i-- {
		first, at := d.characters[run[i]], &starts[i]
		single := (unknownCost-int64(first.saving))<<choiceShift | (MaxWordLength - 1)
		best := min(after1+single, after2+wordChoices[at.costs[0]]-2, after3+wordChoices[at.costs[1]]-3)
		if at.lengths >= 1<<4 {
			best = min(best, d.bestLongWord(run[i:], steps[i:], at.lengths))
		}
		length := uint8(^best & MaxWordLength)
		after1, after2, after3 = best&^MaxWordLength, after1, after2
		steps[i] = Step{best >> choiceShift, at.lengths, length, int(length)+bit(first.function) == 1}
	}
	return steps[:len(run)]
}

// bestLongWord returns the least choice among the words of four or more characters that start a run.
func (d *Dictionary) bestLongWord(run []rune, steps []Step, lengths uint32) int64 {
	best, hash := wordChoices[0], extend(extend(uint64(run[0]), run[1]), run[2])
	for length := 4; length < bits.Len32(lengths); length++ {
		hash = extend(hash, run[length-1])
		best = min(best, steps[length].cost<<choiceShift+wordChoices[uint8(*d.find(hash))]-int64(length))
	}
	return best
}

// StartsPair reports whether the word at i and the next are single characters that may be part of an
// unlisted word.
func StartsPair(steps []Step, i int) bool {
	return i+1 < len(steps) && bit(steps[i].Content)&bit(steps[i+1].Content) != 0
}
