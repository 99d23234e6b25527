package patch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema"
)

// Extent is how much of a stored row a record stands for.
type Extent uint8

// The extents.
const (
	// GivenValues keeps what the record leaves out, within nested messages too.
	GivenValues Extent = iota
	// GivenFields replaces each top-level field that the record has.
	GivenFields
	// WholeRow also clears the fields that it lacks.
	WholeRow
)

// View is how one source's records meet the schema. The zero View changes nothing.
type View struct {
	// Columns maps top-level columns to fields, such as owner.name, or to "" to leave them out.
	Columns map[string]string
	// Families, unless nil, are the only ones to fill. Columns of the others count as unknown.
	Families []string
	// Location, unless nil, is the zone of times that name none.
	Location *time.Location
	Extent   Extent
}

// view is a View, resolved.
type view struct {
	renamed  map[string][]*field // by loose name; nil to leave the column out
	excluded []bool              // by family; nil if none is
	extent   Extent
}

// For returns the table's mapping as a source sees it.
func (m *Mapping) For(v View) (*Mapping, error) {
	seen := *m
	seen.printers = &sync.Pool{}
	seen.location, seen.view = cmp.Or(v.Location, m.location), view{renamed: map[string][]*field{}, extent: v.Extent}
	for _, column := range slices.Sorted(maps.Keys(v.Columns)) {
		name := v.Columns[column]
		path := m.root.find(name, MaxDepth)
		if path == nil && name != "" {
			return nil, fmt.Errorf("column %s: %w", column, suggest.Unknown("field", name, schema.FieldNames(m.table.Message)))
		}
		seen.renamed[looseName(column)] = path
	}
	if v.Families != nil {
		for _, family := range m.table.Families {
			seen.excluded = append(seen.excluded, !slices.Contains(v.Families, family.Name))
		}
	}
	return &seen, nil
}

// route returns the fields that lead to the one that a top-level column fills, or nil.
func (m *Mapping) route(column string) []*field {
	path, renamed := m.renamed[looseName(column)]
	if !renamed {
		path = m.root.find(column, MaxDepth)
		for _, taken := range m.renamed {
			if slices.Equal(taken, path) { // such as a surrogate key named id, where another column is the id
				return nil
			}
		}
	}
	if path == nil || m.identifies(path[0]) || !m.excludes(m.familyOf[path[0].index]) {
		return path
	}
	return nil
}

func (m *Mapping) identifies(f *field) bool { return f == m.id || slices.Contains(m.idParts, f) }

func (v *view) excludes(family int) bool { return v.excluded != nil && v.excluded[family] }

// Target is the field that a column fills.
type Target struct {
	// Name is dotted if the field is in a nested message.
	Name  string
	Field protoreflect.FieldDescriptor
	// Family is empty for the id, and for a part of it in a family that the view leaves out.
	Family string
	// Identifies is true for the id and for the fields of id_from.
	Identifies bool
}

// Target returns the field that a column fills, if there is one.
func (m *Mapping) Target(column string) (Target, bool) {
	path := m.route(column)
	if path == nil {
		return Target{}, false
	}
	names := make([]string, len(path))
	for i, f := range path {
		names[i] = f.name
	}
	target := Target{Name: strings.Join(names, "."), Field: path[len(path)-1].descriptor, Identifies: m.identifies(path[0])}
	if family := m.familyOf[path[0].index]; family >= 0 && !m.excludes(family) {
		target.Family = m.table.Families[family].Name
	}
	return target, true
}
