package query

import (
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema/pb"
)

// Language parses the queries of one index. It is safe for concurrent use.
type Language struct {
	fields    []*pb.IndexField
	names     []string
	analyzers []*analysis.Analyzer
	location  *time.Location
	// textFields are grouped by analyzer.
	textFields [][]int
}

// NewLanguage takes an analyzer for each text field, and the zone of times that name none.
func NewLanguage(fields []*pb.IndexField, analyzers []*analysis.Analyzer, location *time.Location) *Language {
	l := &Language{fields: fields, analyzers: analyzers, location: location}
	for i, field := range fields {
		if l.names = append(l.names, field.Name); field.Type != pb.IndexField_TEXT {
			continue
		}
		group := slices.IndexFunc(l.textFields, func(group []int) bool { return analyzers[group[0]].Name() == analyzers[i].Name() })
		if group < 0 {
			group, l.textFields = len(l.textFields), append(l.textFields, nil)
		}
		l.textFields[group] = append(l.textFields[group], i)
	}
	return l
}

// Field finds a field by name. Letter case matters only between names that differ in nothing else.
func (l *Language) Field(name string) (int, error) {
	if field := l.fieldNamed(name); field != noField {
		return field, nil
	}
	return 0, suggest.Unknown("field", name, l.names)
}

func (l *Language) fieldNamed(name string) int {
	if field := slices.Index(l.names, name); field != noField {
		return field
	}
	return slices.IndexFunc(l.names, func(known string) bool { return strings.EqualFold(known, name) })
}

// text returns the condition for a word or a phrase in one text field, or with noField in any.
func (l *Language) text(text string, field int, mode analysis.Mode) *Node {
	groups := l.textFields
	if field != noField {
		groups = [][]int{{field}}
	}
	if len(groups) == 0 {
		return &Node{Kind: Or}
	}
	alternatives := make([]*Node, len(groups))
	for i, fields := range groups {
		alternatives[i] = termsIn(fields, l.analyzers[fields[0]].Query(text, mode), mode)
	}
	node := join(Or, alternatives)
	// A stop word of one analyzer may well be in that one's fields, so it cannot be demanded of the others.
	if node != nil && mode == analysis.MatchAll && slices.Contains(alternatives, nil) {
		return &Node{Kind: Optional, Children: []*Node{node}}
	}
	return node
}

func termsIn(fields []int, terms []analysis.QueryTerm, mode analysis.Mode) *Node {
	inAnyField := func(terms []analysis.QueryTerm) *Node {
		nodes := make([]*Node, len(fields))
		for i, field := range fields {
			nodes[i] = &Node{Kind: Words, Field: field, Terms: terms}
		}
		return join(Or, nodes)
	}
	if mode == analysis.MatchPhrase && len(terms) > 0 {
		return inAnyField(terms)
	}
	nodes := make([]*Node, len(terms))
	for i := range terms {
		nodes[i] = inAnyField(terms[i : i+1])
	}
	if mode == analysis.MatchAny {
		return join(Or, nodes)
	}
	return join(And, nodes)
}
