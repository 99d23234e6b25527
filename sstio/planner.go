package sstio

import (
	"cmp"
	"math"
	"math/bits"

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

// A planner cuts a stream of rows into ranges, holding one budget's worth of
// ids and hashes.
//
// When the pending rows overflow the budget, it cuts between the two neighbours
// whose ids share the fewest leading bits, among the cuts that leave the range
// at least a quarter full. Such round ids stay boundaries when rows come and go
// around them, so a change moves only the boundaries near it.
type planner struct {
	budget   budget
	families *familyNames
	ranges   []*pb.SnapshotRange

	// Pending rows, with their ids and cells end to end.
	rows         []pendingRow
	ids          []byte
	cells        cellQueue
	payloadBytes int64
}

type pendingRow struct {
	hash         digest
	payloadBytes int64
	idSize       int32
	cells        int32
	sharedBits   int32 // With the previous row's id.
}

type pendingCell struct {
	hash   digest
	family int32
	size   uint32
}

// A cellQueue is in blocks that it reuses. With many families it holds millions of cells, which one array would copy as it grew.
type cellQueue struct {
	blocks     []*[queueBlock]pendingCell
	head, tail int
}

const queueBlock = 1024

func (q *cellQueue) push(cell pendingCell) {
	if q.tail == len(q.blocks)*queueBlock {
		q.blocks = append(q.blocks, new([queueBlock]pendingCell))
	}
	q.blocks[q.tail/queueBlock][q.tail%queueBlock] = cell
	q.tail++
}

func (q *cellQueue) pop() pendingCell {
	cell := q.blocks[0][q.head]
	if q.head++; q.head == queueBlock {
		q.blocks, q.head, q.tail = append(q.blocks[1:], q.blocks[0]), 0, q.tail-queueBlock
	}
	return cell
}

// add takes a row whose id is greater than all before it.
func (p *planner) add(row *Row) {
	pending := pendingRow{hash: hashID(row.ID), payloadBytes: row.payloadBytes, idSize: int32(len(row.ID)), cells: int32(len(row.cells))}
	if n := len(p.rows); n > 0 {
		pending.sharedBits = sharedBits(p.ids[len(p.ids)-int(p.rows[n-1].idSize):], row.ID)
	}
	p.rows = append(p.rows, pending)
	p.ids = append(p.ids, row.ID...)
	for _, c := range row.cells {
		p.cells.push(pendingCell{hashCell(pending.hash, c.payload), c.family, uint32(len(c.payload))})
	}
	p.payloadBytes += row.payloadBytes
	for len(p.rows) > 1 && (int64(len(p.rows)) > p.budget.rows || p.payloadBytes > p.budget.bytes) {
		p.emit(p.bestCut())
	}
}

func (p *planner) finish() []*pb.SnapshotRange {
	if len(p.rows) > 0 {
		p.emit(len(p.rows))
	}
	return p.ranges
}

// bestCut returns how many pending rows the next range takes. All but the last
// of them fit the budget together, or the cut would have come a row earlier.
func (p *planner) bestCut() int {
	best, fewestBits := len(p.rows)-1, int32(math.MaxInt32)
	var size int64
	for n := 1; n < len(p.rows); n++ {
		size += p.rows[n-1].payloadBytes
		fullEnough := int64(n)*minFillDivisor >= p.budget.rows || size*minFillDivisor >= p.budget.bytes
		if fullEnough && p.rows[n].sharedBits <= fewestBits {
			best, fewestBits = n, p.rows[n].sharedBits
		}
	}
	return best
}

// emit turns the first n pending rows into a range.
func (p *planner) emit(n int) {
	var sum tally
	var idBytes, cells int
	for _, row := range p.rows[:n] {
		sum.addID(row.hash)
		idBytes += int(row.idSize)
		cells += int(row.cells)
		p.payloadBytes -= row.payloadBytes
	}
	for range cells {
		cell := p.cells.pop()
		sum.addCell(cell.family, int(cell.size), cell.hash)
	}
	first, last := p.ids[:p.rows[0].idSize], p.ids[idBytes-int(p.rows[n-1].idSize):idBytes]
	p.ranges = append(p.ranges, sum.summary(first, last, p.families))
	p.rows, p.ids = dropFront(p.rows, n), dropFront(p.ids, idBytes)
}

func dropFront[T any](s []T, n int) []T { return s[:copy(s, s[n:])] }

func sharedBits(a, b []byte) int32 {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return int32(8*i + bits.LeadingZeros8(a[i]^b[i]))
		}
	}
	return int32(8 * n)
}
