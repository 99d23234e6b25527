package shard

import (
	"slices"

	"github.com/winnow-project/winnow/internal/prefetch"
)

// A Lookup asks for a term in a field. Term is set to the zero Term if it is absent.
type Lookup struct {
	Field *Field
	Text  []byte
	Term  *Term

	dictionary *Dictionary
	key        uint64
	// The last group or block whose key is at most key is among count from first on.
	first, count    int
	block, postings []byte
	// tied means that the keys could not tell whether the term comes before the block.
	tied bool
}

// LookupAll does look-ups in any shards. One waits for memory three or four times, so this takes each step
// for all of them before the next, and the waits overlap. It also starts to fetch the postings.
func LookupAll(all []Lookup) {
	var at *Field
	defer blame(&at)
	const width = 32 // More would push their own lines out of the first cache.
	for lookups := range slices.Chunk(all, width) {
		for i := range lookups {
			l := &lookups[i]
			at = l.Field
			l.dictionary, l.key = at.Terms(), sortKey(l.Text)
		}
		findGroups(lookups)
		for i := range lookups {
			if l := &lookups[i]; l.dictionary.terms > 0 {
				at = l.Field
				l.findBlock()
			}
		}
		// A prefetch waits for its address to be translated. Those waits overlap only in a loop that does nothing else.
		for i := range lookups {
			prefetch.Bytes(lookups[i].block, blockPrefetch)
		}
		for i := range lookups {
			at = lookups[i].Field
			lookups[i].findTerm()
		}
		for i := range lookups {
			prefetch.Bytes(lookups[i].postings, postingsPrefetch)
		}
	}
}

// blame is deferred by what reads several shards in turn, since the caller's Recover would blame its own shard.
func blame(at **Field) {
	if cause := recover(); cause != nil {
		panic((*at).file.explain(cause))
	}
}

// findGroups sets first to each one's group.
func findGroups(lookups []Lookup) {
	longest := 0
	for i := range lookups {
		l := &lookups[i]
		l.first, l.count = 0, len(l.dictionary.groupKeys)
		longest = max(longest, l.count)
	}
	for ; longest > 1; longest -= longest / 2 {
		for i := range lookups {
			l := &lookups[i]
			half := l.count / 2
			l.first, l.count = l.first+half&-bit(l.dictionary.groupKeys[l.first+half] <= l.key), l.count-half
		}
	}
	for i := range lookups {
		lookups[i].dictionary.groups[lookups[i].first].prefetch()
	}
}

// findBlock turns first from a group into a block.
func (l *Lookup) findBlock() {
	d, g := l.dictionary, &l.dictionary.groups[l.first]
	block, tied := g.find(l.key - min(d.groupKeys[l.first], l.key))
	l.first, l.tied, l.block = l.first*blocksPerGroup+block, tied, d.between(g.offsets[block], g.offsets[block+1])
}

func (l *Lookup) findTerm() {
	term, found := findEntry(l.block, l.first, l.Text)
	if !found && l.tied && l.dictionary.startsAfter(l.first, l.Text) {
		term, _ = l.dictionary.Lookup(l.Text)
	}
	*l.Term = term
	if term.Documents > 0 {
		l.postings = l.Field.file.unchecked(l.Field.postingsAt+term.offset, term.length)[:term.length]
	}
}

// About how many bytes a look-up reads of a block, and a search of short postings.
const (
	blockPrefetch    = 320
	postingsPrefetch = 192
)

// Lookup finds a term.
func (d *Dictionary) Lookup(text []byte) (Term, bool) {
	if d.terms == 0 {
		return Term{}, false
	}
	block := d.findBlock(text)
	return findEntry(d.blockData(block), block, text)
}

// findEntry skips entries without rebuilding them: matched is how much of text the last one shares, and that
// one is less than text.
func findEntry(data []byte, block int, text []byte) (Term, bool) {
	if len(data) == 0 {
		return Term{}, false
	}
	offset, at := varintAt(data, 0)
	for ordinal, matched := block*termsPerBlock, 0; at < len(data); ordinal++ {
		Require(at+1 < len(data), badTerms)
		// Nearly every varint is one byte.
		shared, length := int(data[at]), int(data[at+1])
		if at += 2; shared|length >= 0x80 {
			shared, length, at = twoVarintsAt(data, at-2)
		}
		if shared < matched {
			break
		}
		start := at
		Require(length < len(data)-at-1, badTerms)
		documents, size := int(data[at+length]), int(data[at+length+1])
		if at += length + 2; documents|size >= 0x80 {
			documents, size, at = twoVarintsAt(data, at-2)
		}
		if shared == matched {
			rest := data[start : start+length]
			if length > 0 && matched < len(text) && rest[0] < text[matched] {
				offset += size
				continue
			}
			same := sharedLength(rest, text[matched:])
			if matched += same; matched == len(text) && same == length {
				return Term{Ordinal: uint32(ordinal), Documents: uint32(documents), offset: int64(offset), length: int64(size)}, true
			}
			if same < length && (matched == len(text) || rest[same] > text[matched]) {
				break
			}
		}
		offset += size
	}
	return Term{}, false
}

// bit is 1 for true. A binary search steps by it, because its branches could not be predicted.
func bit(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
