package shard

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

type sortedTerm struct {
	key            uint64
	number, length uint32
}

// textOf takes a short term from its key, which saves two cache misses.
func (t *termTable) textOf(term sortedTerm, buffer *[sortKeySize]byte) []byte {
	if term.length > sortKeySize {
		return t.at(term.number)
	}
	binary.BigEndian.PutUint64(buffer[:], term.key)
	return buffer[:term.length]
}

// compare visits only the texts that their keys cannot tell apart.
func (t *termTable) compare(a, b sortedTerm) int {
	if a.key != b.key || min(a.length, b.length) <= sortKeySize {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.length, b.length))
	}
	return bytes.Compare(t.at(a.number), t.at(b.number))
}

const minRadixSort = 256

// sorted returns the table's strings in byte order: by a radix sort of their sortKeys, then by comparing those that tie.
func (t *termTable) sorted(scratch *invertScratch) []sortedTerm {
	terms, spare := resize(&scratch.terms, t.len()), resize(&scratch.spareTerms, t.len())
	for i := range terms {
		text := t.at(uint32(i))
		terms[i] = sortedTerm{key: sortKey(text), number: uint32(i), length: uint32(len(text))}
	}
	if len(terms) < minRadixSort {
		slices.SortFunc(terms, t.compare)
		return terms
	}
	for shift := 0; shift < 64; shift += 8 {
		var next [256]uint32
		for _, term := range terms {
			next[byte(term.key>>shift)]++
		}
		startsFromCounts(next[:])
		for _, term := range terms {
			digit := byte(term.key >> shift)
			spare[next[digit]] = term
			next[digit]++
		}
		terms, spare = spare, terms
	}
	for start, end := 0, 1; start < len(terms); start, end = end, end+1 {
		for end < len(terms) && terms[end].key == terms[start].key {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(terms[start:end], t.compare)
		}
	}
	return terms
}

func startsFromCounts(counts []uint32) {
	var start uint32
	for i, count := range counts {
		counts[i] = start
		start += count
	}
}
