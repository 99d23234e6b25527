package mapping

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/containers"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// variable is a name that an expression reads: a scalar path, or else a top-level field of the whole decoded
// message, or whether that is set.
type variable struct {
	leaf     *leaf
	field    *types.FieldType
	presence bool
}

// presencePrefix and a top-level field's name make a variable that no user can write.
const presencePrefix = "has:"

// hasMacro extends CEL's has, which takes only a selection, to top-level fields.
var hasMacro = cel.GlobalMacro(operators.Has, 1, func(factory cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if args[0].Kind() == ast.IdentKind {
		return factory.NewIdent(presencePrefix + args[0].AsIdent()), nil
	}
	return parser.MakeHas(factory, target, args)
})

var celTypes = map[kind]*cel.Type{
	kindInt: cel.IntType, kindUint: cel.UintType, kindDouble: cel.DoubleType, kindFloat: cel.DoubleType, kindBool: cel.BoolType,
	kindString: cel.StringType, kindBytes: cel.BytesType, kindTime: cel.TimestampType, kindEnum: cel.IntType,
}

var celKinds = map[types.Kind]kind{
	types.IntKind: kindInt, types.UintKind: kindUint, types.DoubleKind: kindDouble, types.BoolKind: kindBool,
	types.StringKind: kindString, types.BytesKind: kindBytes, types.TimestampKind: kindTime, types.DynKind: kindUnknown,
}

func (c *compiler) expression(text string) (*source, error) {
	checked, env, err := c.check(text)
	if err != nil {
		return nil, err
	}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		c.bind(reference.Name)
	}
	compiled, result := &source{}, checked.OutputType()
	if compiled.list = result.Kind() == types.ListKind; compiled.list {
		result = result.Parameters()[0]
	}
	var scalar bool
	if compiled.kind, scalar = celKinds[result.Kind()]; !scalar {
		return nil, fmt.Errorf("%s is of type %s: choose a number, text, bool or time inside it", text, checked.OutputType())
	}
	orderMaps(checked.NativeRep())
	compiled.expression, err = env.Program(checked, cel.EvalOptions(cel.OptOptimize))
	return compiled, err
}

// check type-checks an expression. It first declares each scalar path in it, such as stat.view, as a
// variable of that dotted name, which CEL prefers to selecting from a message. No message is then built for it.
func (c *compiler) check(text string) (checked *cel.Ast, env *cel.Env, err error) {
	if c.env == nil {
		c.env, err = cel.NewEnv(cel.DeclareContextProto(c.table.Message), cel.Container(string(c.table.Message.ParentFile().Package())),
			cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), cel.Macros(hasMacro), inOrderFunction,
			ext.Strings(), ext.Lists(), ext.Math(), ext.Sets(), ext.Regex())
		if err != nil {
			return nil, nil, err
		}
	}
	parsed, issues := c.env.Parse(text)
	if issues.Err() != nil {
		return nil, nil, celError(issues)
	}
	var paths []cel.EnvOption
	ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name, _ := containers.ToQualifiedName(e)
		if field, tested := strings.CutPrefix(name, presencePrefix); tested && c.topLevel(field) != nil {
			paths = append(paths, cel.Variable(name, cel.BoolType))
		}
		if path := c.scalarPath(name); len(path) > 1 {
			last := path[len(path)-1]
			declared := celTypes[kindOf(last)]
			if last.IsList() {
				declared = cel.ListType(declared)
			}
			paths = append(paths, cel.Variable(name, declared))
		}
	}))
	if env, err = c.env.Extend(paths...); err != nil {
		return nil, nil, err
	}
	if checked, issues = env.Check(parsed); issues.Err() != nil {
		return nil, nil, celError(issues)
	}
	return checked, env, nil
}

func celError(issues *cel.Issues) error {
	return fmt.Errorf("%s", strings.ReplaceAll(issues.String(), "ERROR: <input>:", "in the CEL expression at "))
}

// scalarPath returns the fields of a path that leads through singular messages to a scalar or a list of them, or nil.
func (c *compiler) scalarPath(name string) []protoreflect.FieldDescriptor {
	path, err := c.resolve(name)
	if err != nil || kindOf(path[len(path)-1]) == kindUnknown || slices.ContainsFunc(path[:len(path)-1], protoreflect.FieldDescriptor.IsList) {
		return nil
	}
	return path
}

// bind provides for a name that an expression refers to, if it is a part of the row.
func (c *compiler) bind(name string) {
	name = strings.TrimPrefix(name, ".")
	if path := c.scalarPath(name); path != nil {
		c.variables[name] = variable{leaf: c.leafAt(path)}
		return
	}
	fieldName, presence := strings.CutPrefix(name, presencePrefix)
	if field := c.topLevel(fieldName); field != nil {
		c.use(field)
		fieldType, _ := c.env.CELTypeProvider().FindStructFieldType(string(c.table.Message.FullName()), fieldName)
		c.variables[name] = variable{field: fieldType, presence: presence}
	}
}

func (c *compiler) topLevel(name string) protoreflect.FieldDescriptor {
	return c.table.Message.Fields().ByName(protoreflect.Name(name))
}

// activation shows a Mapper's current row to CEL.
type activation struct{ *Mapper }

// errBlank stops an expression that reads a number which the row does not have.
var errBlank = errors.New("a number is not set")

func (activation) Parent() cel.Activation { return nil }

func (a activation) ResolveName(name string) (any, bool) {
	v, found := a.plan.variables[name]
	switch {
	case !found:
		return nil, false
	case v.presence:
		return types.Bool(v.field.IsSet(a.wholeMessage())), true
	case v.leaf == nil:
		field, err := v.field.GetFrom(a.wholeMessage())
		if err != nil {
			return types.WrapErr(err), true
		}
		return field, true
	case v.leaf.list:
		list := make([]ref.Val, len(a.slots[v.leaf.slot]))
		for i, element := range a.slots[v.leaf.slot] {
			list[i] = element.toCEL()
		}
		return types.NewRefValList(types.DefaultTypeAdapter, list), true
	case v.leaf.mayBeBlank && !a.makingText && len(a.slots[v.leaf.slot]) == 0:
		return types.WrapErr(errBlank), true
	default:
		return a.single(v.leaf).toCEL(), true
	}
}

func (m *Mapper) wholeMessage() proto.Message {
	if m.message == nil {
		m.message = dynamicpb.NewMessage(m.plan.Table.Message)
		for i, cell := range m.cells {
			if err := (proto.UnmarshalOptions{Merge: true, AllowPartial: true}).Unmarshal(cell.Payload, m.message); err != nil {
				m.malformed = m.malformedCell(i, err)
			}
		}
	}
	return m.message
}

func (v value) toCEL() ref.Val {
	switch v.kind {
	case kindUint:
		return types.Uint(v.bits)
	case kindDouble, kindFloat:
		return types.Double(math.Float64frombits(v.bits))
	case kindBool:
		return types.Bool(v.bits != 0)
	case kindString:
		return types.String(v.text)
	case kindBytes:
		return types.Bytes(v.text)
	case kindTime:
		return types.Timestamp{Time: time.UnixMicro(int64(v.bits)).UTC()}
	default:
		return types.Int(v.bits)
	}
}

// appendCEL appends a result, or the elements of one that is a list. Null is no value.
func appendCEL(values []value, result ref.Val) (_ []value, err error) {
	switch r := result.(type) {
	case types.Null:
	case types.Int:
		values = append(values, value{kind: kindInt, bits: uint64(r)})
	case types.Uint:
		values = append(values, value{kind: kindUint, bits: uint64(r)})
	case types.Double:
		values = append(values, value{kind: kindDouble, bits: math.Float64bits(float64(r))})
	case types.Bool:
		values = append(values, value{kind: kindBool, bits: protowire.EncodeBool(bool(r))})
	case types.String:
		values = append(values, value{kind: kindString, text: []byte(r)})
	case types.Timestamp:
		values = append(values, value{kind: kindTime, bits: uint64(r.UnixMicro())})
	case traits.Lister:
		for elements := r.Iterator(); err == nil && elements.HasNext() == types.True; {
			values, err = appendCEL(values, elements.Next())
		}
	default:
		err = fmt.Errorf("a field cannot hold a value of type %s", result.Type().TypeName())
	}
	return values, err
}
