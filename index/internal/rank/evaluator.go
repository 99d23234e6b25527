package rank

import (
	"context"
	"slices"
	"sync"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/live"
	"github.com/winnow-project/winnow/index/shard"
)

// Evaluator runs one query on one goroutine. Evaluators are pooled, so that a search allocates little: Close
// clears the plan, and keeps the buffers for the next query.
type Evaluator struct {
	plan

	terms   []*term    // The query has the first termsUsed.
	scoring []*term    // Those whose frequencies decide scores.
	free    [][]uint32 // Buffers for take and give.
	stack   []list     // Lists that wait for unite or sum.

	// Each of these is working space within one call.
	lookups        []shard.Lookup
	probed, scored shard.Hits
	occurrences    [2][]uint64
	variantTexts   []byte
	variantEntries []shard.Term
	farPostings    shard.Postings
	tally          tally
	counting       live.Scratch
}

// plan is what belongs to one query.
type plan struct {
	*Corpus
	ctx       context.Context
	termsUsed int

	// A match meets every clause and every filter, and root holds both. A clause is one word or phrase
	// in any of its fields, or several of which one is enough. Everything else is a filter.
	root, filters, clauses allOf
	// leaves are the terms and phrases that add to scores. A match need not have one that is outside the clauses.
	leaves          []*leaf
	leavesInClauses int
	// Scores are summed as integers, which times unit give the real ones. unit is 0 until the leaves are weighed.
	unit float64
	// weights, unless nil, take the place of the fields' boosts.
	weights []float64
	outside Outside

	// The shard at hand, and its number.
	shard *live.Shard
	at    int
}

var evaluators = sync.Pool{New: func() any { return new(Evaluator) }}

// NewEvaluator returns an evaluator that matches everything. Make matchers with its methods, add the clauses, and
// then set the filters. Close it after use.
func (c *Corpus) NewEvaluator(ctx context.Context) *Evaluator {
	e := evaluators.Get().(*Evaluator)
	e.Corpus, e.ctx, e.root.e, e.filters.e, e.clauses.e = c, ctx, e, e, e
	return e
}

// AddClause adds a condition that is scoring Terms, or Any of them. It takes all the Terms made so far to be in clauses.
func (e *Evaluator) AddClause(clause Matcher) {
	e.clauses.add(clause)
	e.root.add(clause)
	e.leavesInClauses = len(e.leaves)
}

// SetFilters sets the other conditions.
func (e *Evaluator) SetFilters(conditions []Matcher) {
	for _, condition := range e.joinExclusions(conditions) {
		e.filters.add(condition)
		e.root.add(condition)
	}
}

// manyTerms is more terms than a person types. For a longer query, the evaluator avoids work and memory that
// would grow faster than the query does.
const manyTerms = 256

// stopped lets a loop over the parts of a long query end early. What a stopped search finds is never used.
func (e *Evaluator) stopped() bool { return e.termsUsed > manyTerms && e.ctx.Err() != nil }

// Close gives up the evaluator and all that it returned.
func (e *Evaluator) Close() {
	if e.termsUsed > manyTerms {
		return // Its memory is not worth keeping.
	}
	for _, t := range e.terms[:e.termsUsed] {
		clear(t.entries)
		t.leaf = leaf{}
	}
	e.plan = plan{root: e.root.emptied(), clauses: e.clauses.emptied(), leaves: e.leaves[:0]}
	e.stack, e.scoring = e.stack[:0], e.scoring[:0]
	evaluators.Put(e)
}

// Keyword needs a value in a keyword field.
func (e *Evaluator) Keyword(field int, value string) Matcher {
	return e.newTerm(field, analysis.QueryTerm{Text: value})
}

// Terms needs a term, or several at their relative positions, in a text field.
func (e *Evaluator) Terms(field int, terms []analysis.QueryTerm, scoring bool) Matcher {
	l := e.newLeaf(field, terms)
	if l.phrase == nil {
		if l.terms[0].kind = shard.Counted; terms[0].Prefix {
			l.terms[0].kind = shard.Summed // An analyzer that makes prefixes has one term at each position.
		}
	}
	if scoring {
		e.leaves = append(e.leaves, l)
		e.scoring = append(e.scoring, l.terms...)
		e.scoring = append(e.scoring, l.words...)
	}
	return l.Matcher
}

// Synonym is scoring Terms that stand for those that were typed, and so count as no rarer than those.
func (e *Evaluator) Synonym(field int, terms, typed []analysis.QueryTerm) Matcher {
	matcher := e.Terms(field, terms, true)
	l := e.leaves[len(e.leaves)-1]
	l.isSynonym = true
	for _, q := range typed {
		l.insteadOf = append(l.insteadOf, e.newTerm(field, q))
	}
	e.scoring = append(e.scoring, l.insteadOf...)
	return matcher
}

// SetWeights gives each field a weight in place of its boost.
func (e *Evaluator) SetWeights(weights []float64) { e.weights = weights }

func (e *Evaluator) newLeaf(field int, terms []analysis.QueryTerm) *leaf {
	first := e.termsUsed
	for _, q := range terms {
		e.newTerm(field, q)
	}
	l := &e.terms[first].leaf
	*l = leaf{field: field, query: terms, terms: e.terms[first:e.termsUsed], Matcher: e.terms[first]}
	if len(l.terms) > 1 {
		e.makePhrase(l)
	}
	return l
}

// Scores reports whether the query has anything to score by.
func (e *Evaluator) Scores() bool { return len(e.leaves) > 0 }

// onlyTerms reports whether having any one of the leaves, which are all terms, makes a match.
func (e *Evaluator) onlyTerms() bool {
	return e.oneClause() && len(e.root.parts)+len(e.root.ranges) == 1 &&
		!slices.ContainsFunc(e.leaves, func(l *leaf) bool { return l.phrase != nil || l.givenWeight > 0 })
}

// AtLeast returns a number of matches that is certain from the terms' statistics alone.
func (e *Evaluator) AtLeast() (matches int64, err error) {
	if !e.onlyTerms() {
		return 0, nil
	}
	if e.unit == 0 {
		err = e.weigh()
	}
	for _, l := range e.leaves {
		matches = max(matches, l.terms[0].documents)
	}
	return matches, err
}
