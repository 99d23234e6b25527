// Package lexicon finds the terms of a text field that resemble a word: with other marks, longer, or misspelled.
//
// It keeps the terms of all shards merged in memory, because a walk over each shard's own dictionary would take as many
// times longer as there are shards. A lexicon may hold terms that no live document has, so check what it gives.
package lexicon

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

// A Lexicon is immutable, and may yield a term more than once.
type Lexicon []*segment

// A Term is a term of the index, and the key that it is filed under.
type Term struct {
	// Key is analysis.Bare of Text or, if Piece is set, of one of its pieces, such as olive in d'olive or 15 in iphone15.
	Key, Text string
	Piece     bool
	// Documents counts deleted ones too. The sum over all the times that a term is yielded is no less than its live documents.
	Documents uint32
}

// A segment is sorted entries, back to back. An entry is a key alone if that is its term, and else the key, a
// separator and the term. Both separators sort before any letter, so the entries of a key are together.
type segment struct {
	entries         string
	ends, documents []uint32
	// shards are the checksums of those whose terms it has.
	shards []uint64

	filtered sync.Once
	filter   []uint64
	branches sync.Once
	trie     []node
	byTail   [2]grouping
	bySound  grouping
}

const (
	beforeTerm  = "\x01"
	beforeWhole = "\x02" // The key is a piece of the term.
)

func (s *segment) entry(i int) string {
	if i == 0 {
		return s.entries[:s.ends[0]]
	}
	return s.entries[s.ends[i-1]:s.ends[i]]
}

func (s *segment) term(i int) Term {
	entry := s.entry(i)
	for at := range len(entry) {
		if entry[at] <= beforeWhole[0] {
			return Term{Key: entry[:at], Text: entry[at+1:], Piece: entry[at] == beforeWhole[0], Documents: s.documents[i]}
		}
	}
	return Term{Key: entry, Text: entry, Documents: s.documents[i]}
}

// seek returns the first entry that is not less than a key.
func (s *segment) seek(key string) int {
	return sort.Search(len(s.ends), func(i int) bool { return s.entry(i) >= key })
}

// mayHave asks a Bloom filter of the keys, since most that a planner tries are no words.
func (s *segment) mayHave(key string) bool {
	const keysPerWord = 4
	place := func(key string) (word *uint64, mask uint64) {
		hash := xxh3.HashString(key)
		return &s.filter[hash>>32*uint64(len(s.filter))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
	}
	s.filtered.Do(func() {
		s.filter = make([]uint64, len(s.ends)/keysPerWord+1)
		for i := range s.ends {
			word, mask := place(s.term(i).Key)
			*word |= mask
		}
	})
	word, mask := place(key)
	return *word&mask == mask
}

// MayHave is true of every key that a term has, and of few others.
func (l Lexicon) MayHave(key string) bool {
	return slices.ContainsFunc(l, func(s *segment) bool { return s.mayHave(key) })
}

// Empty reports whether there are no terms.
func (l Lexicon) Empty() bool {
	for range l.StartingWith("") {
		return false
	}
	return true
}

// StartingWith yields the terms whose keys start with a prefix.
func (l Lexicon) StartingWith(prefix string) iter.Seq[Term] {
	return func(yield func(Term) bool) {
		for _, s := range l {
			for i := s.seek(prefix); i < len(s.ends) && strings.HasPrefix(s.entry(i), prefix); i++ {
				if !yield(s.term(i)) {
					return
				}
			}
		}
	}
}

// Under yields the terms that have a key.
func (l Lexicon) Under(key string) iter.Seq[Term] {
	return func(yield func(Term) bool) {
		for _, s := range l {
			if !s.mayHave(key) {
				continue
			}
			for i := s.seek(key); i < len(s.ends) && strings.HasPrefix(s.entry(i), key) && len(s.term(i).Key) == len(key); i++ {
				if !yield(s.term(i)) {
					return
				}
			}
		}
	}
}
