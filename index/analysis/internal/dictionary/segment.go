package dictionary

import "slices"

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
type Lattice struct{ steps []Step }

// Segment returns a step for each character of a run. Following Best from the first gives the likeliest
// words. The result is valid until the lattice is used again.
func (d *Dictionary) Segment(lattice *Lattice, run []rune) []Step {
	steps := slices.Grow(lattice.steps[:0], len(run)+1)[:len(run)+1]
	lattice.steps = steps
	// Most of the time goes in cache misses. Touching the slot of every pair first lets them overlap.
	for i := 1; i < len(run); i++ {
		steps[i].cost = int64(d.nodes[extend(uint64(run[i-1]), run[i])>>(d.shift&63)])
	}
	steps[len(run)] = Step{}
	for i := len(run) - 1; i >= 0; i-- {
		first := d.characters[run[i]]
		best, bestCost, words := 1, steps[i+1].cost+unknownCost-int64(first.saving), uint32(0)
		hash, n := uint64(run[i]), ^node(0)
		for end := i + 1; end < len(run) && n&filterBit(run[end]) != 0; {
			hash = extend(hash, run[end])
			n = *d.find(hash)
			end++
			if n.cost() != 0 {
				words |= 1 << (end - i)
				if cost := steps[end].cost + int64(n.cost()); cost <= bestCost {
					best, bestCost = end-i, cost
				}
			}
		}
		steps[i] = Step{bestCost, words, uint8(best), best == 1 && !first.function}
	}
	return steps[:len(run)]
}

// StartsPair reports whether the word at i and the next are single characters that may be part of an
// unlisted word.
func StartsPair(steps []Step, i int) bool {
	return i+1 < len(steps) && steps[i].Content && steps[i+1].Content
}
