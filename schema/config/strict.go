package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/internal/suggest"
)

// decodeStrictly fills target from one YAML document and returns the document's root, which is nil if it is empty.
func decodeStrictly(data []byte, target any) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, extra yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, errors.Join(yamlError(err), likelyCause(data))
	}
	if err := decoder.Decode(&extra); err == nil && extra.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s:%d: a second YAML document starts here: remove the --- line", FileName, extra.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, yamlError(err)
	}
	root := document.Content[0]
	if _, err := (valueCounter{}).count(root, 0); err != nil {
		return nil, err
	}
	checker := shapeChecker{seen: map[checked]bool{}, keys: map[reflect.Type]map[string]reflect.Type{}, own: map[reflect.Type]bool{}}
	checker.check(root, reflect.TypeOf(target), make(Path, 0, maxDepth))
	if len(checker.problems) > 0 {
		return nil, errors.Join(checker.problems...)
	}
	return root, yamlError(root.Decode(target))
}

var yamlLine = regexp.MustCompile(`(?m)^(?:yaml: (?:unmarshal errors:\n)?)?\s*line (\d+):`)

func yamlError(err error) error {
	switch {
	case err == nil:
		return nil
	case yamlLine.MatchString(err.Error()):
		return errors.New(yamlLine.ReplaceAllString(err.Error(), FileName+":$1:"))
	default:
		return fmt.Errorf("%s: %w", FileName, err)
	}
}

// syntaxSlips are hard to see in an editor, and the parser's message does not name them.
var syntaxSlips = []struct{ pattern, advice string }{
	{`(?m)^ *\t`, "this line is indented with a tab: use spaces"},
	{`(?m)(^ *|:)[\x{a0}\x{3000}]`, "this line has a no-break or full-width space: type an ordinary one"},
	{`(?m)^[ \w]+：`, "this line has a full-width colon: type an ordinary one, and a space"},
	{"(?m)^```", "this line is a Markdown fence: remove it"},
}

func likelyCause(data []byte) error {
	for _, slip := range syntaxSlips {
		if at := regexp.MustCompile(slip.pattern).FindIndex(data); at != nil {
			return fmt.Errorf("%s:%d: %s", FileName, 1+bytes.Count(data[:at[0]], []byte("\n")), slip.advice)
		}
	}
	return nil
}

// shapeChecker compares a document with the type that it will fill, to word errors in the user's terms.
type shapeChecker struct {
	seen     map[checked]bool // Aliases share nodes.
	keys     map[reflect.Type]map[string]reflect.Type
	own      map[reflect.Type]bool
	problems []error
}

type checked struct {
	node *yaml.Node
	as   reflect.Type
}

var (
	nodeType        = reflect.TypeFor[yaml.Node]()
	unmarshalerType = reflect.TypeFor[yaml.Unmarshaler]()
)

// check overwrites the spare capacity of at, which is safe because report words each error at once.
func (c *shapeChecker) check(node *yaml.Node, want reflect.Type, at Path) {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if want == reflect.TypeFor[Texts]() {
		keepNullWords(node)
	}
	if node.Anchor != "" && c.seen[checked{node, want}] || node.Tag == "!!null" || want == nodeType || want.Kind() == reflect.Interface {
		return
	}
	if node.Anchor != "" {
		c.seen[checked{node, want}] = true
	}
	// A type that reads itself may have short forms; its long form is still checked for unknown keys.
	if want.Kind() != reflect.Map && c.readsItself(want) &&
		(node.Kind != yaml.MappingNode || want.Kind() != reflect.Struct || len(keysOf(want)) == 0) {
		return
	}
	switch want.Kind() {
	case reflect.Struct, reflect.Map:
		if c.expect(node, yaml.MappingNode, at, "keys and values, such as {key: value}") {
			c.checkMapping(node, want, at)
		}
	case reflect.Slice:
		if c.expect(node, yaml.SequenceNode, at, "a list, such as [a, b]") {
			for i, item := range node.Content {
				c.check(item, want.Elem(), append(at, strconv.Itoa(i)))
			}
		}
	case reflect.String:
		if c.expect(node, yaml.ScalarNode, at, "text (put it in quotes)") && !strings.HasPrefix(node.ShortTag(), "!!") {
			c.report(node, at.Errorf("YAML reads a leading ! as a tag and drops %q: put the value in quotes", node.Tag))
		}
	default:
		c.expect(node, yaml.ScalarNode, at, "a single value")
	}
}

// keepNullWords makes text of NULL, which YAML would drop, in a value or in its items.
func keepNullWords(node *yaml.Node) {
	for _, item := range append([]*yaml.Node{node}, node.Content...) {
		if item.Tag == "!!null" && item.Value != "" {
			item.Tag = "!!str"
		}
	}
}

func (c *shapeChecker) checkMapping(node *yaml.Node, want reflect.Type, at Path) {
	var known map[string]reflect.Type
	if want.Kind() == reflect.Struct {
		if c.keys[want] == nil {
			c.keys[want] = keysOf(want)
		}
		known = c.keys[want]
	}
	if len(node.Content) > 2*maxKeys && !c.readsItself(want) {
		c.report(node, at.Errorf("there are %d keys, and the limit is %d", len(node.Content)/2, maxKeys))
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if len(c.problems) >= maxProblems {
			return
		}
		key, value := pair[0], pair[1]
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			c.check(value, reflect.SliceOf(want), at)
		case key.Tag == "!!merge":
			c.check(value, want, at)
		case want.Kind() == reflect.Map:
			c.check(value, want.Elem(), append(at, key.Value))
		case known[key.Value] != nil:
			c.check(value, known[key.Value], append(at, key.Value))
		default:
			c.report(key, at.Errorf("%w", suggest.Unknown("key", key.Value, slices.Collect(maps.Keys(known)))))
		}
	}
}

func (c *shapeChecker) readsItself(t reflect.Type) bool {
	own, known := c.own[t]
	if !known {
		own = reflect.PointerTo(t).Implements(unmarshalerType)
		c.own[t] = own
	}
	return own
}

func (c *shapeChecker) expect(node *yaml.Node, kind yaml.Kind, at Path, description string) bool {
	if node.Kind != kind {
		c.report(node, at.Errorf("expected %s", description))
	}
	return node.Kind == kind
}

func (c *shapeChecker) report(node *yaml.Node, err error) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, fmt.Errorf("%s:%d: %w", FileName, node.Line, err))
	}
}

// keysOf returns the YAML keys of a struct, those of inlined structs included.
func keysOf(structType reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range structType.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if options == "inline" {
			maps.Copy(keys, keysOf(field.Type))
		} else if name != "" && name != "-" {
			keys[name] = field.Type
		}
	}
	return keys
}
