package lexicon

import (
	"bytes"
	"iter"
	"math/bits"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

// A grouping lists a segment's entries by the hash of some trait of their keys. It is made when a search first needs it.
type grouping struct {
	made sync.Once
	// members has the entries of one hash after another, and ends where each hash's end.
	members, ends []uint32
}

// A trait appends something of a key to an empty dst, or nothing if the key is in no group.
type trait func(dst []byte, key string) []byte

// like returns at least the entries that have the same trait as a key.
func (g *grouping) like(s *segment, of trait, key string) []uint32 {
	g.made.Do(func() { g.sort(s, of) })
	hash := g.hash(of(nil, key))
	return g.members[g.ends[hash]:g.ends[hash+1]]
}

func (g *grouping) hash(trait []byte) uint32 { return uint32(xxh3.Hash(trait)) & uint32(len(g.ends)-3) }

// sort is a counting sort.
func (g *grouping) sort(s *segment, of trait) {
	const none, perHash = ^uint32(0), 8
	g.ends = make([]uint32, 1<<bits.Len(uint(len(s.ends)/perHash))+2)
	hashes := make([]uint32, len(s.ends))
	var buffer []byte
	for i := range hashes {
		if hashes[i], buffer = none, of(buffer[:0], s.term(i).Key); len(buffer) > 0 {
			hashes[i] = g.hash(buffer)
			g.ends[hashes[i]+2]++
		}
	}
	for hash := 1; hash < len(g.ends); hash++ {
		g.ends[hash] += g.ends[hash-1]
	}
	g.members = make([]uint32, g.ends[len(g.ends)-1])
	for i, hash := range hashes {
		if hash != none {
			g.members[g.ends[hash+1]] = uint32(i)
			g.ends[hash+1]++
		}
	}
}

// MinSuffix is the fewest bytes that EndingWith takes.
const MinSuffix = 4

// tail returns the trait of so many last bytes.
func tail(length int) trait {
	return func(dst []byte, key string) []byte {
		if len(key) < length {
			return dst
		}
		return append(dst, key[len(key)-length:]...)
	}
}

// EndingWith yields the terms whose keys are longer than a suffix and end with it.
func (l Lexicon) EndingWith(suffix string) iter.Seq[Term] {
	return func(yield func(Term) bool) {
		extra := min(len(suffix)-MinSuffix, 1) // One more byte makes the groups of common endings far smaller.
		for _, s := range l {
			for _, i := range s.byTail[extra].like(s, tail(MinSuffix+extra), suffix) {
				if term := s.term(int(i)); len(term.Key) > len(suffix) && strings.HasSuffix(term.Key, suffix) && !yield(term) {
					return
				}
			}
		}
	}
}

// SoundingLike yields the terms whose keys have the first letter and the Consonants of an English word.
func (l Lexicon) SoundingLike(word string) iter.Seq[Term] {
	return func(yield func(Term) bool) {
		own, other := sound(nil, word), []byte(nil)
		for _, s := range l {
			for _, i := range s.bySound.like(s, sound, word) {
				term := s.term(int(i))
				if other = sound(other[:0], term.Key); bytes.Equal(other, own) && !yield(term) {
					return
				}
			}
		}
	}
}

func sound(dst []byte, key string) []byte { return append(Consonants(dst, key), key[0]) }

// Consonants appends those that are heard in an English word, with one letter for those that sound alike.
func Consonants(heard []byte, word string) []byte {
	for i := range len(word) {
		letter, beforeH := word[i], strings.HasPrefix(word[i+1:], "h")
		switch letter {
		case 'a', 'e', 'i', 'o', 'u', 'y', 'h', 'w':
			continue
		case 'c', 'q':
			if letter = 'k'; i+1 < len(word) && strings.IndexByte("eiy", word[i+1]) >= 0 {
				letter = 's'
			}
		case 'z':
			letter = 's'
		case 'j':
			letter = 'g'
		case 'g':
			if beforeH && i > 0 {
				continue
			}
		case 'p':
			if beforeH {
				letter = 'f'
			}
		}
		if len(heard) == 0 || heard[len(heard)-1] != letter {
			heard = append(heard, letter)
		}
	}
	return heard
}
