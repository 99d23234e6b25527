package shard

import (
	"slices"

	"github.com/winnow-project/winnow/index/internal/bitpack"
	"github.com/winnow-project/winnow/schema/pb"
)

// packed writes values, which it overwrites.
func (w *fileWriter) packed(values []uint64) *pb.PackedSection { return w.packedAtLeast(0, values) }

func (w *fileWriter) packedAtLeast(leastWidth uint, values []uint64) *pb.PackedSection {
	return w.array(pack(leastWidth, values))
}

func (w *fileWriter) array(p *Packed) *pb.PackedSection {
	bits := w.section(p.bits[:bitpack.Size(p.count, p.width)])
	return &pb.PackedSection{Bits: bits, Count: int64(p.count), Base: p.base, Step: p.step, Width: uint32(p.width), Max: p.max}
}

// pack overwrites values.
func pack(leastWidth uint, values []uint64) *Packed {
	p := &Packed{count: len(values)}
	if len(values) > 0 {
		p.base, p.max = slices.Min(values), slices.Max(values)
	}
	// Times in whole seconds, say, share a divisor that need not be stored.
	for i := 0; i < len(values) && p.step != 1; i++ {
		for rest := values[i] - p.base; rest != 0; {
			p.step, rest = rest, p.step%rest
		}
	}
	p.step = max(p.step, 1)
	for i := range values {
		values[i] -= p.base
		if p.step > 1 {
			values[i] /= p.step
		}
	}
	p.width = max(bitpack.Width((p.max-p.base)/p.step), leastWidth)
	size := bitpack.Size(p.count, p.width) + slack
	p.bits = bitpack.Append(make([]byte, 0, size), values, p.width)[:size]
	return p
}

// spans records how many values each document has.
type spans struct {
	starts []uint64
	uneven bool
}

func (s *spans) reset() { s.starts, s.uneven = append(s.starts[:0], 0), false }

func (s *spans) add(count int) {
	s.starts = append(s.starts, s.starts[len(s.starts)-1]+uint64(count))
	s.uneven = s.uneven || count != 1
}

func (s *spans) write(out *fileWriter) *pb.PackedSection {
	if !s.uneven {
		return nil
	}
	return out.packed(s.starts)
}

type numberWriter struct {
	spans  spans
	values []uint64
}

func (w *numberWriter) reset() {
	w.spans.reset()
	w.values = w.values[:0]
}

func (w *numberWriter) add(values *Values) error {
	w.spans.add(len(values.Numbers))
	for _, number := range values.Numbers {
		w.values = append(w.values, uint64(number))
	}
	return nil
}

func (w *numberWriter) write(out *fileWriter, _ *invertScratch) *pb.FieldSections {
	return &pb.FieldSections{Starts: w.spans.write(out), Values: out.packedAtLeast(uint(bit(w.spans.uneven)), w.values)}
}
