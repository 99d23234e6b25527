// Package expr parses and evaluates set expressions over tags and audiences,
// such as `(big_spender | nordic) - bought_90d`.
package expr

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Op is the kind of a Node.
type Op string

// The kinds of node.
const (
	Name   Op = "name"   // a tag, a member of a grouped tag, or an audience
	Not    Op = "not"    // the universe without the one operand
	And    Op = "and"    // in every operand
	Or     Op = "or"     // in any operand
	Except Op = "except" // in the first operand and in none of the others
)

var symbols = map[Op]string{And: " & ", Or: " | ", Except: " - "}

// Ref names a set: `name`, or `name[member]` for one member of a grouped tag.
type Ref struct {
	Name      string
	Member    string
	HasMember bool
}

// String returns the reference as an expression.
func (r Ref) String() string {
	switch {
	case !r.HasMember:
		return r.Name
	case isWord(r.Member):
		return r.Name + "[" + r.Member + "]"
	}
	return r.Name + "[" + strconv.Quote(r.Member) + "]"
}

// Node is an immutable parsed expression.
type Node struct {
	Op       Op
	Ref      Ref // set when Op is Name
	Operands []*Node

	key   string // equal for nodes that differ only in the order of commutative operands
	depth int
}

// Named returns the expression that is one tag or audience.
func Named(name string) *Node { return newLeaf(Ref{Name: name}) }

func newLeaf(ref Ref) *Node { return &Node{Op: Name, Ref: ref, key: ref.String()} }

func newBranch(op Op, operands ...*Node) *Node {
	n := &Node{Op: op, Operands: operands}
	keys := make([]string, len(operands))
	for i, operand := range operands {
		keys[i] = operand.key
		n.depth = max(n.depth, operand.depth+1)
	}
	if op == Except {
		slices.Sort(keys[1:])
	} else {
		slices.Sort(keys)
	}
	n.key = string(op) + "(" + strings.Join(keys, ",") + ")"
	return n
}

// String returns the expression in symbols, with parentheses around every
// nested binary operation. Parsing the result gives the same tree.
func (n *Node) String() string {
	if n.Op == Name {
		return n.Ref.String()
	}
	parts := make([]string, len(n.Operands))
	for i, operand := range n.Operands {
		parts[i] = operand.String()
		if len(operand.Operands) > 1 {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	if n.Op == Not {
		return "!" + parts[0]
	}
	return strings.Join(parts, symbols[n.Op])
}

// Use is one mention of a set in an expression.
type Use struct {
	Ref
	// Excluded is true where a smaller set makes the result larger.
	Excluded bool
}

// Uses lists the sets that the expression mentions, from left to right.
func (n *Node) Uses() []Use { return n.appendUses(nil, false) }

func (n *Node) appendUses(uses []Use, excluded bool) []Use {
	if n.Op == Name {
		return append(uses, Use{n.Ref, excluded})
	}
	for i, operand := range n.Operands {
		flips := n.Op == Not || n.Op == Except && i > 0
		uses = operand.appendUses(uses, excluded != flips)
	}
	return uses
}

// NeedsUniverse reports whether the expression takes a complement.
func (n *Node) NeedsUniverse() bool {
	return n.Op == Not || slices.ContainsFunc(n.Operands, (*Node).NeedsUniverse)
}

// IsName reports whether s can name a tag or an audience: letters, digits and
// underscores, and not one of the operator words.
func IsName(s string) bool {
	_, reserved := operatorWords[strings.ToUpper(s)]
	return isWord(s) && !reserved
}

func isWord(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !isWordRune(r) })
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
