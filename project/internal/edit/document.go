package edit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	byteOrderMark = "\uFEFF"
	defaultIndent = 2
)

var errLayout = errors.New("this part of the file is laid out in a way that cannot be changed safely from here: edit the file itself")

// Document is a YAML file whose top level is a mapping. It is immutable.
type Document struct {
	content []byte
	mark    string
	lines   []string // each with its line ending
	newline string
	root    *yaml.Node // nil for a file with nothing but comments
}

// Parse reads a document.
func Parse(content []byte) (*Document, error) {
	text, marked := strings.CutPrefix(string(content), byteOrderMark)
	d := &Document{content: content, lines: slices.Collect(strings.Lines(text)), newline: "\n"}
	if marked {
		d.mark = byteOrderMark
	}
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
		d.root = document.Content[0]
	}
	return d, nil
}

// Content returns the file. It must not be modified.
func (d *Document) Content() []byte { return d.content }

// Get returns the value at a path of keys.
func (d *Document) Get(path ...string) Value {
	node := d.root
	for _, key := range path {
		i := keyIndex(node, key)
		if i < 0 {
			return Value{}
		}
		node = node.Content[i+1]
	}
	return Value{node}
}

// Set returns the file with a value at a path of keys, or for the zero Value without that entry.
// Every line outside the entry stays as it is.
func (d *Document) Set(path []string, value Value) (*Document, error) {
	old := d.Get(path...)
	if value.Revision() == old.Revision() {
		return d, nil
	}
	if sharesNodes(old.node) && !value.IsZero() {
		return nil, errors.New("it has YAML anchors or aliases, so a change could reach other definitions: edit the file itself")
	}
	changed, err := d.rewrite(path, value.node)
	if err != nil {
		return nil, err
	}
	// YAML has more layouts than rewrite knows. Reading the result back makes a wrong edit impossible.
	result, err := Parse(changed)
	if err != nil || !same(result.root, with(d.root, path, value.node)) {
		return nil, errLayout
	}
	return result, nil
}

// rewrite descends through block mappings, whose entries have lines of their own, to the smallest entry that holds the change.
func (d *Document) rewrite(path []string, value *yaml.Node) ([]byte, error) {
	if !isBlock(d.root) {
		if d.root == nil {
			return d.insert(len(d.lines), 0, path, value)
		}
		return d.replace(0, len(d.lines), 0, path, value)
	}
	for mapping, limit := d.root, len(d.lines); ; path = path[1:] {
		indent := mapping.Content[0].Column - 1
		i := keyIndex(mapping, path[0])
		if i < 0 && mapping == d.root {
			return d.insert(limit, indent, path, value)
		} else if i < 0 {
			return d.insert(d.endOf(limit, indent-1), indent, path, value)
		}
		if i+2 < len(mapping.Content) {
			limit = min(limit, mapping.Content[i+2].Line-1)
		}
		start, end := mapping.Content[i].Line-1, d.endOf(limit, indent)
		switch {
		case start >= end:
			return nil, errLayout
		case len(path) == 1 && value == nil:
			return d.splice(start, end, ""), nil
		case len(path) == 1 || !isBlock(mapping.Content[i+1]):
			return d.replace(start, end, indent, path, value)
		}
		mapping = mapping.Content[i+1]
	}
}

func isBlock(node *yaml.Node) bool {
	return node != nil && node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0 && len(node.Content) > 0
}

// endOf steps back from a line over blank lines, and over comments that are indented no further than indent.
func (d *Document) endOf(line, indent int) int {
	for ; line > 0; line-- {
		text := d.lines[line-1]
		content := strings.TrimLeft(text, " ")
		if strings.TrimSpace(content) != "" && (content[0] != '#' || len(text)-len(content) > indent) {
			break
		}
	}
	return line
}

func (d *Document) insert(line, indent int, path []string, value *yaml.Node) ([]byte, error) {
	text, err := d.encode(with(nil, path, value), indent)
	if line > 0 && indent == 0 && strings.TrimSpace(d.lines[line-1]) != "" {
		text = d.newline + text
	}
	if line > 0 && !strings.HasSuffix(d.lines[line-1], "\n") {
		text = d.newline + text
	}
	return d.splice(line, line, text), err
}

// replace parses an entry's lines apart from the rest, so that it gets its own comments and no others.
func (d *Document) replace(start, end, indent int, path []string, value *yaml.Node) ([]byte, error) {
	var entry strings.Builder
	for _, line := range d.lines[start:end] {
		entry.WriteString(strings.TrimRight(strings.TrimPrefix(line, strings.Repeat(" ", indent)), "\r\n") + "\n")
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(entry.String()), &document); err != nil || len(document.Content) == 0 {
		return nil, errLayout
	}
	document.Content[0] = with(document.Content[0], path, value)
	text, err := d.encode(&document, indent)
	return d.splice(start, end, text), err
}

func (d *Document) encode(node *yaml.Node, indent int) (string, error) {
	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(d.indentStep())
	if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
		return "", fmt.Errorf("write YAML: %w", err)
	}
	var text strings.Builder
	for line := range strings.Lines(encoded.String()) {
		if line != "\n" {
			text.WriteString(strings.Repeat(" ", indent))
		}
		text.WriteString(strings.TrimSuffix(line, "\n") + d.newline)
	}
	return text.String(), nil
}

// indentStep returns by how much the file indents its first section.
func (d *Document) indentStep() int {
	if isBlock(d.root) {
		if i := slices.IndexFunc(d.root.Content, isBlock); i >= 0 {
			return max(d.root.Content[i].Content[0].Column-d.root.Content[0].Column, defaultIndent)
		}
	}
	return defaultIndent
}

func (d *Document) splice(start, end int, text string) []byte {
	return append([]byte{}, d.mark+strings.Join(d.lines[:start], "")+text+strings.Join(d.lines[end:], "")...)
}
