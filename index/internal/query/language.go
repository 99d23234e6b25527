package query

import (
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Language parses the queries of one index. It is safe for concurrent use.
type Language struct {
	fields    []*pb.IndexField
	names     []string
	analyzers []*analysis.Analyzer
	location  *time.Location
	// id describes the id as a field, under the name that its table has for it.
	id *pb.IndexField
	// textFields are grouped by analyzer.
	textFields [][]int
}

// NewLanguage takes an analyzer for each text field, and the zone of times that name none.
func NewLanguage(fields []*pb.IndexField, idName string, ids schema.IDKind, analyzers []*analysis.Analyzer, location *time.Location) *Language {
	l := &Language{fields: fields, analyzers: analyzers, location: location}
	l.id = &pb.IndexField{Name: idName, Type: pb.IndexField_INT}
	if ids == schema.TextIDs {
		l.id.Type = pb.IndexField_KEYWORD
	}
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

// conditionField is fieldNamed, or else the id under one of its names.
func (l *Language) conditionField(name string) int {
	field := l.fieldNamed(name)
	if field == noField && (strings.EqualFold(name, "id") || strings.EqualFold(name, "_id") || strings.EqualFold(name, l.id.Name)) {
		return IDField
	}
	return field
}

func (l *Language) describe(field int) *pb.IndexField {
	if field == IDField {
		return l.id
	}
	return l.fields[field]
}

// variantsPerTerm is how many variants of a Chinese character take the memory of one term.
const variantsPerTerm = 32

// text returns the condition for a word or a phrase in one text field, or with noField in any, and its size in terms.
func (l *Language) text(text string, field int, mode analysis.Mode) (node *Node, size int) {
	groups := l.textFields
	if field != noField {
		groups = [][]int{{field}}
	}
	if len(groups) == 0 {
		return &Node{Kind: Or}, 1
	}
	var alternatives, remnants []*Node
	for _, fields := range groups {
		analyzer := l.analyzers[fields[0]]
		terms := analyzer.Query(text, mode)
		if len(terms) > 0 {
			alternatives = append(alternatives, termsIn(fields, terms, mode))
		} else {
			terms = analyzer.QueryRemnants(text)
			remnants = append(remnants, termsIn(fields, terms, mode))
		}
		for _, term := range terms {
			size += len(fields) + len(term.Variants)/variantsPerTerm
		}
	}
	node = join(Or, alternatives)
	if len(remnants) == 0 {
		return node, size
	}
	alone := join(Or, append(remnants, node))
	if alone == nil || node != nil && mode == analysis.MatchPhrase {
		return alone, size
	}
	// A stop word of one analyzer may well be in that one's fields, so it cannot be demanded of the others.
	optional := &Node{Kind: Optional, Alone: alone}
	if node != nil {
		optional.Children = []*Node{node}
	}
	return optional, size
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
