package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/schema"
)

// source is where a field's values come from: a plain path or an expression.
type source struct {
	kind       kind
	list       bool
	leaf       *leaf
	expression cel.Program
}

// compiler gathers what an index's sources need of a row.
type compiler struct {
	table *schema.Table
	root  node
	slots int
	// families marks, by place in the table, those that hold a field in use.
	families  []bool
	used      map[string]bool // The names of the top-level fields in use.
	env       *cel.Env        // Made on first use.
	variables map[string]variable
}

func newCompiler(table *schema.Table) *compiler {
	return &compiler{table: table, families: make([]bool, len(table.Families)), used: map[string]bool{}, variables: map[string]variable{}}
}

var plainPath = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)

func (c *compiler) source(text string) (*source, error) {
	if text = strings.TrimSpace(text); plainPath.MatchString(text) {
		path, err := c.resolve(text)
		if err == nil && kindOf(path[len(path)-1]) != kindUnknown {
			leaf := c.leafAt(path)
			return &source{kind: leaf.kind, list: leaf.list, leaf: leaf}, nil
		}
		// It may still be a map's entry, a wrapper or a constant. If not, this error is the more helpful.
		compiled, celErr := c.expression(text)
		if celErr != nil && err != nil {
			return nil, err
		}
		return compiled, celErr
	}
	return c.expression(text)
}

// checkWhere checks an index's where condition against its table.
func checkWhere(table *schema.Table, where string) error {
	_, err := newCompiler(table).condition(where)
	return err
}

// condition returns nil for an empty text.
func (c *compiler) condition(text string) (*source, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	compiled, err := c.source(text)
	if err == nil && (compiled.list || compiled.kind != kindBool && compiled.kind != kindUnknown) {
		return nil, fmt.Errorf("%s is not true or false: compare it with something", text)
	}
	return compiled, err
}

// resolve finds the fields along a dotted path.
func (c *compiler) resolve(text string) (path []protoreflect.FieldDescriptor, err error) {
	message := c.table.Message
	for name := range strings.SplitSeq(text, ".") {
		if message == nil {
			return nil, fmt.Errorf("%s: field %s has no fields of its own", text, path[len(path)-1].Name())
		}
		field, err := schema.FieldByName(message, name)
		if err != nil {
			return nil, err
		}
		path, message = append(path, field), nil
		if field.Kind() == protoreflect.MessageKind && !field.IsMap() && kindOf(field) == kindUnknown {
			message = field.Message()
		}
	}
	return path, nil
}

func (c *compiler) use(topLevel protoreflect.FieldDescriptor) {
	c.used[string(topLevel.Name())] = true
	if family := c.table.FamilyOf(topLevel); family >= 0 {
		c.families[family] = true
	}
}

// leafAt makes decoding collect the scalar at the end of a path.
func (c *compiler) leafAt(path []protoreflect.FieldDescriptor) *leaf {
	c.use(path[0])
	at := &c.root
	var list *node // The innermost on the path.
	for _, field := range path {
		next := at.child(field.Number())
		if next == nil {
			next = newNode(field)
			at.add(next)
		}
		at = next
		if field.IsList() {
			list = at
		}
	}
	if at.leaf == nil {
		at.leaf = &leaf{slot: c.slots, kind: kindOf(at.field), list: list != nil, optional: at.field.HasPresence()}
		isNumber := slices.Contains([]kind{kindInt, kindUint, kindFloat, kindDouble}, at.leaf.kind)
		at.leaf.mayBeBlank = isNumber && at.field.Syntax() == protoreflect.Proto3 && at.field.HasOptionalKeyword()
		c.slots++
		if list != at {
			at.leaf.zero = defaultValue(at.field)
			if list != nil && !at.leaf.optional {
				list.perItem = append(list.perItem, at.leaf)
			}
		}
	}
	return at.leaf
}
