package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Shape is what a schema must agree with to read the cells that were written under another.
type Shape struct {
	ID string `json:"id"`
	// Fields is keyed by the path of field numbers, such as "9.1".
	Fields map[string]FieldShape `json:"fields"`
}

// FieldShape is one field's part of a Shape.
type FieldShape struct {
	// Name is dotted for a field in a nested message.
	Name   string `json:"name"`
	Type   string `json:"type"`
	Family string `json:"family,omitempty"`
	// Values holds an enum's numbers by name, since cells have only the numbers.
	Values map[string]protoreflect.EnumNumber `json:"values,omitempty"`
	// Removed says that the schema no longer has the field, though cells may.
	Removed bool `json:"removed,omitempty"`
}

// Shape returns that of the cells which t writes.
func (t *Table) Shape() Shape {
	s := Shape{Fields: map[string]FieldShape{}}
	s.ID = fmt.Sprintf("integer field %d", t.IDField.Number())
	if t.IDKind == TextIDs {
		s.ID = fmt.Sprintf("text field %d", t.IDField.Number())
	}
	if parts := t.Spec.GetIdFrom(); len(parts) > 0 {
		s.ID += fmt.Sprintf(", made from fields %v", parts)
	}
	for _, family := range t.Families {
		for _, field := range family.Fields {
			s.add("", "", field, family.Name, map[protoreflect.FullName]bool{})
		}
	}
	return s
}

// add records a field and those inside it. A message type is entered once for each top-level field.
func (s Shape) add(numbers, names string, field protoreflect.FieldDescriptor, family string, entered map[protoreflect.FullName]bool) {
	numbers, names = numbers+strconv.Itoa(int(field.Number())), names+string(field.Name())
	shape := FieldShape{Name: names, Type: field.Kind().String(), Family: family}
	if field.Cardinality() == protoreflect.Repeated {
		shape.Type = "repeated " + shape.Type
	}
	if enum := field.Enum(); enum != nil {
		shape.Values = map[string]protoreflect.EnumNumber{}
		for i := range enum.Values().Len() {
			shape.Values[string(enum.Values().Get(i).Name())] = enum.Values().Get(i).Number()
		}
	}
	s.Fields[numbers] = shape
	if message := field.Message(); message != nil && !entered[message.FullName()] {
		entered[message.FullName()] = true
		for i := range message.Fields().Len() {
			s.add(numbers+".", names+".", message.Fields().Get(i), "", entered)
		}
	}
}

// widenings lists the changes of type under which every stored value reads the same.
var widenings = [][2]string{{"int32", "int64"}, {"uint32", "uint64"}, {"uint32", "int64"}, {"sint32", "sint64"}}

// WidensTo reports whether now holds all of the field's values, and more.
func (f FieldShape) WidensTo(now FieldShape) bool {
	for _, prefix := range []string{"", "repeated "} {
		for _, pair := range widenings {
			if f.Type == prefix+pair[0] && now.Type == prefix+pair[1] {
				return true
			}
		}
	}
	return false
}

func (f FieldShape) ownName() string { return f.Name[strings.LastIndexByte(f.Name, '.')+1:] }

// Misreadings lists the ways in which now would misread cells that were written under s.
func (s Shape) Misreadings(now Shape) []string {
	var changes []string
	if s.ID != now.ID {
		changes = append(changes, fmt.Sprintf("the id was %s and is now %s", s.ID, now.ID))
	}
	numbersOf := map[string]string{}
	for numbers, field := range now.Fields {
		numbersOf[field.Name] = numbers
	}
	for _, numbers := range slices.Sorted(maps.Keys(s.Fields)) {
		old := s.Fields[numbers]
		field, kept := now.Fields[numbers]
		switch moved, named := numbersOf[old.Name]; {
		case named && moved != numbers && s.Fields[moved].Name != old.Name:
			changes = append(changes, fmt.Sprintf("%s was field %s and is now field %s", old.Name, numbers, moved))
		case !kept:
		case old.Removed && old.ownName() != field.ownName():
			changes = append(changes, fmt.Sprintf("%s has number %s, which the removed field %s had", field.Name, numbers, old.Name))
		case old.Type != field.Type && !old.WidensTo(field):
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", field.Name, old.Type, field.Type))
		case old.Family != field.Family:
			changes = append(changes, fmt.Sprintf("%s moved from family %s to %s", field.Name, old.Family, field.Family))
		default:
			changes = old.appendRenumbering(changes, field)
		}
	}
	return changes
}

// appendRenumbering names only the first value of an enum that has moved, as one insertion moves all the later ones.
func (f FieldShape) appendRenumbering(changes []string, now FieldShape) []string {
	for _, name := range slices.Sorted(maps.Keys(f.Values)) {
		if number, kept := now.Values[name]; kept && number != f.Values[name] {
			return append(changes, fmt.Sprintf("the value %s of %s was number %d and is now %d", name, now.Name, f.Values[name], number))
		}
	}
	return changes
}

// Inherit adds the fields of an earlier shape that s lacks, since cells may still hold them.
func (s Shape) Inherit(earlier Shape) {
	for numbers, field := range earlier.Fields {
		if _, kept := s.Fields[numbers]; !kept {
			field.Removed = true
			s.Fields[numbers] = field
		}
	}
}
