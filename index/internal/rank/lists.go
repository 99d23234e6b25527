package rank

import (
	"slices"

	"github.com/winnow-project/winnow/index/internal/simd"
)

// take returns an empty buffer, for give to take back.
func (e *Evaluator) take() []uint32 {
	last := len(e.free) - 1
	if last < 0 {
		return nil
	}
	buffer := e.free[last]
	e.free = e.free[:last]
	return buffer
}

func (e *Evaluator) give(buffer []uint32) {
	if cap(buffer) > 0 {
		e.free = append(e.free, buffer[:0])
	}
}

func (e *Evaluator) takeSized(length int) []uint32 { return slices.Grow(e.take(), length)[:length] }

func (e *Evaluator) clone(docs []uint32) []uint32 { return append(e.take(), docs...) }

// list is ascending documents, with their scores so far unless those are nil. Both are taken buffers.
type list struct{ docs, scores []uint32 }

func (e *Evaluator) release(l list) {
	e.give(l.docs)
	e.give(l.scores)
}

// bit is 1 for true. The loops here count with it, because a branch on their data would often be mispredicted.
func bit(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// dropBelow keeps the documents whose scores reach floor.
func (l *list) dropBelow(floor int64) {
	if floor <= 0 {
		return
	}
	docs, scores, kept := l.docs, l.scores[:len(l.docs)], 0
	for i, score := range scores {
		docs[kept], scores[kept] = docs[i], score
		kept += bit(int64(score) >= floor)
	}
	l.docs, l.scores = docs[:kept], scores[:kept]
}

// narrow keeps the documents that keep does.
func (e *Evaluator) narrow(l *list, keep func([]uint32) []uint32) {
	wanted := keep(e.clone(l.docs))
	for i, kept := 0, 0; kept < len(wanted); i++ {
		l.scores[kept] = l.scores[i]
		kept += bit(l.docs[i] == wanted[kept])
	}
	e.give(l.docs)
	l.docs, l.scores = wanted, l.scores[:len(wanted)]
}

// subtract removes some of docs from them, in place.
func subtract(docs, some []uint32) []uint32 {
	kept, i := 0, 0
	for removed := 0; removed < len(some); i++ {
		same := bit(docs[i] == some[removed])
		docs[kept] = docs[i]
		kept, removed = kept+1-same, removed+same
	}
	return append(docs[:kept], docs[i:]...)
}

// unite pops the unscored lists on the stack from first on, and returns their union. It always merges the
// two shortest, so that a long list is passed over few times.
func (e *Evaluator) unite(first int) []uint32 {
	lists := e.stack[first:]
	e.stack = e.stack[:first]
	if len(lists) == 0 {
		return nil
	}
	for len(lists) > manyTerms { // Keeping so many in order would cost more than it saves.
		half := len(lists) / 2
		for i, other := range lists[len(lists)-half:] {
			lists[i].docs = e.union(lists[i].docs, other.docs)
		}
		lists = lists[:len(lists)-half]
	}
	slices.SortFunc(lists, func(a, b list) int { return len(b.docs) - len(a.docs) })
	for last := len(lists) - 1; last > 0; last-- {
		merged, at := e.union(lists[last-1].docs, lists[last].docs), last-1
		for ; at > 0 && len(lists[at-1].docs) < len(merged); at-- {
			lists[at] = lists[at-1]
		}
		lists[at] = list{docs: merged}
	}
	return lists[0].docs
}

// union replaces two taken buffers with one.
func (e *Evaluator) union(x, y []uint32) []uint32 {
	merged := simd.Merge(e.takeSized(len(x)+len(y)), x, y)
	e.give(x)
	e.give(y)
	return merged
}

// push adds a list for unite or sum, unless it is empty.
func (e *Evaluator) push(l list) {
	if len(l.docs) == 0 {
		e.release(l)
	} else {
		e.stack = append(e.stack, l)
	}
}

func mergeScored(dst, x, y list) list {
	var i, j, n int
	// Equal lengths spare the loop its bounds checks, and with them some registers.
	x.scores, y.scores, dst.scores = x.scores[:len(x.docs)], y.scores[:len(y.docs)], dst.scores[:len(dst.docs)]
	for ; uint(i) < uint(len(x.docs)) && uint(j) < uint(len(y.docs)); n++ {
		left, right := x.docs[i], y.docs[j]
		fromX, fromY := bit(left <= right), bit(right <= left)
		dst.docs[n], dst.scores[n] = min(left, right), x.scores[i]&uint32(-fromX)+y.scores[j]&uint32(-fromY)
		i, j = i+fromX, j+fromY
	}
	return list{
		docs:   append(append(dst.docs[:n], x.docs[i:]...), y.docs[j:]...),
		scores: append(append(dst.scores[:n], x.scores[i:]...), y.scores[j:]...),
	}
}
