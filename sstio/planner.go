package sstio

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// The budget of one range. Derived cells do not count.
const (
	// DefaultRangeRows applies unless the table sets range_rows.
	DefaultRangeRows = 1 << 17
	// MaxRangeBytes limits payload. Only a range of a single row can exceed it.
	MaxRangeBytes = 64 << 20
)

// minFillDivisor keeps ranges above a quarter of the budget. With a half, dense
// ids could stay out of step for good after one insertion.
const minFillDivisor = 4

type budget struct{ rows, bytes int64 }

func budgetOf(table *schema.Table) budget {
	return budget{rows: cmp.Or(table.Spec.RangeRows, DefaultRangeRows), bytes: MaxRangeBytes}
}

func (b budget) holds(rows, bytes int64) bool { return rows <= b.rows && bytes <= b.bytes }

// plan joins pieces, which are in id order, into ranges.
//
// Where the rows that are left overflow the budget, it cuts between the two neighbours whose ids share the fewest
// leading bits, among the cuts that leave the range at least a quarter full. Such round ids stay boundaries when
// rows come and go around them, so a change moves only the boundaries near it.
func (b budget) plan(pieces []*pb.SnapshotRange) (ranges []*pb.SnapshotRange) {
	for len(pieces) > 0 {
		taken := b.bestCut(pieces)
		ranges, pieces = append(ranges, join(pieces[:taken])), pieces[taken:]
	}
	return ranges
}

// bestCut returns how many pieces the next range takes.
func (b budget) bestCut(pieces []*pb.SnapshotRange) int {
	best, fewestBits := 0, math.MaxInt
	rows, size := pieces[0].Rows, pieces[0].PayloadBytes
	for n := 1; n < len(pieces); n++ {
		fullEnough := rows*minFillDivisor >= b.rows || size*minFillDivisor >= b.bytes
		if shared := sharedBits(pieces[n-1].LastId, pieces[n].FirstId); fullEnough && shared <= fewestBits {
			best, fewestBits = n, shared
		}
		if rows, size = rows+pieces[n].Rows, size+pieces[n].PayloadBytes; !b.holds(rows, size) {
			return cmp.Or(best, n)
		}
	}
	return len(pieces)
}

// A surveyor sums up a stretch of rows as a few pieces, inside which no range can end. Stretches can therefore be
// surveyed at once and anywhere, and the ranges do not depend on where the stretches meet.
//
// Take the ids as a binary trie. A range ends at the highest fork among rows that fill three quarters of the budget.
// So it never ends within a subtree that fills at most half, and the largest such subtrees are the pieces. A subtree
// that has the stretch's first or last row may go on outside it, and is left in parts.
type surveyor struct {
	budget   budget
	families *familyNames
	pieces   []*pb.SnapshotRange

	// open holds whole subtrees, each of which awaits its right sibling. Their forks go ever deeper.
	open     []subtree
	previous []byte
}

type subtree struct {
	tally
	first, last []byte
	// fork is how many bits its first id shares with the id before.
	fork int
}

// add takes a row whose id is greater than all before it.
func (s *surveyor) add(row *Row) {
	fork := sharedBits(s.previous, row.ID)
	for len(s.open) > 0 && s.open[len(s.open)-1].fork > fork {
		if !s.joinSiblings() {
			s.closeAll()
		}
	}
	s.open = slices.Grow(s.open, 1)[:len(s.open)+1] // It keeps the buffers of the subtree that was there.
	leaf := &s.open[len(s.open)-1]
	leaf.first, leaf.last, leaf.fork = append(leaf.first[:0], row.ID...), append(leaf.last[:0], row.ID...), fork
	leaf.reset()
	leaf.add(row)
	if s.previous = append(s.previous[:0], row.ID...); len(s.pieces) == 0 {
		s.closeAll()
	}
}

// joinSiblings makes one subtree of the last two, unless that would be too large.
func (s *surveyor) joinSiblings() bool {
	if len(s.open) < 2 {
		return false
	}
	left, right := &s.open[len(s.open)-2], &s.open[len(s.open)-1]
	if !s.budget.holds(2*(left.rows+right.rows), 2*(left.payloadBytes+right.payloadBytes)) {
		return false
	}
	left.merge(&right.tally)
	left.last, right.last = right.last, left.last
	s.open = s.open[:len(s.open)-1]
	return true
}

func (s *surveyor) closeAll() {
	for i := range s.open {
		tree := &s.open[i]
		s.pieces = append(s.pieces, tree.summary(tree.first, tree.last, s.families))
	}
	s.open = s.open[:0]
}

func (s *surveyor) finish() []*pb.SnapshotRange {
	s.closeAll()
	return s.pieces
}

func sharedBits(a, b []byte) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return 8*i + bits.LeadingZeros8(a[i]^b[i])
		}
	}
	return 8 * n
}
