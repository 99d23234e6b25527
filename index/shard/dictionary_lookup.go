package shard

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"github.com/winnow-project/winnow/index/internal/simd"
)

// LookupWidth is the most fields that LookupAll takes.
const LookupWidth = 16

// LookupAll finds a term in one field of several shards, and sets the zero Term where it is absent. A look-up
// waits for memory three or four times, so this takes each step in every shard before the next, and the waits overlap.
// It also starts to fetch the postings.
func LookupAll(fields []*Field, text []byte, terms []Term) {
	var dictionaries [LookupWidth]*Dictionary
	var i int
	defer func() { // The caller's Recover would blame its own shard.
		if cause := recover(); cause != nil {
			if fault, isFault := cause.(runtime.Error); isFault {
				fields[i].file.fail(fmt.Errorf("its dictionary leads nowhere: %w", fault))
			}
			panic(cause)
		}
	}()

	// In each dictionary, the last block whose key is at most the term's is among count from first on.
	var first, count [LookupWidth]int
	longest, key := 0, sortKey(text)
	for i = range fields {
		dictionaries[i] = fields[i].Terms()
		count[i] = len(dictionaries[i].keys) / sortKeySize
		longest = max(longest, count[i])
	}
	for ; longest > 1; longest -= longest / 2 {
		for i = 0; i < len(fields); i++ {
			if half := count[i] / 2; half > 0 {
				var step int
				if dictionaries[i].key(first[i]+half) <= key {
					step = 1
				}
				first[i], count[i] = first[i]+half&-step, count[i]-half
			}
		}
	}
	for i = range fields {
		simd.Prefetch(dictionaries[i].offsets[first[i]*blockOffsetSize:], 1)
	}
	var blocks [LookupWidth][]byte
	for i = range fields {
		if d := dictionaries[i]; d.terms > 0 {
			if d.key(first[i]) == key {
				first[i] = d.findBlock(text)
			}
			blocks[i] = d.blockData(first[i])
			simd.Prefetch(blocks[i], maxPrefetch)
		}
	}
	for i = range fields {
		if terms[i], _ = findEntry(blocks[i], first[i], text); terms[i].Documents > 0 {
			f := fields[i]
			simd.Prefetch(f.file.data[f.postingsAt+terms[i].offset:], min(int(terms[i].length), maxPrefetch))
		}
	}
}

// maxPrefetch is about what a look-up reads of a block, and a search of short postings.
const maxPrefetch = 256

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
		// Nearly every varint is one byte.
		shared, length := int(data[at]), int(data[at+1])
		if at += 2; shared|length >= 0x80 {
			shared, length, at = twoVarintsAt(data, at-2)
		}
		if shared < matched {
			break
		}
		rest := data[at : at+length]
		documents, size := int(data[at+length]), int(data[at+length+1])
		if at += length + 2; documents|size >= 0x80 {
			documents, size, at = twoVarintsAt(data, at-2)
		}
		if shared == matched {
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

func (d *Dictionary) key(block int) uint64 {
	return binary.LittleEndian.Uint64(d.keys[block*sortKeySize:][:sortKeySize])
}
