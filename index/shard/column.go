package shard

import (
	"github.com/winnow-project/winnow/index/internal/bitpack"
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

func (f *file) packed(s *pb.PackedSection) *Packed {
	return &Packed{bits: f.section(s.Bits), base: s.Base, step: s.Step, width: uint(s.Width), count: int(s.Count), max: s.Max}
}

// At returns value i.
func (p *Packed) At(i int) uint64 { return p.base + p.step*bitpack.At(p.bits, p.width, i) }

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
