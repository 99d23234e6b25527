package shard

import (
	"math"

	"github.com/winnow-project/winnow/index/internal/bitpack"
	"github.com/winnow-project/winnow/index/internal/simd"
	"github.com/winnow-project/winnow/internal/prefetch"
	"github.com/winnow-project/winnow/schema/pb"
)

// Packed is an array of integers with constant-time access.
type Packed struct {
	bits       []byte
	base, step uint64
	width      uint
	count      int
	max        uint64
}

// packed loads an array that has at least so many values.
func (f *file) packed(s *pb.PackedSection, atLeast int64) *Packed {
	Require(s.GetStep() > 0 && s.Width <= 64 && s.Count >= atLeast && s.Count <= math.MaxUint32, "an array is malformed")
	Require(int64(bitpack.Size(int(s.Count), uint(s.Width))) <= s.Bits.GetLength(), "an array is cut short")
	return &Packed{bits: f.section(s.Bits), base: s.Base, step: s.Step, width: uint(s.Width), count: int(s.Count), max: s.Max}
}

// At returns value i.
func (p *Packed) At(i int) uint64 {
	Require(uint(i) < uint(p.count), "an index leads outside its array")
	return p.base + p.step*bitpack.At(p.bits, p.width, i)
}

func (p *Packed) prefetch(i int) { prefetch.Bytes(p.bits[min(i*int(p.width)/8, len(p.bits)):], 1) }

// Gather sets dst[i] to value at[i], for values that fit 32 bits.
func (p *Packed) Gather(dst, at []uint32) {
	simd.Gather(dst, at, p.bits, p.width, uint32(p.base), uint32(p.step))
}

// Overlaps reports whether a value may lie from least to greatest.
func (p *Packed) Overlaps(least, greatest uint64) bool {
	return p.count > 0 && max(least, p.base) <= min(greatest, p.max)
}

// Keep keeps, in place, the indexes whose values lie from least to greatest.
func (p *Packed) Keep(indexes []uint32, least, greatest uint64) []uint32 {
	if !p.Overlaps(least, greatest) {
		return indexes[:0]
	}
	if least <= p.base && greatest >= p.max {
		return indexes
	}
	// The bounds become packed values, so that the loop need not scale each.
	var low uint64
	if least > p.base {
		low = (least-p.base-1)/p.step + 1
	}
	high := (min(greatest, p.max) - p.base) / p.step
	if low > high {
		return indexes[:0]
	}
	return simd.Keep(indexes, p.bits, p.width, low, high)
}

// Len returns the number of values.
func (p *Packed) Len() int { return p.count }

// Bounds returns the least and the greatest value.
func (p *Packed) Bounds() (least, greatest uint64) { return p.base, p.max }

// Column holds a field's values by document: Numbers, or for a keyword field the ordinals of its terms.
type Column struct {
	// Values is nil for a vector field, whose spans count vectors.
	Values *Packed
	starts *Packed
}

// Single reports whether every document has exactly one value, which is then at its own number.
func (c *Column) Single() bool { return c.starts == nil }

// Span returns where a document's values start and end, in the order that its row gave them.
func (c *Column) Span(doc uint32) (start, end int) {
	if c.starts == nil {
		return int(doc), int(doc) + 1
	}
	return int(c.starts.At(int(doc))), int(c.starts.At(int(doc) + 1))
}

// Keep keeps, in place, the documents that have a value from least to greatest. Every vector counts as one.
func (c *Column) Keep(docs []uint32, least, greatest uint64) []uint32 {
	if c.Single() && c.Values == nil {
		return docs
	}
	if c.Single() {
		return c.Values.Keep(docs, least, greatest)
	}
	kept := docs[:0]
	for _, doc := range docs {
		for i, end := c.Span(doc); i < end; i++ {
			if c.Values == nil || c.Values.At(i) >= least && c.Values.At(i) <= greatest {
				kept = append(kept, doc)
				break
			}
		}
	}
	return kept
}
