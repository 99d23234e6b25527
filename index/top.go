package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow-project/winnow/index/internal/rank"
)

// top collects the best matches, and counts matches until there are more than CountUpTo.
type top struct {
	p    *Package
	keys []sortKey
	size int
	// after, unless nil, is the last hit of the page before.
	after  *ranked
	boosts boosts
	// inIDOrder reports that nothing but ids tells matches apart.
	inIDOrder bool
	// least is the lowest score that is wanted.
	least float64
	// settled documents were offered already, with scores of their own.
	settled map[Place]bool
	// groups is nil unless hits are collapsed.
	groups *groups

	counting bool
	matches  int64

	// heap has the worst on top, once it is full.
	heap  []*ranked
	spare *ranked
	// ranks and values are the memory of entries not yet made.
	ranks  []ranked
	values []sortValue
	// finished is a shard, plus one, of which no more can be among the best.
	finished int
	within   rank.Within
	admitted []uint32
}

func (t *top) worst() *ranked {
	if len(t.heap) < t.size {
		return nil
	}
	return t.heap[0]
}

func (t *top) needsScores() bool {
	return slices.Contains(t.keys, byScore[0])
}

// Goal implements rank.Collector.
func (t *top) Goal(shard int) rank.Goal {
	goal := rank.Goal{Scored: t.needsScores(), Counted: t.counting && t.matches <= CountUpTo}
	goal.Done = t.finished == shard+1 && !goal.Counted
	switch worst, first := t.worst(), t.keys[0]; {
	case worst == nil && t.least > 0:
		goal.Floor = t.least / t.boosts.greatest(t.p.shards[shard])
	case worst == nil:
	case first.field == scoreField:
		goal.Floor = worst.score / t.boosts.greatest(t.p.shards[shard])
	case !worst.values[0].missing && first.names == nil && first.field != idField:
		t.within = rank.Within{Field: first.field, Interval: first.noWorseThan(t.p.shards[shard], worst.values[0])}
		goal.Within = &t.within
	}
	return goal
}

// Collect implements rank.Collector.
func (t *top) Collect(batch rank.Batch) {
	t.matches += int64(batch.Matches)
	s, docs := t.p.shards[batch.Shard], batch.Docs
	if batch.Scores == nil && t.keys[0].field != scoreField {
		t.collectByField(batch)
		return
	}
	bar := t.bar()
	for i, doc := range docs {
		score := 1.0
		if batch.Scores != nil {
			score = float64(batch.Scores[i]) * batch.Unit
		}
		if len(t.boosts) > 0 {
			score *= t.boosts.factor(s, doc)
		}
		if score < bar {
			continue
		}
		if !t.offer(Place{batch.Shard, doc}, score) && t.inIDOrder {
			t.finished = batch.Shard + 1
			return
		}
		bar = t.bar()
	}
}

// bar is a score below which no match is kept.
func (t *top) bar() float64 {
	if worst := t.worst(); worst != nil && t.keys[0].field == scoreField && !t.inIDOrder {
		return worst.score
	}
	return math.Inf(-1)
}

// collectByField sifts documents by their first key in bulk, a few at a time since each offer may raise the bar.
func (t *top) collectByField(batch rank.Batch) {
	const step = 64
	s, first := t.p.shards[batch.Shard], t.keys[0]
	for docs := range slices.Chunk(batch.Docs, step) {
		if within := t.Goal(batch.Shard).Within; within != nil {
			t.admitted = s.Field(first.field).Column().Keep(append(t.admitted[:0], docs...), within.Least, within.Greatest)
			docs = t.admitted
		} else if worst := t.worst(); worst != nil && first.names != nil {
			t.admitted = slices.DeleteFunc(append(t.admitted[:0], docs...), func(doc uint32) bool {
				value := first.names.valueOf(s, doc, first.descending)
				return first.compare(&value, &worst.values[0]) > 0
			})
			docs = t.admitted
		}
		for _, doc := range docs {
			score := 0.0
			if t.needsScores() {
				score = t.boosts.factor(s, doc)
			}
			t.offer(Place{batch.Shard, doc}, score)
		}
	}
}

// offer returns false if the match is worse than all that are kept.
func (t *top) offer(place Place, score float64) bool {
	worst := t.worst()
	if worst != nil && score < worst.score && t.keys[0].field == scoreField || t.least > 0 && score < t.least {
		return false
	}
	if t.settled[place] {
		return true
	}
	if t.spare == nil {
		t.spare = t.newRanked()
	}
	candidate := t.spare
	candidate.Place, candidate.score, candidate.id = place, score, nil
	for i, key := range t.keys {
		candidate.values[i] = key.valueOf(t.p.shards[place.Shard], place.Doc, score)
	}
	switch {
	case worst != nil && t.compare(candidate, worst) > 0:
		return false
	case t.after != nil && t.compare(candidate, t.after) <= 0:
		t.passGroup(candidate)
	case t.groups != nil && t.joinGroup(candidate):
	case worst != nil:
		t.heap[0], t.spare = candidate, worst
		t.sink(0)
	default:
		t.heap, t.spare = append(t.heap, candidate), nil
		if len(t.heap) == t.size {
			for i := t.size/2 - 1; i >= 0; i-- {
				t.sink(i)
			}
		}
	}
	return true
}

func (t *top) newRanked() *ranked {
	if len(t.ranks) == 0 {
		count := min(t.size+1, 64)
		t.ranks, t.values = make([]ranked, count), make([]sortValue, count*len(t.keys))
		t.heap = slices.Grow(t.heap, count)
	}
	r := &t.ranks[0]
	r.values, t.values, t.ranks = t.values[:len(t.keys)], t.values[len(t.keys):], t.ranks[1:]
	return r
}

func (t *top) compare(x, y *ranked) int {
	if left, right := x.values[0].number, y.values[0].number; left != right && t.keys[0].field == scoreField {
		return cmp.Compare(right, left)
	}
	return t.p.compare(t.keys, x, y)
}

func (t *top) sink(i int) {
	for heap := t.heap; ; {
		child := 2*i + 1
		if child+1 < len(heap) && t.compare(heap[child+1], heap[child]) > 0 {
			child++
		}
		if child >= len(heap) || t.compare(heap[child], heap[i]) <= 0 {
			return
		}
		heap[i], heap[child], i = heap[child], heap[i], child
	}
}

// prefetch readies the documents of an ordinary page. Damage is left for reading them to find.
func (t *top) prefetch() {
	const most = 32
	for i := 0; i < len(t.heap) && len(t.heap) <= most; i++ {
		s := t.p.shards[t.heap[i].Shard]
		_ = s.Read(func() { s.Prefetch(t.heap[i].Doc) })
	}
}

// best returns the matches in order, with their ids read.
func (t *top) best() ([]*ranked, error) {
	for _, r := range t.heap {
		s := t.p.shards[r.Shard]
		_ = s.Read(func() { s.PrefetchID(r.Doc) }) // Reading it finds the same damage.
	}
	for _, r := range t.heap {
		if err := t.p.shards[r.Shard].Read(func() { t.p.idOf(r) }); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(t.heap, t.compare)
	return t.heap, nil
}
