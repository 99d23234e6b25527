package config

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// sectionPiece is how many keys and values of a Section are decoded at once.
const sectionPiece = 128

// Section holds definitions by name, of which there may be many thousands.
type Section[T any] map[string]T

// UnmarshalYAML decodes in pieces, because the library compares every two keys of a mapping.
func (s *Section[T]) UnmarshalYAML(node *yaml.Node) error {
	lines := make(map[string]int, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: mapping key %q already defined at line %d", key.Line, key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	if _, merges := lines["<<"]; merges || len(node.Content) <= sectionPiece {
		return node.Decode((*map[string]T)(s))
	}
	piece := *node
	for piece.Content = range slices.Chunk(node.Content, sectionPiece) {
		if err := piece.Decode((*map[string]T)(s)); err != nil {
			return err
		}
	}
	return nil
}
