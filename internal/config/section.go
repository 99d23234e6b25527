package config

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// sectionPiece is how many keys and values of a Section are decoded at once.
const sectionPiece = 128

// Section holds definitions by name, of which there may be many thousands.
type Section[T any] map[string]T

// UnmarshalYAML decodes in pieces, because the library compares every two keys of a mapping.
// decodeStrictly has refused any repeated key.
func (s *Section[T]) UnmarshalYAML(node *yaml.Node) error {
	merges := slices.ContainsFunc(node.Content, func(part *yaml.Node) bool { return part.Tag == "!!merge" })
	if merges || len(node.Content) <= sectionPiece {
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
