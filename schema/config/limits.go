package config

import (
	"fmt"
	"io"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	// maxValues counts an alias as a copy of what it stands for, since that is how it is decoded.
	maxValues = 4_000_000
	maxDepth  = 64
	// maxKeys bounds the mappings that are no Section, because the library compares every two of their keys.
	maxKeys = 10_000
	// maxProblems is the most mistakes of shape that are looked for.
	maxProblems = 100
)

// ReadFile returns the content of a project's file, and refuses one of more than mebibytes without reading it all.
func ReadFile(path string, mebibytes int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, mebibytes<<20+1))
	if int64(len(data)) > mebibytes<<20 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, mebibytes)
	}
	return data, err
}

// valueCounter refuses a document that would be costly to decode. It holds the size of each anchored value.
type valueCounter map[*yaml.Node]int

// count returns the number of keys and values in node, with its aliases expanded.
func (c valueCounter) count(node *yaml.Node, depth int) (int, error) {
	if node.Kind == yaml.AliasNode {
		if size, complete := c[node.Alias]; complete {
			return size, nil
		}
		return 0, fmt.Errorf("%s:%d: anchor %q contains itself: remove this alias", FileName, node.Line, node.Value)
	}
	if depth > maxDepth {
		return 0, fmt.Errorf("%s:%d: values nest deeper than the limit of %d levels", FileName, node.Line, maxDepth)
	}
	total := 1
	for _, part := range node.Content {
		size, err := c.count(part, depth+1)
		if err != nil {
			return 0, err
		}
		if total += size; total > maxValues {
			return 0, fmt.Errorf("%s:%d: with its aliases expanded, the file passes the limit of %d keys and values", FileName, part.Line, maxValues)
		}
	}
	if node.Anchor != "" {
		c[node] = total
	}
	return total, repeatedKey(node)
}

// repeatedKey reports the first repeat, where the library would report every pair of them.
func repeatedKey(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if earlier, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("%s:%d: mapping key %q already defined at line %d", FileName, key.Line, key.Value, earlier)
		}
		lines[key.Value] = key.Line
	}
	return nil
}
