package lexicon

import (
	"math"
	"math/bits"
	"unicode/utf8"
)

// A node of a trie stands for the entries whose keys start with the letters that lead to it. Nodes are in order of depth,
// so the children of one are side by side, and end where those of the next start.
type node struct {
	letter rune
	// entry is its first, and child the place of its first child.
	entry, child uint32
	// next has the letterBit of each letter that follows.
	next uint32
}

func letterBit(letter rune) uint32 { return 1 << (letter & 31) }

// fewEntries have no nodes below their common one. Reading them is as quick, and most of the trie is saved.
const fewEntries = 4

func (s *segment) buildTrie() {
	type span struct{ end, depth uint32 }
	nodes, spans := []node{{}}, []span{{uint32(len(s.ends)), 0}}
	for n := 0; n < len(nodes); n++ {
		nodes[n].child = uint32(len(nodes))
		first, own := nodes[n].entry, spans[n]
		previous, branches := rune(-1), n == 0 || own.end-first > fewEntries
		for i := first; i < own.end; i++ {
			letter, size := utf8.DecodeRuneInString(s.entry(int(i))[own.depth:])
			if size == 0 || letter <= rune(beforeWhole[0]) {
				continue
			}
			if nodes[n].next |= letterBit(letter); !branches {
				continue
			}
			if letter != previous {
				nodes, spans = append(nodes, node{letter: letter, entry: i}), append(spans, span{depth: own.depth + uint32(size)})
			}
			previous, spans[len(spans)-1].end = letter, i+1
		}
	}
	s.trie = append(append(make([]node, 0, len(nodes)+1), nodes...), node{child: uint32(len(nodes))})
}

// stemEnds are the letters that a stemmer may put at the end of a term, as in hope for hoping and happi for happy.
const stemEnds = 1<<('e'&31) | 1<<('i'&31)

// A Near is a term whose key is within Limit typos of a word, or may be with an ending.
type Near struct {
	Term
	// Before is the state before the key's last letter, which starts at byte Last.
	Before Reading
	Last   int
	Limit  int
}

// Near visits the terms that are near a word. Few people get the first letter wrong, so such a term may have only one typo.
func (l Lexicon) Near(speller *Speller, tails Tails, limit int, visit func(Near)) {
	for _, s := range l {
		s.branches.Do(s.buildTrie)
		w, start := walk{segment: s, speller: speller, tails: tails, visit: visit}, speller.Start()
		for n, end := s.trie[0].child, s.trie[1].child; n < end; n++ {
			if w.limit = limit; s.trie[n].letter != speller.word[0] {
				w.limit = min(limit, 1)
			}
			w.enter(n, w.endOf(n, end, uint32(len(s.ends))), 0, &start)
		}
	}
}

type walk struct {
	*segment
	speller *Speller
	tails   Tails
	limit   int
	visit   func(Near)
}

// endOf returns where the entries of a node end, given where its siblings and their entries do.
func (w *walk) endOf(n, siblingsEnd, entriesEnd uint32) uint32 {
	if n+1 < siblingsEnd {
		return w.trie[n+1].entry
	}
	return entriesEnd
}

// enter takes the end of a node's entries, and the bytes and the state before its letter.
func (w *walk) enter(n, end uint32, depth int, before *Reading) {
	own, state := w.trie[n], *before
	w.speller.step(&state, own.letter)
	child, childrenEnd, ownEnd, below := own.child, w.trie[n+1].child, end, depth+utf8.RuneLen(own.letter)
	if child < childrenEnd {
		ownEnd = w.trie[child].entry
	}
	next := own.next & w.letters(&state)
	if own.entry < ownEnd {
		if fits := w.fits(before, &state, own.letter); fits || next != 0 && child == childrenEnd {
			for i := own.entry; i < ownEnd; i++ {
				w.read(int(i), below, fits, before, &state)
			}
		}
	}
	for ; next != 0 && child < childrenEnd; child++ {
		if letterBit(w.trie[child].letter)&next != 0 {
			w.enter(child, w.endOf(child, childrenEnd, end), below, &state)
		}
	}
}

// letters returns the bits of those that may follow a state. With no typo to spare, those are a few of the word's.
func (w *walk) letters(state *Reading) (next uint32) {
	if state.Within(w.limit - 1) {
		return math.MaxUint32
	}
	if w.tails.Allow(state, w.limit) {
		next = stemEnds
	}
	for places := (state.within[w.limit] | state.halfway[w.limit]>>2) & (w.speller.all() >> 1); places != 0; places &= places - 1 {
		next |= letterBit(w.speller.word[bits.TrailingZeros64(places)])
	}
	return next
}

// read goes on with one entry, after so many bytes of it. It takes whether a key that ends there fits.
func (w *walk) read(i, depth int, fits bool, before, state *Reading) {
	rest := w.entry(i)[depth:]
	letter, size := utf8.DecodeRuneInString(rest)
	if size > 0 && letter > rune(beforeWhole[0]) {
		if !state.Within(w.limit) {
			return
		}
		next := *state
		w.speller.step(&next, letter)
		ends := size == len(rest) || rest[size] <= beforeWhole[0]
		w.read(i, depth+size, ends && w.fits(state, &next, letter), state, &next)
	} else if fits && letter != rune(beforeWhole[0]) {
		term := w.term(i)
		_, size = utf8.DecodeLastRuneInString(term.Key)
		w.visit(Near{term, *before, depth - size, w.limit})
	}
}

// fits reports whether a key could be near, by the states around its last letter. An ending may drop or double that.
func (w *walk) fits(before, after *Reading, last rune) bool {
	if !after.Within(w.limit) {
		return (last == 'e' || last == 'i') && w.tails.Allow(before, w.limit)
	}
	if after.within[w.limit]>>len(w.speller.word) != 0 || w.tails.Allow(before, w.limit) || w.tails.Allow(after, w.limit) {
		return true
	}
	doubled := *after
	w.speller.step(&doubled, last)
	return w.tails.Allow(&doubled, w.limit)
}
