package edit

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// keyIndex returns where a mapping's content has a key, or -1.
func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// with returns a tree like node but for the value at path, which nil removes. It changes neither.
func with(node *yaml.Node, path []string, value *yaml.Node) *yaml.Node {
	if len(path) == 0 {
		return updated(node, value)
	}
	result := yaml.Node{Kind: yaml.MappingNode}
	if node != nil && node.Kind == yaml.MappingNode {
		result = *node
		result.Content = slices.Clone(node.Content)
	}
	if len(result.Content) == 0 {
		result.Style = 0 // `tags: {}` grows line by line.
	}
	switch i := keyIndex(node, path[0]); {
	case i < 0:
		result.Content = append(result.Content, scalar(path[0]), with(nil, path[1:], value))
	case len(path) == 1 && value == nil:
		result.Content = slices.Delete(result.Content, i, i+2)
	default:
		key, child := *node.Content[i], with(node.Content[i+1], path[1:], value)
		if old := node.Content[i+1]; child.Kind != yaml.ScalarNode && child.Style == 0 && old.LineComment != "" {
			key.LineComment, child.LineComment = old.LineComment, "" // A block has no line of its own.
		}
		result.Content[i], result.Content[i+1] = &key, child
	}
	return &result
}

// updated returns value with the comments, key order and style of the old value that it replaces.
func updated(old, value *yaml.Node) *yaml.Node {
	if old == nil || value == nil {
		return value
	}
	result := *value
	if same(old, value) {
		result = *old
	}
	result.HeadComment, result.LineComment, result.FootComment = old.HeadComment, old.LineComment, old.FootComment
	if old.Kind != value.Kind || len(old.Content) == 0 || len(value.Content) == 0 {
		return &result
	}
	result.Style = old.Style
	if old.Kind == yaml.MappingNode {
		result.Content = updatedEntries(old, value)
	} else {
		result.Content = updatedItems(old.Content, value.Content)
	}
	return &result
}

func updatedEntries(old, value *yaml.Node) (content []*yaml.Node) {
	for entry := range slices.Chunk(old.Content, 2) {
		if i := keyIndex(value, entry[0].Value); i >= 0 {
			content = append(content, entry[0], updated(entry[1], value.Content[i+1]))
		}
	}
	for entry := range slices.Chunk(value.Content, 2) {
		if keyIndex(old, entry[0].Value) < 0 {
			content = append(content, entry...)
		}
	}
	return content
}

// updatedItems lets a comment follow an item that moved, and stay with one that changed in place.
func updatedItems(old, items []*yaml.Node) []*yaml.Node {
	unmatched := map[string][]int{}
	for i, item := range old {
		revision := Value{item}.Revision()
		unmatched[revision] = append(unmatched[revision], i)
	}
	content, taken := make([]*yaml.Node, len(items)), make([]bool, len(old))
	for i, item := range items {
		revision := Value{item}.Revision()
		if places := unmatched[revision]; len(places) > 0 {
			content[i], taken[places[0]], unmatched[revision] = old[places[0]], true, places[1:]
		}
	}
	for i, item := range items {
		if content[i] == nil && i < len(old) && !taken[i] {
			content[i] = updated(old[i], item)
		} else if content[i] == nil {
			content[i] = item
		}
	}
	return content
}

func sharesNodes(node *yaml.Node) bool {
	return node != nil && (node.Anchor != "" || node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, sharesNodes))
}
