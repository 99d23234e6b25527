package table

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

const (
	shapeMark   = "schema"
	shapeFormat = 1
)

// shape is what a schema must agree with to read the stored cells. It keeps the fields that have
// been removed, since cells may still hold them.
type shape struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Fields is keyed by the path of field numbers, such as "9.1".
	Fields map[string]fieldShape `json:"fields"`
}

type fieldShape struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Family string `json:"family,omitempty"`
}

// SchemaError says that a schema would misread the rows that a table holds.
type SchemaError struct {
	Table   string
	Changes []string
}

func (e *SchemaError) Error() string {
	return fmt.Sprintf("table %s holds rows that its schema would now misread: %s", e.Table, strings.Join(e.Changes, "; "))
}

func shapeOf(t *schema.Table) shape {
	s := shape{Format: shapeFormat, Fields: map[string]fieldShape{}}
	if s.ID = fmt.Sprintf("integer field %d", t.IDField.Number()); t.IDKind == schema.TextIDs {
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
func (s *shape) add(numbers, names string, field protoreflect.FieldDescriptor, family string, entered map[protoreflect.FullName]bool) {
	numbers, names = numbers+strconv.Itoa(int(field.Number())), names+string(field.Name())
	kind := field.Kind().String()
	if field.Cardinality() == protoreflect.Repeated {
		kind = "repeated " + kind
	}
	s.Fields[numbers] = fieldShape{Name: names, Type: kind, Family: family}
	if message := field.Message(); message != nil && !entered[message.FullName()] {
		entered[message.FullName()] = true
		for i := range message.Fields().Len() {
			s.add(numbers+".", names+".", message.Fields().Get(i), "", entered)
		}
	}
}

// widenings lists the changes of type under which every stored value reads the same.
var widenings = [][2]string{{"int32", "int64"}, {"uint32", "uint64"}, {"uint32", "int64"}, {"sint32", "sint64"}}

func readsTheSame(stored, now string) bool {
	for _, prefix := range []string{"", "repeated "} {
		for _, pair := range widenings {
			if stored == prefix+pair[0] && now == prefix+pair[1] {
				return true
			}
		}
	}
	return stored == now
}

// misreadings lists the ways in which now would misread cells that were written under s.
func (s *shape) misreadings(now shape) []string {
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
		case !readsTheSame(old.Type, field.Type):
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", field.Name, old.Type, field.Type))
		case old.Family != field.Family:
			changes = append(changes, fmt.Sprintf("%s moved from family %s to %s", field.Name, old.Family, field.Family))
		}
	}
	return changes
}

// adoptSchema checks the schema against the stored shape, and adds its new fields to that.
func (t *Table) adoptSchema(ctx context.Context) error {
	stored, err := t.mark(ctx, shapeMark)
	if err != nil {
		return err
	}
	now := shapeOf(t.Schema)
	if stored != nil {
		if now, err = t.evolve(ctx, stored, now); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(now)
	if err != nil || bytes.Equal(encoded, stored) {
		return err
	}
	return t.setMark(ctx, shapeMark, encoded)
}

func (t *Table) evolve(ctx context.Context, stored []byte, now shape) (shape, error) {
	var old shape
	if err := json.Unmarshal(stored, &old); err != nil {
		return now, fmt.Errorf("the stored schema of table %s: %w", t.Schema.Name, err)
	}
	if err := version.CheckFormat("table "+t.Schema.Name, old.Format, shapeFormat); err != nil {
		return now, err
	}
	if changes := old.misreadings(now); len(changes) > 0 {
		return now, t.withView(ctx, func(view store.View) error {
			if rows, err := view.Scan(ctx, nil, nil, 1); err != nil || len(rows) == 0 {
				return err // a table that was never written takes any schema
			}
			return &SchemaError{Table: t.Schema.Name, Changes: changes}
		})
	}
	for numbers, field := range old.Fields {
		if _, kept := now.Fields[numbers]; !kept {
			now.Fields[numbers] = field
		}
	}
	return now, nil
}
