package schema

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/winnow-project/winnow/schema/pb"
)

// Table is a user's compiled table schema. It is immutable.
type Table struct {
	Name    string
	Message protoreflect.MessageDescriptor
	// IDField is in no family: the key holds it.
	IDField protoreflect.FieldDescriptor
	IDKind  IDKind
	// Families is in order of name, as a row's keys are. Every field but the id is in exactly one.
	Families []Family
	// Spec is the same schema in the form that travels. Its Layout is nil unless the table describes an existing RocksDB.
	Spec *pb.Table

	familyPlaces map[string]int
}

// Family is a group of top-level fields that is stored as one cell.
type Family struct {
	Name string
	// Fields is in order of number.
	Fields   []protoreflect.FieldDescriptor
	Required bool
}

// FromSpec rebuilds a table from its Spec.
func FromSpec(spec *pb.Table) (*Table, error) {
	message, err := findMessage(spec)
	if err != nil {
		return nil, fmt.Errorf("schema of table %s: %w", spec.GetName(), err)
	}
	t := &Table{Name: spec.Name, Message: message, Spec: spec, familyPlaces: map[string]int{}}
	if t.IDField = message.Fields().ByNumber(protoreflect.FieldNumber(spec.IdField)); t.IDField == nil {
		return nil, fmt.Errorf("schema of table %s: no id field", spec.Name)
	}
	if t.IDField.Kind() == protoreflect.StringKind {
		t.IDKind = TextIDs
	}
	for _, stored := range spec.Families {
		family := Family{Name: stored.Name, Required: stored.Required}
		for _, number := range stored.Fields {
			field := message.Fields().ByNumber(protoreflect.FieldNumber(number))
			if field == nil {
				return nil, fmt.Errorf("schema of table %s: no field number %d", spec.Name, number)
			}
			family.Fields = append(family.Fields, field)
		}
		t.familyPlaces[family.Name] = len(t.Families)
		t.Families = append(t.Families, family)
	}
	return t, nil
}

func findMessage(spec *pb.Table) (protoreflect.MessageDescriptor, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(spec.GetDescriptors(), &set); err != nil {
		return nil, err
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, err
	}
	descriptor, err := files.FindDescriptorByName(protoreflect.FullName(spec.GetMessage()))
	if err != nil {
		return nil, err
	}
	message, ok := descriptor.(protoreflect.MessageDescriptor)
	if !ok {
		return nil, fmt.Errorf("%s is not a message", spec.GetMessage())
	}
	return message, nil
}

// FamilyIndex returns a family's place in Families, or -1.
func (t *Table) FamilyIndex(name string) int {
	if place, found := t.familyPlaces[name]; found {
		return place
	}
	return -1
}

// FamilyAfter is FamilyIndex for the cell that follows one of the family at previous, or -1. It is quicker where
// the row skips no family.
func (t *Table) FamilyAfter(previous int, name string) int {
	if next := previous + 1; next < len(t.Families) && t.Families[next].Name == name {
		return next
	}
	return t.FamilyIndex(name)
}

// FamilyOf returns the place in Families of the family that holds a top-level field, or -1 for the id.
func (t *Table) FamilyOf(field protoreflect.FieldDescriptor) int {
	return slices.IndexFunc(t.Families, func(f Family) bool { return slices.Contains(f.Fields, field) })
}

// FieldNames lists the names of a message's fields.
func FieldNames(message protoreflect.MessageDescriptor) []string {
	names := make([]string, message.Fields().Len())
	for i := range names {
		names[i] = string(message.Fields().Get(i).Name())
	}
	return names
}
