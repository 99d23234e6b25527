package index

import "github.com/winnow-project/winnow/index/analysis"

// variantsPerTerm is how many variants of a Chinese character take the memory of one term.
const variantsPerTerm = 32

// text returns the condition for a word or a phrase in one text field, or with noField in any, and its size in terms.
func (s *setting) text(text string, field int, mode analysis.Mode) (node Query, size int) {
	groups := s.textFields
	if field != noField {
		groups = [][]int{{field}}
	}
	if len(groups) == 0 {
		return Or{}, 1
	}
	var alternatives, remnants []Query
	for _, fields := range groups {
		analyzer := s.analyzers[fields[0]]
		terms := analyzer.Query(text, mode)
		if len(terms) > 0 {
			alternatives = append(alternatives, s.termsIn(fields, terms, mode))
		} else {
			terms = analyzer.QueryRemnants(text)
			remnants = append(remnants, s.termsIn(fields, terms, mode))
		}
		for _, term := range terms {
			size += len(fields) + len(term.Variants)/variantsPerTerm
		}
	}
	node = join[Or](alternatives...)
	if len(remnants) == 0 {
		return node, size
	}
	alone := join[Or](append(remnants, node)...)
	if alone == nil || node != nil && mode == analysis.MatchPhrase {
		return alone, size
	}
	// A stop word of one analyzer may well be in that one's fields, so it cannot be demanded of the others.
	return stopWord{beside: node, alone: alone}, size
}

func (s *setting) termsIn(fields []int, terms []analysis.QueryTerm, mode analysis.Mode) Query {
	inAnyField := func(terms []analysis.QueryTerm) Query {
		nodes := make(Or, len(fields))
		for i, field := range fields {
			nodes[i] = Terms{Field: s.config.Fields[field].Name, terms: terms}
		}
		if len(nodes) == 1 {
			return nodes[0]
		}
		return nodes
	}
	if mode == analysis.MatchPhrase && len(terms) > 0 {
		return inAnyField(terms)
	}
	nodes := make([]Query, len(terms))
	for i := range terms {
		nodes[i] = inAnyField(terms[i : i+1])
	}
	if mode == analysis.MatchAny {
		return join[Or](nodes...)
	}
	return join[And](nodes...)
}
