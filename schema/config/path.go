package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Path leads to a place in the project file through keys and list positions.
type Path []string

// Key starts a path.
func Key(keys ...string) Path { return keys }

// Key extends the path.
func (p Path) Key(keys ...string) Path { return slices.Concat(p, keys) }

// Errorf reports a mistake at the path. Project.Locate adds the line.
func (p Path) Errorf(format string, args ...any) error {
	return &KeyError{Path: p, Err: fmt.Errorf(format, args...)}
}

// KeyError is a mistake in the project file.
type KeyError struct {
	Path Path
	Line int // 0 until located.
	Err  error
}

func (e *KeyError) Error() string {
	message := e.Err.Error()
	if len(e.Path) > 0 {
		message = strings.Join(e.Path, ".") + ": " + message
	}
	if e.Line > 0 {
		message = fmt.Sprintf("%s:%d: %s", FileName, e.Line, message)
	}
	return message
}

func (e *KeyError) Unwrap() error { return e.Err }

// Locate adds file and line to err if it is a KeyError, or to those that it joins, and returns it.
func (p *Project) Locate(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			_ = p.Locate(part)
		}
	} else if mistake, ok := errors.AsType[*KeyError](err); ok {
		mistake.Line, _ = p.find(mistake.Path)
	}
	return err
}

// Order returns a comparison that sorts the keys of the mapping at path as the file lists them.
func (p *Project) Order(path Path) func(a, b string) int {
	rank := map[string]int{}
	if _, node := p.find(path); node != nil {
		for i := 0; i < len(node.Content); i += 2 {
			rank[node.Content[i].Value] = i + 1
		}
	}
	return func(a, b string) int {
		if rank[a] == rank[b] {
			return strings.Compare(a, b)
		}
		return rank[a] - rank[b]
	}
}

// find returns the line of the longest part of path that the file has, and the node if it has all of it.
func (p *Project) find(path Path) (line int, node *yaml.Node) {
	node = p.root
	for _, key := range path {
		if node == nil {
			break
		}
		var label *yaml.Node
		if label, node = child(node, key); label != nil {
			line = label.Line
		}
	}
	return line, node
}

func child(parent *yaml.Node, key string) (label, value *yaml.Node) {
	if parent.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent.Content) {
			return parent.Content[i], parent.Content[i]
		}
		return nil, nil
	}
	for pair := range slices.Chunk(parent.Content, 2) {
		if pair[0].Value == key {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
