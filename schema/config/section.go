package config

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

// sectionPiece is how many keys and values of a Section are decoded at once.
const sectionPiece = 128

// Section holds definitions by name, of which there may be many thousands.
type Section[T any] map[string]T

// UnmarshalYAML decodes in pieces, on all cores, because the library compares every two keys of a mapping.
// decodeStrictly has refused any repeated key.
func (s *Section[T]) UnmarshalYAML(node *yaml.Node) error {
	merges := slices.ContainsFunc(node.Content, func(part *yaml.Node) bool { return part.Tag == "!!merge" })
	if merges || len(node.Content) <= sectionPiece {
		return node.Decode((*map[string]T)(s))
	}
	pieces := slices.Collect(slices.Chunk(node.Content, sectionPiece))
	decoded, problems := make([]map[string]T, len(pieces)), make([]error, len(pieces))
	var decoders sync.WaitGroup
	for first, step := 0, runtime.GOMAXPROCS(0); first < step; first++ {
		decoders.Go(func() {
			piece := *node
			for i := first; i < len(pieces); i += step {
				piece.Content = pieces[i]
				problems[i] = piece.Decode(&decoded[i])
			}
		})
	}
	decoders.Wait()
	if *s == nil {
		*s = make(Section[T], len(node.Content)/2)
	}
	for _, piece := range decoded {
		maps.Copy(*s, piece)
	}
	return cmp.Or(problems...)
}
