package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	// MaxLength is the limit on a query's characters.
	MaxLength = 1_000_000
	// MaxTerms is the limit on a query's values and terms, with a term counted once for each field that it is
	// looked for in. It also limits the characters of one word or phrase.
	MaxTerms = 50_000
	// MaxDepth is the limit on nested parentheses.
	MaxDepth = 32

	anyValue = "*"
)

// Options says how to read a query.
type Options struct {
	// Plain makes the whole query text.
	Plain bool
	// Any makes one of the words enough. Filters and negations still all apply.
	Any bool
	// Strict is for a filter. It doubts every part that would not do what it seems to say.
	Strict bool
}

// Query is a parsed query.
type Query struct {
	Root *Node
	// Doubts are about the first few parts that look like conditions, but were taken as text or left out.
	Doubts []error
}

// Parse reads
//
//	sequence = {either}
//	either   = both {"OR" both}
//	both     = operand {"AND" operand}
//	operand  = {"NOT"} ["-"] [field ":"] (word | quoted | "(" sequence ")")
//
// It fails only past a limit. An empty query matches everything, and one with no terms nothing.
func (l *Language) Parse(text string, options Options) (Query, error) {
	if length := utf8.RuneCountInString(text); length > MaxLength {
		return Query{}, fmt.Errorf("the query has %d characters; the limit is %d", length, MaxLength)
	}
	if strings.TrimSpace(text) == "" {
		return Query{Root: &Node{Kind: And}}, nil
	}
	p := parser{Language: l, strict: options.Strict, onlySymbols: isSymbols(text)}
	if options.Plain {
		for word := range strings.FieldsSeq(text) {
			p.tokens = append(p.tokens, token{field: noField, text: word})
		}
	} else if err := p.lex(text); err != nil {
		return Query{}, err
	}
	root := needed(p.sequence(scope{field: noField, any: options.Any}))
	if root == nil {
		root = &Node{Kind: Or}
	}
	return Query{Root: root, Doubts: p.doubts}, p.pastLimit
}

type parser struct {
	*Language
	strict, onlySymbols bool
	tokens              []token
	doubts              []error
	terms               int
	pastLimit           error
}

// scope is what an operand inherits from the parentheses around it.
type scope struct {
	field int
	any   bool
}

func isSymbols(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

func (p *parser) operandAt(i int) bool { return i < len(p.tokens) && p.tokens[i].kind != closeToken }

func (p *parser) sequence(s scope) *Node {
	var all, some []*Node
	var skipped []token
	for p.operandAt(0) {
		first := p.tokens[0]
		node := p.either(s)
		if p.strict && isSkipped(node) {
			skipped = append(skipped, first)
		}
		if s.any && node != nil && (node.Kind == Optional || node.Scores()) {
			some = append(some, node)
		} else {
			all = append(all, node)
		}
	}
	if len(skipped) > 0 && !slices.ContainsFunc(all, demandsWords) {
		p.refuse(skipped[0], notIndexed)
	}
	p.checkValues(all, s)
	return join(And, append(all, anyWord(some)))
}

func (p *parser) either(s scope) *Node { return p.chain(Or, "OR", s, p.both) }
func (p *parser) both(s scope) *Node   { return p.chain(And, "AND", s, p.operand) }

// chain takes an operator as such only between two operands.
func (p *parser) chain(kind Kind, operator string, s scope, next func(scope) *Node) *Node {
	var nodes []*Node
	for more := true; more; {
		first := p.tokens[0]
		node := next(s)
		nodes = append(nodes, node)
		more = p.operandAt(0) && p.tokens[0].is(operator) && p.operandAt(1)
		if isSkipped(node) && (more || len(nodes) > 1) {
			p.refuse(first, notIndexed)
		}
		if more {
			p.tokens = p.tokens[1:]
		}
	}
	return join(kind, nodes)
}

func (p *parser) operand(s scope) (node *Node) {
	negated := false
	for p.tokens[0].is("NOT") && p.operandAt(1) {
		negated = !negated
		p.tokens = p.tokens[1:]
	}
	t := p.tokens[0]
	t.negated = t.negated != negated
	p.tokens = p.tokens[1:]
	if t.field != noField {
		s.field = t.field
	}
	s.any = s.any && !t.negated // To exclude 原神启动 is not to exclude each of its words.
	if t.kind == openToken {
		if !p.operandAt(0) {
			p.refuse(t, "there is nothing between its parentheses")
		}
		node = p.sequence(s)
		p.tokens = p.tokens[1:]
	} else {
		node = p.value(t, s)
		p.checkIndexed(t, node)
	}
	if node != nil && t.negated {
		return &Node{Kind: Not, Children: []*Node{needed(node)}}
	}
	return node
}

// spend reports whether the query is still within its limit after some more terms.
func (p *parser) spend(terms int) bool {
	p.terms += terms
	if p.terms > MaxTerms && p.pastLimit == nil {
		p.pastLimit = fmt.Errorf("the query has too many values and terms, counting a term once for each text field; the limit is %d", MaxTerms)
	}
	return p.pastLimit == nil
}

func (p *parser) value(t token, s scope) *Node {
	if p.pastLimit != nil {
		return nil
	}
	p.checkWord(t, s)
	if s.field == noField {
		return p.words(t, t.text, s)
	}
	kind := p.describe(s.field).Type
	exists := t.kind == wordToken && t.text == anyValue
	if kind == pb.IndexField_TEXT && !exists {
		return p.words(t, t.text, s)
	}
	p.spend(1)
	switch {
	case exists:
		return p.Exists(s.field)
	case kind == pb.IndexField_KEYWORD:
		return &Node{Kind: Keyword, Field: s.field, Value: t.text}
	}
	interval, err := p.Interval(s.field, t.text)
	if err != nil {
		p.doubt(t, err.Error())
		return p.words(t, t.source, scope{field: noField, any: s.any})
	}
	return &Node{Kind: Range, Field: s.field, Interval: interval}
}

func (p *parser) words(t token, text string, s scope) *Node {
	if length := utf8.RuneCountInString(text); length > MaxTerms {
		p.pastLimit = fmt.Errorf("a word or phrase has %d characters; the limit is %d", length, MaxTerms)
		return nil
	}
	mode := analysis.MatchAll
	if t.kind == quotedToken {
		mode = analysis.MatchPhrase
	} else if s.any {
		mode = analysis.MatchAny
	}
	if len(p.textFields) == 0 {
		p.refuse(t, "the index has no text field to look for it in; write FIELD:VALUE")
	}
	node, terms := p.text(text, s.field, mode)
	p.spend(terms)
	if isSkipped(node) && t.kind == wordToken && s.field == noField && isSymbols(text) && !p.onlySymbols {
		return nil // It is punctuation between other things.
	}
	return node
}

// Exists returns the condition that a field has a value.
func (l *Language) Exists(field int) *Node {
	if field == IDField {
		return &Node{Kind: And}
	}
	node := &Node{Kind: Range, Field: field, Interval: Everything}
	if l.fields[field].Type == pb.IndexField_TEXT {
		node.Least = 1
	}
	return node
}
