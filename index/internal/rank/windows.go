package rank

import (
	"cmp"
	"math/bits"
	"slices"
)

// A window has about so many postings to start from. The first are small, so that pruning starts early.
const (
	firstWindow   = 256
	largestWindow = 16 << 10
)

// A Collector takes the matches of a query, shard by shard and in order.
type Collector interface {
	// Goal is asked before each window, and says what the collector still wants of a shard.
	Goal(shard int) Goal
	Collect(Batch)
}

// Goal lets an evaluator leave out matches. It need not.
type Goal struct {
	// Done means that the rest of the shard is not wanted.
	Done bool
	// Scored asks for scores, and Floor is the least that is wanted.
	Scored bool
	Floor  float64
	// Counted asks for Batch.Matches.
	Counted bool
	// Within, unless it is nil or matches are counted, limits the documents that are wanted.
	Within *Within

	// counter, unless nil, takes every match before any is left out.
	counter Collector
}

// Within is the documents that have a value of a field in an interval.
type Within struct {
	Field int
	Interval
}

// Batch is the live matches of one window. It is valid during Collect.
type Batch struct {
	Shard int
	Docs  []uint32
	// Scores are in Units. They are nil unless asked for, and for a query that does not score.
	Scores []uint32
	Unit   float64
	// Matches includes those that were left out.
	Matches int
}

// Run gives the collector the matches. It may be called again.
func (e *Evaluator) Run(collector Collector) error {
	window := firstWindow
	return e.eachHopeful(func() error { return e.runShard(collector, &window) })
}

// eachHopeful makes each shard that may have a match the current one.
func (e *Evaluator) eachHopeful(visit func() error) error {
	for first := 0; first < len(e.shards); first += groupSize {
		hopeful, err := e.screen(first / groupSize)
		for ; hopeful != 0 && err == nil; hopeful &= hopeful - 1 {
			e.at = first + bits.TrailingZeros32(hopeful)
			e.shard = e.shards[e.at]
			err = visit()
		}
		if err != nil {
			return err
		}
	}
	return e.ctx.Err()
}

// RunBoth gives a counter every match, and a ranker those that it wants. Several words are dear to intersect, so that is done
// once for both. Otherwise the ranker has a pass of its own, in which it can skip the most.
func (e *Evaluator) RunBoth(counter, ranker Collector) error {
	if len(e.clauses.parts) > 1 {
		return e.Run(both{ranker, counter})
	}
	if err := e.Run(counter); err != nil {
		return err
	}
	return e.Run(ranker)
}

type both struct {
	Collector
	counter Collector
}

func (b both) Goal(shard int) Goal {
	goal := b.Collector.Goal(shard)
	goal.Counted, goal.Done, goal.counter = true, b.counter.Goal(shard).Done, b.counter
	return goal
}

func (e *Evaluator) runShard(collector Collector, window *int) (err error) {
	defer e.shard.Recover(&err)
	documents := int(e.shard.Documents())
	// Each window visits every term, so a long query takes longer ones.
	stretch := 1 + e.termsUsed/manyTerms
	var to int
	for from := 0; from < documents && e.root.cost() > 0; from = to {
		goal := collector.Goal(e.at)
		if err := e.ctx.Err(); err != nil || goal.Done {
			return err
		}
		to = min(from+max(*window*stretch*documents/e.root.cost(), firstWindow), documents)
		*window = min(2**window, largestWindow)
		found, matches, err := e.evaluate(uint32(from), uint32(to), goal)
		if err != nil {
			return err
		}
		if matches > 0 || len(found.docs) > 0 {
			collector.Collect(Batch{Shard: e.at, Docs: found.docs, Scores: found.scores, Unit: e.unit, Matches: matches})
		}
		e.release(found)
	}
	return nil
}

// evaluate starts either from the matches, or as MaxScore does from the leaves of which a document needs
// one to reach the floor, whichever is less work.
func (e *Evaluator) evaluate(from, to uint32, goal Goal) (found list, matches int, err error) {
	scored := goal.Scored && e.Scores()
	var floor, total int64
	if scored && e.unit > 0 {
		floor = int64(goal.Floor / e.unit)
		total = e.boundLeaves(from, to, floor > 0)
		if !goal.Counted && total < floor {
			return list{}, 0, nil
		}
		if sure := floor * int64(bit(!goal.Counted)); goal.Within == nil && (sure > 0 || e.oneClause()) {
			if essential, cost := e.chooseEssential(sure); e.worthScanning(cost) {
				found = e.scanEssential(essential, from, to, sure, total)
				return found, len(found.docs), nil
			}
		}
	}
	found.docs = e.scanMatches(from, to, goal)
	matches = len(found.docs)
	if goal.counter != nil && matches > 0 {
		goal.counter.Collect(Batch{Shard: e.at, Docs: found.docs, Matches: matches})
	}
	if total < floor {
		found.docs = found.docs[:0]
	}
	if !scored || len(found.docs) == 0 {
		return found, matches, nil
	}
	if e.unit == 0 {
		if err := e.weigh(); err != nil {
			return list{}, 0, err
		}
		total = e.boundLeaves(from, to, false)
	}
	found.scores = e.takeSized(matches)
	clear(found.scores)
	e.addAll(e.leaves, &found, floor, total)
	return found, matches, nil
}

func (e *Evaluator) scanMatches(from, to uint32, goal Goal) []uint32 {
	if within := goal.Within; within != nil && !goal.Counted {
		bar := &inRange{e: e, field: within.Field, Interval: within.Interval}
		if bar.cost() == 0 {
			return nil
		}
		ranges := e.root.ranges
		e.root.ranges = append(ranges, bar)
		defer func() { e.root.ranges = ranges }()
	}
	return e.shard.Keep(e.root.scan(from, to))
}

// oneClause reports whether the matches are the documents that have a leaf and pass the filters.
func (e *Evaluator) oneClause() bool {
	return len(e.clauses.parts) == 1 && e.leavesInClauses == len(e.leaves)
}

func (e *Evaluator) worthScanning(cost int) bool {
	if e.oneClause() {
		return cost <= e.root.cost()
	}
	return 2*cost <= e.root.cost()
}

// boundLeaves returns the sum of the bounds. Where nothing is pruned, loose ones do.
func (e *Evaluator) boundLeaves(from, to uint32, tight bool) (total int64) {
	const muchDearer = 8
	dearest := 0
	for _, l := range e.leaves {
		l.postings = l.cost()
		switch {
		case tight:
			l.bound = l.boundIn(from, to)
		case l.postings > 0:
			l.bound = l.loosestBound()
		default:
			l.bound = 0
		}
		total += l.bound
		dearest = max(dearest, l.postings)
	}
	// A phrase's words are often in a field that seldom has the phrase, such as a title. Its bound would then keep a much dearer leaf
	// from skipping anything, so it is found out.
	for _, l := range e.leaves {
		if tight && l.phrase != nil && l.bound > 0 && l.postings*muchDearer <= dearest {
			found := e.scanScored(l, from, to, 0)
			total, l.bound = total-l.bound, 0
			if len(found.scores) > 0 {
				l.bound = int64(slices.Max(found.scores)) + 1
			}
			total += l.bound
			e.release(found)
		}
	}
	return total
}

// chooseEssential orders the leaves so that those from the returned index on are essential: the others
// together cannot reach floor. It spares first the leaves that have the most postings for their bounds.
func (e *Evaluator) chooseEssential(floor int64) (first, cost int) {
	if floor > 0 {
		slices.SortFunc(e.leaves, func(x, y *leaf) int {
			return cmp.Compare(x.bound*int64(y.postings+1), y.bound*int64(x.postings+1))
		})
	}
	// Sparing all that could be would let nearly every candidate through, each to be probed in many lists.
	if len(e.leaves) > 2 {
		floor -= floor / 4
	}
	var spared int64
	for i, l := range e.leaves {
		if l.bound == 0 || spared+l.bound < floor {
			spared += l.bound
			e.leaves[first], e.leaves[i] = l, e.leaves[first]
			first++
		} else {
			cost += l.postings
		}
	}
	return first, cost
}

func (e *Evaluator) scanEssential(first int, from, to uint32, floor, total int64) list {
	rest, base := total, len(e.stack)
	for _, l := range e.leaves[first:] {
		if e.stopped() {
			break
		}
		// A document that this leaves out cannot reach the floor, whatever other leaves then give it.
		e.push(e.scanScored(l, from, to, floor-(total-l.bound)))
		rest -= l.bound
	}
	found := e.sum(base, from, to, floor-rest)
	if e.shard.HasDeletions() {
		e.narrow(&found, e.shard.Keep)
	}
	if len(found.docs) > 0 && len(e.filters.parts)+len(e.filters.ranges) > 0 {
		e.narrow(&found, e.filters.keep)
	}
	e.addAll(e.leaves[:first], &found, floor, rest)
	if len(found.docs) > 0 && !e.oneClause() {
		e.narrow(&found, e.clauses.keep)
	}
	return found
}

// addAll adds the scores of leaves whose bounds sum to rest, and drops candidates as soon as they cannot reach floor.
func (e *Evaluator) addAll(leaves []*leaf, candidates *list, floor, rest int64) {
	if floor > 0 && len(candidates.docs) > 0 {
		slices.SortFunc(leaves, func(x, y *leaf) int { return cmp.Compare(y.bound, x.bound) })
	}
	for _, l := range leaves {
		if l.bound > 0 && len(candidates.docs) > 0 && !e.stopped() {
			e.addScores(l, *candidates)
			rest -= l.bound
			candidates.dropBelow(floor - rest)
		}
	}
}
