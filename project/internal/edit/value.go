package edit

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	quotedKey     = "$quoted"
	maxValueDepth = 16
	// maxValueNodes bounds what aliases can expand to.
	maxValueNodes = 1 << 20
)

// Value is a YAML value as a form sends and receives it. In JSON every scalar is a string with
// the text as it is written, so 007 and 1.10 keep their digits. {"$quoted": TEXT} is a scalar
// in quotes, which a template takes as text whatever it looks like. The zero Value is no value.
type Value struct{ node *yaml.Node }

// Text returns a value that is one scalar.
func Text(text string) Value { return Value{scalar(text)} }

// Mapping returns a value of keys and texts, which are given in turn. A key with no text is left out.
func Mapping(entries ...string) Value {
	node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for entry := range slices.Chunk(entries, 2) {
		if entry[1] != "" {
			node.Content = append(node.Content, scalar(entry[0]), scalar(entry[1]))
		}
	}
	return Value{node}
}

// Decode fills target as YAML would.
func (v Value) Decode(target any) error {
	if v.node == nil {
		return nil
	}
	return v.node.Decode(target)
}

// IsZero reports whether there is no value.
func (v Value) IsZero() bool { return v.node == nil }

// Revision identifies the value, whatever its comments and layout.
func (v Value) Revision() string {
	if v.node == nil {
		return ""
	}
	return Revision(appendCanonical(nil, v.node))
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	budget := maxValueNodes
	plain, err := toJSON(v.node, 0, &budget)
	if err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

func toJSON(node *yaml.Node, depth int, budget *int) (any, error) {
	if *budget--; *budget < 0 || depth > maxValueDepth {
		return nil, errors.New("the value is too large or nests too deeply")
	}
	switch {
	case node == nil || node.Tag == "!!null":
		return nil, nil
	case node.Kind == yaml.AliasNode:
		return toJSON(node.Alias, depth+1, budget)
	case node.Kind == yaml.ScalarNode && node.Style != 0:
		return map[string]string{quotedKey: node.Value}, nil
	case node.Kind == yaml.ScalarNode:
		return node.Value, nil
	}
	items, entries := []any{}, map[string]any{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		item, err := toJSON(child, depth+1, budget)
		if err != nil {
			return nil, err
		}
		if items = append(items, item); node.Kind == yaml.MappingNode {
			entries[node.Content[i-1].Value] = item
		}
	}
	if node.Kind == yaml.MappingNode {
		return entries, nil
	}
	return items, nil
}

// UnmarshalJSON implements json.Unmarshaler. Keys keep their order, and those set to null are left out.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	v.node, err = fromJSON(decoder, 0)
	return err
}

func fromJSON(decoder *json.Decoder, depth int) (*yaml.Node, error) {
	if depth > maxValueDepth {
		return nil, fmt.Errorf("a value nests more than %d levels deep", maxValueDepth)
	}
	token, err := decoder.Token()
	if err != nil || token == nil {
		return nil, err
	}
	if _, opens := token.(json.Delim); !opens {
		return scalar(fmt.Sprint(token)), nil
	}
	node, width := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}, 1
	if token == json.Delim('{') {
		node.Kind, width = yaml.MappingNode, 2
	}
	for decoder.More() {
		element := make([]*yaml.Node, width)
		for i := range element {
			if element[i], err = fromJSON(decoder, depth+1); err != nil {
				return nil, err
			}
		}
		if !slices.Contains(element, nil) {
			node.Content = append(node.Content, element...)
		}
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	if width == 2 && len(node.Content) == 2 && node.Content[0].Value == quotedKey {
		return quoted(node.Content[1].Value), nil
	}
	// One line suits a tag; a list of mappings, and what holds one, reads better as a block.
	if slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
		return child.Kind == yaml.MappingNode && width == 1 || child.Kind != yaml.ScalarNode && child.Style == 0
	}) {
		node.Style = 0
	}
	return node, nil
}

// scalar writes text bare if YAML reads it back the same, inside braces too.
func scalar(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	written, err := yaml.Marshal(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{node}})
	if tag := node.ShortTag(); err != nil || string(written) != "["+text+"]\n" || tag == "!!null" || text == "<<" || strings.Contains(text, "\t") {
		return quoted(text)
	}
	return node
}

func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}

// appendCanonical spells what a node means. An empty mapping is spelled as null is.
func appendCanonical(to []byte, node *yaml.Node) []byte {
	switch {
	case node == nil || node.Tag == "!!null" || node.Kind == yaml.MappingNode && len(node.Content) == 0:
		return append(to, '~')
	case len(node.Content) == 0:
		to = strconv.AppendBool(append(to, byte(node.Kind)), node.Kind == yaml.ScalarNode && node.Style != 0)
		return append(binary.AppendUvarint(to, uint64(len(node.Value))), node.Value...)
	}
	to = append(to, byte(node.Kind), '(')
	for _, child := range node.Content {
		to = appendCanonical(to, child)
	}
	return append(to, ')')
}

func same(a, b *yaml.Node) bool { return bytes.Equal(appendCanonical(nil, a), appendCanonical(nil, b)) }
