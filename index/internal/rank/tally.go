package rank

import (
	"math/bits"
	"slices"
)

// A tally sums scores in a slot for each document of a window, and marks in a bitmap the documents that it
// keeps, which puts them in order. That is one step for each posting, where merging many lists takes several.
type tally struct {
	sums []uint32
	// marks has a bit for each slot, and marked one for each word of marks.
	marks, marked []uint64
	// dirty is set while those are not all zero, which a damaged shard can leave them.
	dirty bool
}

func (t *tally) prepare(slots int) {
	if words := slots/64 + 1; t.dirty || len(t.marks) < words {
		*t = tally{sums: make([]uint32, 64*words), marks: make([]uint64, words), marked: make([]uint64, words/64+1)}
	}
	t.dirty = true
}

// sum pops the scored lists on the stack from first on, whose documents lie from one up to another, and returns
// the documents whose scores sum to floor or more.
func (e *Evaluator) sum(first int, from, to uint32, floor int64) list {
	lists := e.stack[first:]
	e.stack = e.stack[:first]
	var found list
	switch len(lists) {
	case 0:
	case 1:
		found = lists[0]
	case 2: // One merge costs less than a tally's misses of the cache.
		length := len(lists[0].docs) + len(lists[1].docs)
		found = mergeScored(list{e.takeSized(length), e.takeSized(length)}, lists[0], lists[1])
		e.release(lists[0])
		e.release(lists[1])
	default:
		return e.sumInTally(lists, from, to, floor)
	}
	found.dropBelow(floor)
	return found
}

func (e *Evaluator) sumInTally(lists []list, from, to uint32, floor int64) list {
	t := &e.tally
	t.prepare(int(to - from))
	slots := e.take()
	for _, l := range lists {
		slots = t.add(slots, l, from, floor)
	}
	slots = e.order(slots, int(to-from))
	found := list{docs: slots, scores: e.takeSized(len(slots))}
	for i, slot := range slots {
		found.docs[i], found.scores[i] = from+slot, t.sums[slot]
	}
	for _, l := range lists {
		t.clear(l.docs, from)
		e.release(l)
	}
	t.dirty = false
	return found
}

// add appends the slots whose sums have now reached floor.
func (t *tally) add(slots []uint32, l list, from uint32, floor int64) []uint32 {
	kept := len(slots)
	slots = slices.Grow(slots, len(l.docs))[:kept+len(l.docs)]
	sums, scores := t.sums, l.scores[:len(l.docs)]
	for i, doc := range l.docs {
		slot := doc - from
		sum := sums[slot] + scores[i]
		sums[slot], slots[kept] = sum, slot
		kept += bit(int64(sum) >= floor)
	}
	return slots[:kept]
}

// order replaces a taken buffer of slots below a limit with one that has them ascending, without repeats.
func (e *Evaluator) order(slots []uint32, limit int) []uint32 {
	marks, marked := e.tally.marks, e.tally.marked[:limit/(64*64)+1]
	for _, slot := range slots {
		marks[slot/64] |= 1 << (slot % 64)
		marked[slot/(64*64)] |= 1 << (slot / 64 % 64)
	}
	words, count := slots, 0
	for i, set := range marked {
		for ; set != 0; set &= set - 1 {
			words[count] = uint32(64*i + bits.TrailingZeros64(set))
			count++
		}
	}
	clear(marked)
	ordered, kept := e.takeSized(len(slots)+1), 0
	for _, word := range words[:count] {
		set, end := marks[word], kept+bits.OnesCount64(marks[word])
		// Most words have one or two marks, which cannot be predicted. So two are always written.
		for marks[word] = 0; ; kept += 2 {
			ordered[kept], set = 64*word+uint32(bits.TrailingZeros64(set)), set&(set-1)
			ordered[kept+1], set = 64*word+uint32(bits.TrailingZeros64(set)), set&(set-1)
			if set == 0 {
				break
			}
		}
		kept = end
	}
	e.give(slots)
	return ordered[:kept]
}

func (t *tally) clear(docs []uint32, from uint32) {
	sums := t.sums
	for _, doc := range docs {
		sums[doc-from] = 0
	}
}
