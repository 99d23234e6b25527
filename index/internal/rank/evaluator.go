package rank

import (
	"context"
	"slices"
	"sync"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/live"
	"github.com/winnow-project/winnow/index/internal/query"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
)

// Evaluator runs one query on one goroutine.
type Evaluator struct {
	plan
	// The rest is memory that outlives the query.
	terms, scoring []*term
	lookups        []shard.Lookup
	free           [][]uint32
	stack          []list
	probed, scored shard.Hits
	occurrences    [2][]uint64
	variantTexts   []byte
	variantEntries []shard.Term
	farPostings    shard.Postings
	tally          tally
	counting       live.Scratch
}

type plan struct {
	*Corpus
	ctx       context.Context
	termsUsed int

	// root is the whole condition: filters, and clauses, which are alternatives of leaves.
	root, filters, clauses allOf
	leaves                 []*leaf
	// loose reports a leaf outside the clauses, which a match need not have.
	loose bool
	// unit is the score that 1 stands for. It is 0 until the leaves are weighed.
	unit float64

	at    int
	shard *live.Shard
}

var evaluators = sync.Pool{New: func() any { return new(Evaluator) }}

// Evaluate prepares to find the documents that match a query and all the filters. Close the evaluator after use.
func (c *Corpus) Evaluate(ctx context.Context, root *query.Node, filters ...*query.Node) *Evaluator {
	e := evaluators.Get().(*Evaluator)
	e.plan = plan{Corpus: c, ctx: ctx, root: allOf{e: e}, filters: allOf{e: e}, clauses: allOf{e: e}}
	var conditions []matcher
	for _, node := range root.Conditions() {
		before := len(e.leaves)
		condition, clause := e.compile(node, true), isClause(node)
		e.loose = e.loose || !clause && len(e.leaves) > before
		switch {
		case node.Kind == query.Optional:
		case clause:
			e.clauses.add(condition)
			e.root.add(condition)
		default:
			conditions = append(conditions, condition)
		}
	}
	for _, filter := range filters {
		for _, node := range filter.Conditions() {
			if node.Kind != query.Optional {
				conditions = append(conditions, e.compile(node, false))
			}
		}
	}
	for _, condition := range e.joinExclusions(conditions) {
		e.filters.add(condition)
		e.root.add(condition)
	}
	return e
}

// manyTerms is more terms than a person types. For a longer query, the evaluator avoids work and memory that
// would grow faster than the query does.
const manyTerms = 256

// Close gives up the evaluator and all that it returned.
func (e *Evaluator) Close() {
	if e.termsUsed > manyTerms {
		return // Its memory is not worth keeping.
	}
	for _, t := range e.terms[:e.termsUsed] {
		clear(t.entries)
	}
	e.plan, e.stack, e.scoring = plan{}, e.stack[:0], e.scoring[:0]
	evaluators.Put(e)
}

func isClause(node *query.Node) bool {
	notWords := func(child *query.Node) bool { return child.Kind != query.Words }
	return node.Kind == query.Words || node.Kind == query.Or && !slices.ContainsFunc(node.Children, notWords)
}

func (e *Evaluator) compile(node *query.Node, scoring bool) matcher {
	switch node.Kind {
	case query.And:
		var conditions []matcher
		for _, child := range node.Children {
			if condition := e.compile(child, scoring); child.Kind != query.Optional {
				conditions = append(conditions, condition)
			}
		}
		all := &allOf{e: e}
		for _, condition := range e.joinExclusions(conditions) {
			all.add(condition)
		}
		return all
	case query.Or, query.Optional:
		parts := make([]matcher, len(node.Children))
		for i, child := range node.Children {
			parts[i] = e.compile(child, scoring)
		}
		return e.newAnyOf(parts)
	case query.Not:
		return &noneOf{e: e, excluded: e.compile(node.Children[0], false)}
	case query.Keyword:
		if node.Field == query.IDField {
			return &withIDs{e: e, texts: []schema.ID{schema.ID(node.Value)}}
		}
		return e.newTerm(node.Field, analysis.QueryTerm{Text: node.Value})
	case query.Range:
		if node.Field == query.IDField {
			return &withIDs{e: e, numbers: []query.Interval{node.Interval}}
		}
		return &inRange{e: e, field: node.Field, Interval: node.Interval}
	}
	l := e.newLeaf(node)
	if scoring {
		e.leaves, e.scoring = append(e.leaves, l), append(e.scoring, l.terms...)
		e.scoring = append(e.scoring, l.words...)
	}
	return l.matcher
}

func (e *Evaluator) newLeaf(node *query.Node) *leaf {
	first := e.termsUsed
	for _, q := range node.Terms {
		e.newTerm(node.Field, q)
	}
	l := &leaf{field: node.Field, terms: e.terms[first:e.termsUsed], matcher: e.terms[first]}
	if len(l.terms) > 1 {
		e.makePhrase(l)
	}
	return l
}

// Scores reports whether the query has anything to score by.
func (e *Evaluator) Scores() bool { return len(e.leaves) > 0 }

// onlyTerms reports whether having any one of the leaves, which are all terms, makes a match.
func (e *Evaluator) onlyTerms() bool {
	return len(e.clauses.parts) == 1 && len(e.root.parts)+len(e.root.ranges) == 1 && !e.loose &&
		!slices.ContainsFunc(e.leaves, func(l *leaf) bool { return l.phrase != nil })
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
