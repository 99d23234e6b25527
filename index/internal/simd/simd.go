// Package simd holds the inner loops of search. Each has a portable form and one or two in assembly, which give
// the same bits, so that results do not depend on the processor.
package simd

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/winnow-project/winnow/index/internal/bitpack"
)

const (
	// BlockSize is the capacity of a Block.
	BlockSize = 128

	lanes = 8
)

// Block holds unpacked values. What follows the count in use is unspecified.
type Block [BlockSize]uint32

// UnpackSums fills a block with the running sums, from previous on, of count packed values plus one each.
func UnpackSums(dst *Block, count int, packed []byte, width uint, previous uint32) {
	if !fastUnpackSums(dst, count, packed, width, previous) {
		unpackSums(dst[:count], packed, width, previous)
	}
}

func unpackSums(dst []uint32, packed []byte, width uint, previous uint32) {
	for i := range dst {
		previous += uint32(bitpack.At(packed, width, i)) + 1
		dst[i] = previous
	}
}

// UnpackCounts fills a block with count packed values plus one each.
func UnpackCounts(dst *Block, count int, packed []byte, width uint) {
	if !fastUnpackCounts(dst, count, packed, width) {
		unpackCounts(dst[:count], packed, width)
	}
}

func unpackCounts(dst []uint32, packed []byte, width uint) {
	for i := range dst {
		dst[i] = uint32(bitpack.At(packed, width, i)) + 1
	}
}

// Gather sets dst[i] to base + step × packed value at[i]. dst may be at.
func Gather(dst, at []uint32, packed []byte, width uint, base, step uint32) {
	done := fastGather(dst[:len(at)], at, packed, width, base, step)
	gather(dst[done:], at[done:], packed, width, base, step)
}

func gather(dst, at []uint32, packed []byte, width uint, base, step uint32) {
	for i, place := range at {
		dst[i] = base + step*uint32(bitpack.At(packed, width, int(place)))
	}
}

// Keep keeps, in place, the indexes whose packed values lie from least to greatest, which is not less.
func Keep(indexes []uint32, packed []byte, width uint, least, greatest uint64) []uint32 {
	done, kept := fastKeep(indexes, packed, width, least, greatest)
	return keep(indexes[:kept], indexes[done:], packed, width, least, greatest)
}

// keep appends to dst, which has the room.
func keep(dst, indexes []uint32, packed []byte, width uint, least, greatest uint64) []uint32 {
	kept, dst := len(dst), dst[:len(dst)+len(indexes)]
	for _, i := range indexes {
		dst[kept] = i
		_, outside := bits.Sub64(greatest-least, bitpack.At(packed, width, int(i))-least, 0)
		kept += 1 - int(outside)
	}
	return dst[:kept]
}

// Locate looks for targets[from:] among the first count values of a block, until one is past the last value.
// Both are ascending and below 2³¹. For each that it finds, it writes its index in targets to which, and
// that in the block to places; these need room for all the targets left. It returns where it stopped.
func Locate(block *Block, count int, targets []uint32, from int, which, places []uint32) (next, found int) {
	left := len(targets) - from
	return fastLocate(block, len(block[:count]), targets, from, which[:left], places[:left])
}

func locate(block *Block, count int, targets []uint32, from int, which, places []uint32) (next, found int) {
	place := 0
	for next = from; next < len(targets) && targets[next] <= block[count-1]; next++ {
		for block[place] < targets[next] {
			place++
		}
		if block[place] == targets[next] {
			which[found], places[found] = uint32(next), uint32(place)
			found++
		}
	}
	return next, found
}

// Merge sets dst, which has room for both, to the union of two ascending lists of values below 2³¹, and returns it.
// It is quickest if y is the shorter.
func Merge(dst, x, y []uint32) []uint32 {
	i, j, n := fastMerge(dst[:len(x)+len(y)], x, y)
	return dst[:n+merge(dst[n:], x[i:], y[j:])]
}

func merge(dst, x, y []uint32) (n int) {
	var i, j int
	for ; i < len(x) && j < len(y); n++ {
		left, right := x[i], y[j]
		dst[n] = min(left, right)
		i, j = i+int((left-right-1)>>31), j+int((right-left-1)>>31)
	}
	return len(append(append(dst[:n], x[i:]...), y[j:]...))
}

// Curve is BM25 for one term: Weight × frequency / (frequency + Base + Slope × length).
type Curve struct{ Weight, Base, Slope float32 }

// Score replaces each length with its point on the curve, rounded down, plus one. Weight is below 2³¹.
func (c *Curve) Score(lengths, frequencies []uint32) {
	done := fastScore(c, lengths, frequencies[:len(lengths)])
	c.score(lengths[done:], frequencies[done:])
}

// The conversions keep the compiler from fusing a multiplication with an addition, which rounds differently.
func (c *Curve) score(lengths, frequencies []uint32) {
	for i, length := range lengths {
		frequency := float32(int32(frequencies[i]))
		divisor := frequency + c.Base + float32(c.Slope*float32(int32(length)))
		lengths[i] = uint32(int32(c.Weight*frequency/divisor)) + 1
	}
}

// Products returns the dot product of a query with a stored vector of little-endian floats, and that of
// the stored vector with itself. It prefetches as much memory again, so many bytes ahead.
func Products(query []float32, stored []byte, ahead int) (dot, square float32) {
	stored = stored[:4*len(query)]
	whole := len(query) &^ (productLanes - 1)
	if whole > 0 {
		dot, square = fastProducts(query[:whole], stored, ahead)
	}
	for i := whole; i < len(query); i++ {
		value := floatAt(stored, i)
		dot += float32(query[i] * value)
		square += float32(value * value)
	}
	return dot, square
}

// productLanes is how many partial sums Products keeps, so that additions need not wait for each other.
const productLanes = 2 * lanes

func products(query []float32, stored []byte) (dot, square float32) {
	var dots, squares [productLanes]float32
	for i, wanted := range query {
		value := floatAt(stored, i)
		dots[i%productLanes] += float32(wanted * value)
		squares[i%productLanes] += float32(value * value)
	}
	for half := lanes; half > 0; half /= 2 {
		for i := range half {
			dots[i] += dots[i+half]
			squares[i] += squares[i+half]
		}
	}
	return dots[0], squares[0]
}

func floatAt(data []byte, i int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
}
