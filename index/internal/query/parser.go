package query

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	// MaxLength is the limit on a query's characters.
	MaxLength = 1000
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
}

// Query is a parsed query.
type Query struct {
	Root *Node
	// Doubts are about the parts that look like filters, but were taken as text.
	Doubts []error
}

// Parse reads
//
//	sequence = {either}
//	either   = both {"OR" both}
//	both     = operand {"AND" operand}
//	operand  = ["-"] [field ":"] (word | quoted | "(" sequence ")")
//
// It fails only past a limit. An empty query matches everything, and one with no terms nothing.
func (l *Language) Parse(text string, options Options) (Query, error) {
	if length := utf8.RuneCountInString(text); length > MaxLength {
		return Query{}, fmt.Errorf("the query has %d characters; the limit is %d", length, MaxLength)
	}
	if strings.TrimSpace(text) == "" {
		return Query{Root: &Node{Kind: And}}, nil
	}
	p := parser{Language: l}
	if options.Plain {
		for word := range strings.FieldsSeq(text) {
			p.tokens = append(p.tokens, token{field: noField, text: word})
		}
	} else {
		var err error
		if p.tokens, err = l.lex(text); err != nil {
			return Query{}, err
		}
	}
	root := needed(p.sequence(scope{field: noField, any: options.Any}))
	if root == nil {
		root = &Node{Kind: Or}
	}
	return Query{Root: root, Doubts: p.doubts}, nil
}

type parser struct {
	*Language
	tokens []token
	doubts []error
}

// scope is what an operand inherits from the parentheses around it.
type scope struct {
	field int
	any   bool
}

func (p *parser) operandAt(i int) bool { return i < len(p.tokens) && p.tokens[i].kind != closeToken }

func (p *parser) sequence(s scope) *Node {
	var all, some []*Node
	for p.operandAt(0) {
		if node := p.either(s); s.any && node != nil && node.Scores() {
			some = append(some, node)
		} else {
			all = append(all, node)
		}
	}
	return join(And, append(all, join(Or, some)))
}

func (p *parser) either(s scope) *Node { return p.chain(Or, "OR", s, p.both) }
func (p *parser) both(s scope) *Node   { return p.chain(And, "AND", s, p.operand) }

// chain takes an operator as such only between two operands.
func (p *parser) chain(kind Kind, operator string, s scope, next func(scope) *Node) *Node {
	nodes := []*Node{next(s)}
	for p.operandAt(0) && p.tokens[0].is(operator) && p.operandAt(1) {
		p.tokens = p.tokens[1:]
		nodes = append(nodes, next(s))
	}
	return join(kind, nodes)
}

func (p *parser) operand(s scope) (node *Node) {
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	if t.field != noField {
		s.field = t.field
	}
	s.any = s.any && !t.negated // To exclude 原神启动 is not to exclude each of its words.
	if t.kind == openToken {
		node = p.sequence(s)
		p.tokens = p.tokens[1:]
	} else {
		node = p.value(t, s)
	}
	if node != nil && t.negated {
		return &Node{Kind: Not, Children: []*Node{needed(node)}}
	}
	return node
}

// filterLike spares times, addresses and titles such as Re:Zero.
var filterLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[a-z_][a-z0-9_]{2,}:[^/:]|\pL[^:]*:(?:[<>]|[0-9-]+\.\.))`)
})

func (p *parser) value(t token, s scope) *Node {
	mode := analysis.MatchAll
	if t.kind == quotedToken {
		mode = analysis.MatchPhrase
	} else if s.any {
		mode = analysis.MatchAny
	}
	if s.field == noField {
		if name, _, found := strings.Cut(t.source, ":"); found && filterLike().MatchString(t.source) {
			if _, err := p.Field(name); err != nil {
				p.doubts = append(p.doubts, fmt.Errorf("%s is not a filter: %w", t.source, err))
			}
		}
		return p.text(t.text, noField, mode)
	}
	switch kind := p.fields[s.field].Type; {
	case t.kind == wordToken && t.text == anyValue:
		return p.Exists(s.field)
	case kind == pb.IndexField_TEXT:
		return p.text(t.text, s.field, mode)
	case kind == pb.IndexField_KEYWORD:
		return &Node{Kind: Keyword, Field: s.field, Value: t.text}
	}
	interval, err := p.Interval(s.field, t.text)
	if err != nil {
		p.doubts = append(p.doubts, fmt.Errorf("%s is not a filter: %w", t.source, err))
		return p.text(t.source, noField, mode)
	}
	return &Node{Kind: Range, Field: s.field, Interval: interval}
}

// Exists returns the condition that a field has a value.
func (l *Language) Exists(field int) *Node {
	node := &Node{Kind: Range, Field: field, Interval: Everything}
	if l.fields[field].Type == pb.IndexField_TEXT {
		node.Least = 1
	}
	return node
}
