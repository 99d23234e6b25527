package lexicon

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// MaxTypos is the most that a Speller counts. A typo is a letter added, left out or replaced, or two neighbours exchanged.
const MaxTypos = 2

// MaxSpelled is the most letters of a word that a Speller takes.
const MaxSpelled = 60

// A Speller counts the typos between one word and others, which it reads a letter at a time.
type Speller struct {
	word  []rune
	ascii [utf8.RuneSelf]uint64
}

// A Reading is a Speller's state after some letters. Bit i of within[n] is set if those are within n typos of the word's
// first i letters, and bit i of halfway[n] if they would be after the second letter of an exchange.
type Reading struct{ within, halfway [MaxTypos + 1]uint64 }

// Within reports whether more letters could end within some typos of the word.
func (r *Reading) Within(typos int) bool { return r.within[typos] != 0 }

// NewSpeller takes a bare word.
func NewSpeller(word string) *Speller {
	s := &Speller{word: []rune(word)}
	for i, r := range s.word {
		if r < utf8.RuneSelf {
			s.ascii[r] |= 2 << i
		}
	}
	return s
}

// Start returns the state before any letter.
func (s *Speller) Start() Reading {
	return Reading{within: [...]uint64{1, 3 & s.all(), 7 & s.all()}}
}

func (s *Speller) all() uint64 { return 2<<(len(s.word)&63) - 1 }

// places returns where the word has a letter, from bit 1 on.
func (s *Speller) places(letter rune) (places uint64) {
	if uint32(letter) < utf8.RuneSelf {
		return s.ascii[letter]
	}
	for i, own := range s.word {
		if own == letter {
			places |= 2 << i
		}
	}
	return places
}

func (s *Speller) step(r *Reading, letter rune) {
	places, all := s.places(letter), s.all()
	none, one, two := r.within[0], r.within[1], r.within[2]
	r.within[0] = none << 1 & places
	r.within[1] = (one<<1&places | none | none<<1 | r.within[0]<<1 | r.halfway[1]&(places<<1)) & all
	r.within[2] = (two<<1&places | one | one<<1 | r.within[1]<<1 | r.halfway[2]&(places<<1)) & all
	r.halfway[1], r.halfway[2] = none<<2&places, one<<2&places
}

// Read returns the state after more letters.
func (s *Speller) Read(r Reading, letters string) Reading {
	for _, letter := range letters {
		if s.step(&r, letter); r.within[MaxTypos] == 0 {
			break
		}
	}
	return r
}

// Typos returns the typos between the word and what was read, or MaxTypos+1 if there are more.
func (s *Speller) Typos(r Reading) int {
	for n, within := range r.within {
		if within>>len(s.word) != 0 {
			return n
		}
	}
	return MaxTypos + 1
}

// Tails says where a word could end in one of some endings: bit i of element n is set if its letters from i on are within n typos of one.
type Tails [MaxTypos + 1]uint64

// An Ending is one that a word may have.
type Ending struct {
	Text string
	Tails
}

// Endings returns those of some that are within a limit of an end of the word, and the tails of them all. It reads backwards.
func (s *Speller) Endings(texts []string, limit int) (endings []Ending, all Tails) {
	reversed := slices.Clone(s.word)
	slices.Reverse(reversed)
	backwards := NewSpeller(string(reversed))
	for _, text := range texts {
		r := backwards.Start()
		for rest := text; rest != "" && r.Within(limit); {
			letter, size := utf8.DecodeLastRuneInString(rest)
			backwards.step(&r, letter)
			rest = rest[:len(rest)-size]
		}
		if !r.Within(limit) {
			continue
		}
		ending := Ending{Text: text}
		for n, within := range r.within {
			ending.Tails[n] = bits.Reverse64(within) >> (63 - len(s.word))
			all[n] |= ending.Tails[n]
		}
		endings = append(endings, ending)
	}
	return endings, all
}

// Allow quickly rules out most readings that no ending brings within some typos of the word.
func (t *Tails) Allow(r *Reading, typos int) bool {
	switch typos {
	case 0:
		return r.within[0]&t[0] != 0
	case 1:
		return r.within[0]&t[1]|r.within[1]&t[0]|r.halfway[1]&t[1] != 0
	}
	return typos > 0 && r.within[0]&t[2]|r.within[1]&t[1]|r.within[2]&t[0]|r.halfway[1]&t[2]|r.halfway[2]&t[1] != 0
}
