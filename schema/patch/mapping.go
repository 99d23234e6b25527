// Package patch maps records from any source onto a table's fields, and merges them into stored rows.
//
// A Converter turns JSON, cells or protobuf bytes into a Patch. Mapping.Apply merges one family's
// part of it into a stored payload: an absent field keeps its value, a null clears it, nested
// messages merge, and lists, maps and well-known types such as Timestamp are replaced.
//
// Payloads are canonical: fields in order of number, map entries sorted, implicit zeros left out,
// no id. Equal rows therefore have equal bytes.
package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/winnow-project/winnow/schema"
)

// MaxDepth limits how deep messages may nest.
const MaxDepth = 64

// Options adjusts a Mapping.
type Options struct {
	// Location is the zone of times that name none. Nil means UTC.
	Location *time.Location
}

// Mapping is a table's schema, prepared for conversion. It is safe for concurrent use.
type Mapping struct {
	table    *schema.Table
	location *time.Location
	root     *message
	id       *field
	idParts  []*field
	families [][]*field
	familyOf []int                // by field of root
	emptyRow protoreflect.Message // read-only
	printers *sync.Pool           // of *Printer
	view
}

// form is how a message is written outside protobuf.
type form uint8

const (
	formObject    form = iota
	formTimestamp      // a date, a time or a count since 1970
	formWrapper        // the one value that it holds
	formSpecial        // as protobuf's JSON mapping has it: Duration, Struct, Value and the rest
)

type message struct {
	descriptor protoreflect.MessageDescriptor
	form       form
	fields     []*field // in order of number
	byNumber   map[protowire.Number]*field
	exact      map[string]*field
	loose      map[string]*field // nil where two fields are alike
	oneofs     [][]*field
}

type field struct {
	descriptor protoreflect.FieldDescriptor
	name       string
	jsonKey    string // between a comma and a colon
	number     protowire.Number
	index      int // in its message's fields
	kind       protoreflect.Kind
	wireType   protowire.Type // of one value
	tag        []byte
	message    *message
	repeated   bool // a list or a map
	isMap      bool
	packed     bool
	plain      bool // a single scalar that excludes no other field
	implicit   bool // its zero is not stored
	merges     bool // with the stored value, rather than replacing it
	enum       map[string]protoreflect.EnumNumber
}

// NewMapping prepares a table's schema.
func NewMapping(table *schema.Table, options Options) (*Mapping, error) {
	root, err := plan(table.Message, map[protoreflect.FullName]*message{})
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table.Name, err)
	}
	m := &Mapping{table: table, location: options.Location, root: root, id: root.byNumber[table.IDField.Number()]}
	for _, number := range table.Spec.GetIdFrom() {
		part := root.byNumber[protowire.Number(number)]
		if part == nil {
			return nil, fmt.Errorf("table %s: no field number %d", table.Name, number)
		}
		m.idParts = append(m.idParts, part)
	}
	m.families = make([][]*field, len(table.Families))
	m.printers = &sync.Pool{}
	m.emptyRow = dynamicpb.NewMessageType(table.Message).Zero()
	m.familyOf = slices.Repeat([]int{-1}, len(root.fields))
	for i, family := range table.Families {
		for _, descriptor := range family.Fields {
			f := root.byNumber[descriptor.Number()]
			m.families[i], m.familyOf[f.index] = append(m.families[i], f), i
		}
	}
	return m, nil
}

// Knows reports whether a column of this name maps to a field.
func (m *Mapping) Knows(column string) bool { return m.route(column) != nil }

func plan(descriptor protoreflect.MessageDescriptor, planned map[protoreflect.FullName]*message) (*message, error) {
	if m := planned[descriptor.FullName()]; m != nil {
		return m, nil
	}
	m := &message{
		descriptor: descriptor, form: formOf(descriptor),
		byNumber: map[protowire.Number]*field{}, exact: map[string]*field{}, loose: map[string]*field{},
	}
	planned[descriptor.FullName()] = m
	for i := range descriptor.Fields().Len() {
		f, err := planField(descriptor.Fields().Get(i), planned)
		if err != nil {
			return nil, err
		}
		f.jsonKey = `,"` + f.name + `":` // protobuf's names need no escapes
		m.fields = append(m.fields, f)
		m.byNumber[f.descriptor.Number()], m.exact[f.descriptor.JSONName()] = f, f
		for _, name := range []string{looseName(f.name), looseName(f.descriptor.JSONName())} {
			if other, taken := m.loose[name]; taken && other != f {
				m.loose[name] = nil
			} else {
				m.loose[name] = f
			}
		}
	}
	slices.SortFunc(m.fields, func(a, b *field) int { return cmp.Compare(a.descriptor.Number(), b.descriptor.Number()) })
	m.oneofs = make([][]*field, descriptor.Oneofs().Len())
	for i, f := range m.fields {
		f.index, m.exact[f.name] = i, f
		if oneof := f.descriptor.ContainingOneof(); oneof != nil {
			m.oneofs[oneof.Index()] = append(m.oneofs[oneof.Index()], f)
		}
	}
	m.oneofs = slices.DeleteFunc(m.oneofs, func(members []*field) bool { return len(members) < 2 })
	return m, nil
}

func planField(descriptor protoreflect.FieldDescriptor, planned map[protoreflect.FullName]*message) (*field, error) {
	f := &field{
		descriptor: descriptor, name: string(descriptor.Name()), number: descriptor.Number(),
		kind: descriptor.Kind(), wireType: wireTypeOf(descriptor.Kind()),
		repeated: descriptor.Cardinality() == protoreflect.Repeated, isMap: descriptor.IsMap(), packed: descriptor.IsPacked(),
	}
	inEntry := descriptor.ContainingMessage().IsMapEntry()
	f.implicit = !f.repeated && (!descriptor.HasPresence() || inEntry)
	oneof := descriptor.ContainingOneof()
	f.plain = !f.repeated && descriptor.Message() == nil && (oneof == nil || oneof.Fields().Len() == 1)
	f.tag = protowire.AppendTag(nil, descriptor.Number(), f.wireType)
	if f.packed {
		f.tag = protowire.AppendTag(nil, descriptor.Number(), protowire.BytesType)
	}
	var err error
	switch f.kind {
	case protoreflect.GroupKind:
		return nil, fmt.Errorf("field %s is a group, which is not supported: use a nested message", descriptor.FullName())
	case protoreflect.MessageKind:
		f.message, err = plan(descriptor.Message(), planned)
		f.implicit, f.merges = false, !f.repeated && formOf(descriptor.Message()) == formObject
	case protoreflect.EnumKind:
		f.enum = map[string]protoreflect.EnumNumber{}
		for i := range descriptor.Enum().Values().Len() {
			value := descriptor.Enum().Values().Get(i)
			f.enum[looseName(string(value.Name()))] = value.Number()
		}
	default:
	}
	return f, err
}

func formOf(descriptor protoreflect.MessageDescriptor) form {
	if descriptor.FullName().Parent() != "google.protobuf" {
		return formObject
	}
	switch descriptor.Name() {
	case "Timestamp":
		return formTimestamp
	case "BoolValue", "BytesValue", "DoubleValue", "FloatValue", "Int32Value", "Int64Value", "StringValue", "UInt32Value", "UInt64Value":
		return formWrapper
	case "Any", "Duration", "FieldMask", "ListValue", "Struct", "Value":
		return formSpecial
	}
	return formObject
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	default:
		return protowire.VarintType
	}
}

// looseName makes Up Name, up-name, upName and up_name equal.
func looseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// find returns the fields that lead to the one that a column names, or nil.
func (m *message) find(column string, depth int) []*field {
	if f := cmp.Or(m.exact[column], m.loose[looseName(column)]); f != nil {
		return []*field{f}
	}
	outer, inner, dotted := strings.Cut(column, ".")
	if f := cmp.Or(m.exact[outer], m.loose[looseName(outer)]); dotted && depth > 0 && f != nil && f.merges {
		if rest := f.message.find(inner, depth-1); rest != nil {
			return append([]*field{f}, rest...)
		}
	}
	return nil
}
