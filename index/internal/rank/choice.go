package rank

import (
	"cmp"
	"slices"

	"github.com/winnow-project/winnow/index/analysis"
)

// An Alternative is a term or a phrase that stands for a word of a query.
type Alternative struct {
	Field int
	Terms []analysis.QueryTerm
	Found *Found
	// Weight takes the place of its rarity in BM25. It is above zero.
	Weight float64
}

// AppendChoice adds to each score the best of some alternatives in one field, and appends a matcher for each.
func (e *Evaluator) AppendChoice(dst []Matcher, alternatives []Alternative) []Matcher {
	choices, greatest := make([]*leaf, len(alternatives)), 0.0
	for i, a := range alternatives {
		t := e.newTerm(a.Field, analysis.QueryTerm{})
		t.adopt(a.Found)
		t.leaf = leaf{Matcher: t, field: a.Field, query: a.Terms, terms: e.terms[e.termsUsed-1 : e.termsUsed], givenWeight: a.Weight}
		choices[i], greatest, dst = &t.leaf, max(greatest, a.Weight), append(dst, t)
	}
	choice := choices[0]
	if len(choices) > 1 {
		choice = &leaf{Matcher: &anyOf{e: e, parts: dst[len(dst)-len(choices):]}, field: choice.field, choices: choices, givenWeight: greatest}
	}
	e.leaves = append(e.leaves, choice)
	return dst
}

// scanChoices is scanScored for a choice.
func (e *Evaluator) scanChoices(l *leaf, from, to uint32, floor int64) list {
	first := len(e.stack)
	for _, choice := range l.choices {
		if choice.cost() > 0 && choice.loosestBound() >= floor {
			e.push(e.scanScored(choice, from, to, floor))
		}
	}
	lists := e.stack[first:]
	e.stack = e.stack[:first]
	if len(lists) == 0 {
		return list{}
	}
	slices.SortFunc(lists, func(x, y list) int { return cmp.Compare(len(x.docs), len(y.docs)) })
	best := lists[0]
	for _, next := range lists[1:] {
		length := len(best.docs) + len(next.docs)
		merged := mergeBest(list{e.takeSized(length), e.takeSized(length)}, best, next)
		e.release(best)
		e.release(next)
		best = merged
	}
	return best
}

func mergeBest(dst, x, y list) list {
	var i, j, n int
	for ; i < len(x.docs) && j < len(y.docs); n++ {
		left, right := x.docs[i], y.docs[j]
		fromX, fromY := bit(left <= right), bit(right <= left)
		dst.docs[n], dst.scores[n] = min(left, right), max(x.scores[i]&uint32(-fromX), y.scores[j]&uint32(-fromY))
		i, j = i+fromX, j+fromY
	}
	return list{
		docs:   append(append(dst.docs[:n], x.docs[i:]...), y.docs[j:]...),
		scores: append(append(dst.scores[:n], x.scores[i:]...), y.scores[j:]...),
	}
}

// addBestScores is addScores for a choice.
func (e *Evaluator) addBestScores(l *leaf, candidates list) {
	best := e.takeSized(len(candidates.docs))
	clear(best)
	for _, choice := range l.choices {
		if choice.cost() == 0 {
			continue
		}
		found := e.probe(choice, candidates.docs)
		for i, score := range found.scores {
			best[e.scored.Which[i]] = max(best[e.scored.Which[i]], score)
		}
		e.release(found)
	}
	for i, score := range best {
		candidates.scores[i] += score
	}
	e.give(best)
}

// Among needs one of some documents, which are listed by shard and ascending.
func (e *Evaluator) Among(docs map[int][]uint32) Matcher { return &among{e, docs} }

type among struct {
	e    *Evaluator
	docs map[int][]uint32
}

func (*among) absent(int) shardSet           { return 0 }
func (m *among) cost() int                   { return len(m.docs[m.e.at]) }
func (m *among) keep(docs []uint32) []uint32 { return intersect(docs, m.docs[m.e.at]) }

func (m *among) scan(from, to uint32) []uint32 {
	return slices.DeleteFunc(m.e.clone(m.docs[m.e.at]), func(doc uint32) bool { return doc < from || doc >= to })
}
