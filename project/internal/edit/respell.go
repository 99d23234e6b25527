package edit

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Speller returns the text that a scalar should have. The path leads to it through keys and the
// numbers of items, and for a key ends with that key. It is valid only during the call.
type Speller func(path []string, isKey bool, text string) string

// respelled is a scalar that changes.
type respelled struct {
	path     []string
	old, new *yaml.Node
}

// Respell returns the file with other texts for some keys and values. They are changed where they stand,
// so comments and order are kept, and thousands take no longer than one.
func (d *Document) Respell(spell Speller) (*Document, error) {
	if d.root == nil {
		return d, nil
	}
	var changes []respelled
	want := respell(d.root, nil, false, spell, &changes)
	if len(changes) == 0 {
		return d, nil
	}
	lines := slices.Clone(d.lines)
	var folded []respelled
	for _, change := range slices.Backward(changes) { // From the right, so that columns stay true.
		if !overwrite(lines, change) {
			folded = append(folded, change)
		}
	}
	result, err := Parse([]byte(d.mark + strings.Join(lines, "")))
	for _, change := range folded {
		if err == nil {
			result, err = result.Set(change.path, Value{change.new})
		}
	}
	if err != nil || !same(result.root, want) {
		return nil, errLayout
	}
	return result, nil
}

// respell returns a copy of a tree with the new texts, and lists the changes in the file's order.
func respell(node *yaml.Node, path []string, isKey bool, spell Speller, changes *[]respelled) *yaml.Node {
	if node.Kind == yaml.ScalarNode {
		text := spell(path, isKey, node.Value)
		if text == node.Value {
			return node
		}
		changed := scalar(text)
		if node.Style != 0 {
			changed = quoted(text)
		}
		*changes = append(*changes, respelled{slices.Clone(path), node, changed})
		return changed
	}
	result := *node
	result.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		step, isKey := strconv.Itoa(i), false
		if node.Kind == yaml.MappingNode {
			step, isKey = node.Content[i-i%2].Value, i%2 == 0
		}
		result.Content[i] = respell(child, append(path, step), isKey, spell, changes)
	}
	return &result
}

// overwrite changes a scalar that is written on one line with no escapes, and reports whether it is.
func overwrite(lines []string, change respelled) bool {
	old := change.old
	if old.Line > len(lines) {
		return false
	}
	line := []rune(lines[old.Line-1])
	column := min(old.Column-1, len(line))
	quote := map[yaml.Style]string{yaml.SingleQuotedStyle: "'", yaml.DoubleQuotedStyle: `"`}[old.Style]
	rest, found := strings.CutPrefix(string(line[column:]), quote+old.Value+quote)
	if !found {
		return false
	}
	text := change.new.Value
	if change.new.Style != 0 {
		text = strconv.Quote(text) // YAML has all of Go's escapes.
	}
	lines[old.Line-1] = string(line[:column]) + text + rest
	return true
}
