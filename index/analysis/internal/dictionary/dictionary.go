// Package dictionary holds the Chinese word list and segments runs of characters with it.
// NOTICE says where the data comes from.
package dictionary

import (
	_ "embed" // for the word list
	"math"
	"math/bits"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/hugepage"
)

//go:generate go run ./generate

// wordList has a line for each word, single characters included: the word, then its cost as two hex
// digits. A cost is proportional to -log(probability), so the cheapest segmentation is the likeliest.
//
//go:embed words.txt
var wordList string

const (
	// MaxWordLength is the most characters in a word. Each length has a bit in a uint32.
	MaxWordLength = 31
	// MaxUserWords bounds the memory of a dictionary.
	MaxUserWords = 2_000_000

	costDigits  = 2
	commonCost  = 0x64         // which a third of the words are below
	unknownCost = math.MaxInt8 // of a character that is not listed

	// characterLimit is above every CJK character.
	characterLimit = 0x40000
)

// functionCharacters are words of their own so often that pairs with them would be mostly noise.
const functionCharacters = "的了是在和与或及吗呢吧啊呀着被把也都就还又而但这那我你他她它们有不很对从为将让给个"

// A Dictionary is immutable and safe for concurrent use.
type Dictionary struct {
	// The trie's first level is indexed by character. Deeper nodes are in an open-addressed table.
	characters [characterLimit]character
	nodes      []node
	// pairs is a Bloom filter of the prefixes of two characters. It stays in the cache, and spares most other pairs a miss.
	pairs [1 << pairFilterBits]uint64
	shift uint // takes a hash to a slot

	holders               func() *holders
	placementsByCharacter sync.Map
}

type character struct {
	saving   int8 // unknownCost minus its cost as a word, so that zero suits unlisted characters
	function bool
}

// A node is a prefix of two or more characters: from the top, 40 bits of key, 4 bits that filter the prefixes
// which belong in its slot and are further on, 12 bits that filter the characters that may follow, and its cost,
// which is zero unless the prefix is a word.
//
// The key is a hash of the whole prefix, so the lookups of a walk do not wait for one another.
type node uint64

const (
	costBits, filterBits, displacedBits = 8, 12, 4
	keyShift                            = costBits + filterBits + displacedBits
)

func (n node) cost() int8 { return int8(n) }

func (n node) holds(hash uint64) bool { return (uint64(n)^hash<<keyShift)>>keyShift == 0 }

func filterBit(r rune) node { return 1 << costBits << (uint32(r) % filterBits & 15) }

func displacedBit(hash uint64) node {
	return 1 << (costBits + filterBits) << (hash >> 32 % displacedBits)
}

const pairFilterBits = 14

// pairBits returns a word of the filter of pairs, and the bits of a pair in it.
func (d *Dictionary) pairBits(hash uint64) (word *uint64, mask uint64) {
	return &d.pairs[hash>>(64-pairFilterBits)], 1<<(hash>>44&63) | 1<<(hash>>38&63)
}

func (d *Dictionary) home(hash uint64) uint64 { return hash >> (d.shift & 63) }

// extend returns the hash of a prefix followed by r. The hash of one character is the character.
func extend(hash uint64, r rune) uint64 {
	return (bits.RotateLeft64(hash, 21) ^ uint64(r)) * 0x9E3779B97F4A7C15
}

// find returns the slot that holds a prefix, or the empty one where it would go.
func (d *Dictionary) find(hash uint64) *node {
	for slot := d.home(hash); ; slot++ {
		n := &d.nodes[slot&uint64(len(d.nodes)-1)]
		if *n == 0 || n.holds(hash) {
			return n
		}
	}
}

var builtIn = sync.OnceValue(func() *Dictionary { return build("") })

// Load returns the dictionary with the given words added. They must be folded, of CJK characters only,
// and from 2 to MaxWordLength long.
func Load(userWords []string) *Dictionary {
	if len(userWords) == 0 {
		return builtIn()
	}
	const lineEnd = "80\n" // a cost of -128, so that the word wins against its neighbours
	return build(strings.Join(userWords, lineEnd) + lineEnd)
}

func build(userList string) *Dictionary {
	sizeBits := bits.Len(uint(prefixCount+utf8.RuneCountInString(userList)) * 3 / 2)
	d := &Dictionary{nodes: hugepage.Make[node](1 << sizeBits), shift: uint(64 - sizeBits)}
	d.holders = sync.OnceValue(func() *holders { return findHolders(wordList + userList) })
	for _, common := range []bool{true, false} { // A word that comes first has its own slot.
		for line := range strings.Lines(wordList) {
			if word, cost := parseLine(line); cost < commonCost == common {
				d.insert(word, cost)
			}
		}
	}
	for line := range strings.Lines(userList) {
		d.insert(parseLine(line))
	}
	d.characters[Gap].function = true
	for _, r := range functionCharacters {
		d.characters[r].function = true
	}
	return d
}

func parseLine(line string) (word string, cost int8) {
	const hexLetterOffset = 9 // the low four bits of 'a' are 1
	end := len(line) - costDigits - 1
	for _, digit := range []byte(line[end : end+costDigits]) {
		cost = cost<<4 | int8(digit&0x0F+digit>>6*hexLetterOffset)
	}
	return line[:end], cost
}

func (d *Dictionary) insert(word string, cost int8) {
	first, size := utf8.DecodeRuneInString(word)
	if size == len(word) {
		d.characters[first].saving = unknownCost - cost
		return
	}
	hash, n := uint64(first), new(node)
	for at, r := range word[size:] {
		*n |= filterBit(r)
		hash = extend(hash, r)
		if at == 0 {
			word, mask := d.pairBits(hash)
			*word |= mask
		}
		n = d.find(hash)
		*n |= node(hash << keyShift)
		if home := &d.nodes[d.home(hash)]; home != n {
			*home |= displacedBit(hash)
		}
	}
	*n = *n>>costBits<<costBits | node(uint8(cost))
}
