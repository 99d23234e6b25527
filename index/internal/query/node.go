// Package query turns the text of a search into a tree of conditions on an index's fields.
package query

import (
	"iter"
	"math"
	"slices"

	"github.com/winnow-project/winnow/index/analysis"
)

// Kind says what a Node asks of a document.
type Kind uint8

// The kinds of Node.
const (
	// And needs all its children. With none, it matches everything.
	And Kind = iota
	// Or needs one of its children. With none, it matches nothing.
	Or
	// Not needs its child to fail.
	Not
	// Optional is a stop word beside other words. It matches everything, and occurs only in an And. It has a child
	// if some fields index the word, and that only adds to scores.
	Optional
	// Words needs Terms in a text field, at their relative positions. It is the only kind that scores.
	Words
	// Keyword needs Value in a keyword field.
	Keyword
	// Range needs a value in an Interval. For a text field, that value is its length.
	Range
)

const (
	noField = -1
	// IDField stands for the id where a field's number would: in a Range for integer ids, and else in a Keyword.
	IDField = -2
)

// Node is a condition.
type Node struct {
	Kind     Kind
	Children []*Node
	// Alone replaces an Optional where no other word is needed.
	Alone *Node

	Field int
	Terms []analysis.QueryTerm
	Value string
	Interval
}

// Interval holds the column values from Least to Greatest, which is none if Least is the greater.
type Interval struct{ Least, Greatest uint64 }

var (
	// Everything holds every value.
	Everything = Interval{0, math.MaxUint64}
	nothing    = Interval{1, 0}
)

// Scoring yields the Words that are not negated.
func (n *Node) Scoring() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walkScoring(yield) }
}

func (n *Node) walkScoring(yield func(*Node) bool) bool {
	if n.Kind == Words {
		return yield(n)
	}
	for _, child := range n.Children {
		if n.Kind != Not && !child.walkScoring(yield) {
			return false
		}
	}
	return true
}

// Scores reports whether the node has Words that are not negated.
func (n *Node) Scores() bool {
	return !n.walkScoring(func(*Node) bool { return false })
}

// Conditions returns the nodes that must all match for n to.
func (n *Node) Conditions() []*Node {
	if n.Kind == And {
		return n.Children
	}
	return []*Node{n}
}

// join makes an And or an Or, as flat as can be. Nil stands for text that has no terms, and is left out.
func join(kind Kind, nodes []*Node) *Node {
	var only *Node
	present := 0
	for _, node := range nodes {
		if node != nil {
			only = node
			present++
		}
	}
	if present <= 1 {
		return only
	}
	joined := &Node{Kind: kind, Children: make([]*Node, 0, present)}
	for _, node := range nodes {
		switch {
		case node == nil:
		case node.Kind == kind:
			joined.Children = append(joined.Children, node.Children...)
		case kind == Or:
			joined.Children = append(joined.Children, needed(node))
		default:
			joined.Children = append(joined.Children, node)
		}
	}
	return joined
}

// isSkipped reports whether a text had no terms, in some of its fields or all.
func isSkipped(n *Node) bool { return n == nil || n.Kind == Optional }

func demandsWords(n *Node) bool { return !isSkipped(n) && n.Scores() }

// needed undoes Optional where no other word is needed, and elsewhere leaves out those that add nothing.
func needed(n *Node) *Node {
	if n == nil {
		return nil
	}
	if n.Kind == Optional {
		return n.Alone
	}
	if n.Kind != And || !slices.ContainsFunc(n.Children, isSkipped) {
		return n
	}
	others := slices.ContainsFunc(n.Children, demandsWords)
	children := make([]*Node, 0, len(n.Children))
	for _, child := range n.Children {
		switch {
		case !others:
			children = append(children, needed(child))
		case child.Kind != Optional || len(child.Children) > 0:
			children = append(children, child)
		}
	}
	return join(And, children)
}

// anyWord joins words of which one is enough. Beside other words, a stop word counts only where it is always indexed.
func anyWord(nodes []*Node) *Node {
	if slices.ContainsFunc(nodes, demandsWords) {
		for i, node := range nodes {
			if node.Kind == Optional {
				nodes[i] = join(Or, node.Children)
			}
		}
	}
	return join(Or, nodes)
}
