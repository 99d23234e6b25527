package merge

import (
	"github.com/winnow-project/winnow/profiling/internal/days"
)

// sieve is what a rule's WHERE makes of a segment, in any bucket.
type sieve struct {
	// spans are the kinds of row that the tests of keys, and of columns that are alike throughout, leave to some tags.
	spans []span
	tags  uint64 // of all spans
	// ofRows are the other tests.
	ofRows []*columnTest
}

// span is the kinds from first up to end.
type span struct {
	first, end uint16
	tags       uint64
}

func (j *Judge) newSieve(segment *days.Segment, bench *Bench) (s sieve) {
	masks := bench.masks[:segment.Kinds]
	fill(masks, j.rule.Tags)
	for _, t := range j.tests {
		v := &segment.Columns[t.column]
		if v.IsKey {
			v.DecodeKey(bench.values[:len(masks)])
			t.narrow(v, bench, masks)
		} else if accepted, alike := t.judgeWhole(v, bench); alike {
			for kind := range masks {
				masks[kind] &= accepted
			}
		} else {
			s.ofRows = append(s.ofRows, t)
		}
	}
	for kind, tags := range masks {
		s.tags |= tags
		switch last := len(s.spans) - 1; {
		case tags == 0:
		case last >= 0 && int(s.spans[last].end) == kind && s.spans[last].tags == tags:
			s.spans[last].end++
		default:
			s.spans = append(s.spans, span{uint16(kind), uint16(kind + 1), tags})
		}
	}
	return s
}

// sift returns the spans of a block, and those of some tags that its rows may have. The tests that it leaves to each row are in bench.varying.
func (j *Judge) sift(block *days.Block, bench *Bench, tags uint64) ([]span, uint64) {
	s := &j.sieves[block.Segment.Number]
	if bench.varying, tags = s.ofRows, tags&s.tags; tags == 0 {
		return nil, 0
	}
	return s.spans, tags
}

// rowMasks returns, for each row, those of some tags whose WHERE it meets, given what sift has returned. It is empty if no row meets any.
func (b *Bench) rowMasks(block *days.Block, spans []span, tags uint64) []uint64 {
	if len(spans) == 0 {
		return nil
	}
	masks := b.masks[:len(block.IDs)]
	clear(masks)
	for _, s := range spans {
		run, mask := masks[block.Starts[s.first]:block.Starts[s.end]], s.tags&tags
		for row := range run {
			run[row] = mask
		}
	}
	for _, t := range b.varying {
		t.narrowRows(block, b, masks)
	}
	return masks
}

// takenRows is rowMasks that returns the rows that meet any. Only those have their masks in the bench.
func (b *Bench) takenRows(block *days.Block, spans []span, tags uint64) []int {
	count := 0
	if len(b.varying) > 0 {
		for row, mask := range b.rowMasks(block, spans, tags) {
			b.rows[count] = row
			count += int((mask | -mask) >> 63)
		}
		return b.rows[:count]
	}
	for _, s := range spans {
		mask := s.tags & tags
		for row, end := int(block.Starts[s.first]), int(block.Starts[s.end]); row < end && mask != 0; row++ {
			b.rows[count], b.masks[row] = row, mask
			count++
		}
	}
	return b.rows[:count]
}
