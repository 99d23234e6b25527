package shard

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/winnow-project/winnow/index/internal/bitpack"
)

// An occurrence is a document in the high half and a position in the low half.
type occurrence uint64

// postingsEncoder holds the buffers for encoding one term after another.
type postingsEncoder struct {
	// For the term at hand: its documents, where each one's positions start, and those as gaps.
	docs, starts, positions []uint32

	blocks, packedPositions []byte
	gaps, frequencies       [BlockSize]uint32
}

// append encodes a term's occurrences, which are ascending, and returns how many documents they are in.
// lengths has each document's length.
func (e *postingsEncoder) append(dst []byte, occurrences []occurrence, lengths []uint32) ([]byte, int) {
	documents := e.group(occurrences)
	return e.appendGrouped(dst, documents, lengths), documents
}

// appendGrouped encodes the term at hand.
func (e *postingsEncoder) appendGrouped(dst []byte, documents int, lengths []uint32) []byte {
	if documents <= BlockSize {
		dst, positions, width := e.appendBlock(dst, 0, documents)
		return bitpack.Append(dst, positions, width)
	}
	blocks, packedPositions := e.blocks[:0], e.packedPositions[:0]
	for from := 0; from < documents; from += BlockSize {
		to := min(from+BlockSize, documents)
		var positions []uint32
		var width uint
		blocks, positions, width = e.appendBlock(blocks, from, to)
		packedPositions = bitpack.Append(packedPositions, positions, width)
		dst = binary.LittleEndian.AppendUint32(dst, e.docs[to-1])
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(blocks)))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(packedPositions)))
		dst = appendBound(dst, e.docs[from:to], e.frequencies[:to-from], lengths)
	}
	e.blocks, e.packedPositions = blocks, packedPositions
	return append(append(dst, blocks...), packedPositions...)
}

// group fills docs, starts and positions. Whether an occurrence opens a document is unpredictable, so
// the loop has no branch: it always writes the next entry, and steps past it only then.
func (e *postingsEncoder) group(occurrences []occurrence) (documents int) {
	if n := len(occurrences) + 1; n > len(e.docs) {
		e.docs, e.starts, e.positions = make([]uint32, 2*n), make([]uint32, 2*n), make([]uint32, 2*n)
	}
	docs, starts, positions := e.docs, e.starts[:len(e.docs)], e.positions[:len(occurrences)]
	previous := ^occurrence(0)
	for i, current := range occurrences {
		opens := uint32(-((current ^ previous) >> 32) >> 63)
		docs[documents], starts[documents] = uint32(current>>32), uint32(i)
		documents += int(opens)
		positions[i] = uint32(current) - uint32(previous)&(opens-1)
		previous = current
	}
	starts[documents] = uint32(len(occurrences))
	return documents
}

// appendBlock appends a document block, and returns its positions and their width.
func (e *postingsEncoder) appendBlock(dst []byte, from, to int) (_ []byte, positions []uint32, positionWidth uint) {
	previous := uint32(beforeFirst)
	if from > 0 {
		previous = e.docs[from-1]
	}
	docs := e.docs[from:to]
	gaps, frequencies, ends := e.gaps[:len(docs)], e.frequencies[:len(docs)], e.starts[from+1:][:len(docs)]
	var allGaps, allFrequencies, allPositions uint32
	start := e.starts[from]
	for i, doc := range docs {
		gap, frequency := doc-previous-1, ends[i]-start-1
		gaps[i], frequencies[i] = gap, frequency
		allGaps |= gap
		allFrequencies |= frequency
		previous, start = doc, ends[i]
	}
	positions = e.positions[e.starts[from]:start]
	for _, position := range positions {
		allPositions |= position
	}
	gapWidth, frequencyWidth := uint(bits.Len32(allGaps)), uint(bits.Len32(allFrequencies))
	positionWidth = uint(bits.Len32(allPositions))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(gapWidth|frequencyWidth<<widthBits|positionWidth<<(2*widthBits)))
	return bitpack.Append(bitpack.Append(dst, gaps, gapWidth), frequencies, frequencyWidth), positions, positionWidth
}

// appendBound takes frequencies less one. It rounds so that the bound only loosens.
func appendBound(dst []byte, docs, frequencies, lengths []uint32) []byte {
	var greatest uint64
	bestLength, bestFrequency := uint64(math.MaxUint32), uint64(1)
	for i, doc := range docs {
		length, frequency := uint64(lengths[doc]), uint64(frequencies[i])+1
		greatest = max(greatest, frequency)
		if length*bestFrequency < bestLength*frequency {
			bestLength, bestFrequency = length, frequency
		}
	}
	dst = binary.LittleEndian.AppendUint16(dst, uint16(min(greatest, math.MaxUint16)))
	return binary.LittleEndian.AppendUint16(dst, uint16(min(bestLength*lengthScale/bestFrequency, math.MaxUint16)))
}
