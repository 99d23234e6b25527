package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

const (
	// maxUnknownNames bounds the report on input whose keys are data. The rest count as OtherColumns.
	maxUnknownNames = 1000
	// OtherColumns is the name under which Unknown counts the columns past the first thousand.
	OtherColumns = "(others)"
)

// Patch is a change to one row.
type Patch struct {
	ID schema.ID
	// Families has an entry for each of the table's families, which is nil if the record does not
	// touch it. Each is self-contained: it can be stored, sorted and given to Apply later.
	Families [][]byte
	// Blank says that the record has no field but its id, whatever that makes of its families.
	Blank bool
}

// Converter turns records into patches. It is for one goroutine, and each Patch that it returns is
// valid only until its next call. A record that does not fit gives a *record.Error.
type Converter struct {
	*Mapping
	// FallbackID, unless nil, is the id of a record that has none of its own.
	FallbackID schema.ID

	row *node
	// style is for text, and plain for the numbers of JSON and of typed columns.
	style, plain spelling.Style
	nullText     []string
	decoder      jx.Decoder
	unknown      map[string]*int64
	patch        Patch
	output       []byte
	ends         []int
	idBuffer     []byte
}

// column is a column or key, resolved within one node.
type column struct {
	name string
	path []*field // nil if the schema lacks it
	rows *int64   // counts it if so
}

// NewConverter returns a Converter for the mapping's table.
func (m *Mapping) NewConverter() *Converter {
	return &Converter{
		Mapping: m, row: newNode(m.root, "", 0), unknown: map[string]*int64{},
		patch: Patch{Families: unshared[[]byte](len(m.families))}, ends: unshared[int](len(m.families)), idBuffer: unshared[byte](0),
	}
}

// unshared returns a slice that fills whole cache lines. Converters that wrote to one line would slow each other down.
func unshared[T any](length int) []T {
	const lineBytes = 64
	return make([]T, length, (length/lineBytes+1)*lineBytes)
}

// Unknown returns the columns that the schema lacks, with the number of values passed over in each.
func (c *Converter) Unknown() map[string]int64 {
	counts := map[string]int64{}
	for name, rows := range c.unknown {
		if *rows > 0 {
			counts[name] = *rows
		}
	}
	return counts
}

// Record converts row i of a batch from a file.
func (c *Converter) Record(batch *record.Batch, i int) (*Patch, error) {
	row := &batch.Rows[i]
	c.start(batch.Style)
	c.nullText = batch.NullText
	var err error
	switch {
	case row.Err != nil:
		bad := *row.Err
		err = &bad
	case batch.Columns == nil:
		err = c.readJSON(row.Raw)
	default:
		err = c.readCells(batch.Columns, row.Cells)
	}
	if err == nil {
		err = c.readFolders(batch.FolderColumns, batch.FolderCells)
	}
	if err == nil {
		err = c.checkIDText()
	}
	patch, err := c.finish(nil, err)
	if err == nil {
		return patch, nil
	}
	if bad, ok := errors.AsType[*record.Error](err); ok {
		bad.Place = batch.Place(i)
	}
	return nil, err
}

// JSON converts one JSON object.
func (c *Converter) JSON(text []byte) (*Patch, error) { return c.JSONWithID(nil, text) }

// JSONWithID is JSON for a row whose id is already known. An id in the object must be the same.
func (c *Converter) JSONWithID(id schema.ID, text []byte) (*Patch, error) {
	c.start(spelling.Style{})
	return c.finish(id, c.readJSON(text))
}

// Cells converts a row that has one cell for each column.
func (c *Converter) Cells(columns []record.Column, cells []record.Cell) (*Patch, error) {
	c.start(spelling.Style{})
	return c.finish(nil, c.readCells(columns, cells))
}

// Proto converts the table's message. If it is the whole row, the fields that it lacks are cleared.
// Otherwise they are kept, and so is a field with no presence that the sender set to zero.
func (c *Converter) Proto(data []byte, whole bool) (*Patch, error) {
	return c.ProtoWithID(nil, data, whole)
}

// ProtoWithID is Proto for a row whose id is already known. An id in the message must be the same.
func (c *Converter) ProtoWithID(id schema.ID, data []byte, whole bool) (*Patch, error) {
	c.start(spelling.Style{})
	err := c.readWire(c.row, data)
	if s := &c.row.slots[c.id.index]; err == nil && id == nil && c.FallbackID == nil && s.state == absent && c.id.implicit && c.table.IDKind == schema.IntIDs {
		err = c.putText(c.row, c.id, "0", &c.plain) // protobuf leaves a zero out
	}
	if whole {
		c.row.clearAbsent()
	}
	return c.finish(id, err)
}

func (c *Converter) start(style spelling.Style) {
	c.style, c.plain.Dates, c.nullText = style, style.Dates, nil
	c.row.reset()
}

// resolve returns the column called name, which is the record's position'th within n.
func (c *Converter) resolve(n *node, position int, name string) *column {
	if position < len(n.recent) && n.recent[position].name == name {
		return n.recent[position]
	}
	found := n.keys[name]
	if found == nil {
		found = &column{name: strings.Clone(name)}
		if n == c.row {
			found.path = c.route(name)
		} else {
			found.path = n.find(name, MaxDepth-n.depth)
		}
		if found.path == nil {
			found.rows = c.unknownCount(n.prefix + found.name)
		}
		if len(n.keys) < len(n.fields)+10*maxUnknownNames {
			n.keys[found.name] = found
		}
	}
	if position < len(n.recent) {
		n.recent[position] = found
	} else if position == len(n.recent) {
		n.recent = append(n.recent, found)
	}
	return found
}

func (c *Converter) unknownCount(name string) *int64 {
	if c.unknown[name] == nil && len(c.unknown) >= maxUnknownNames {
		name = OtherColumns
	}
	if c.unknown[name] == nil {
		c.unknown[name] = new(int64)
	}
	return c.unknown[name]
}

// descend returns the node and field that a column names. A null does not create the messages on the way.
func descend(n *node, path []*field, null bool) (*node, *field, error) {
	last := path[len(path)-1]
	for _, f := range path[:len(path)-1] {
		s := &n.slots[f.index]
		wasSet := s.state == set
		child, err := n.open(f)
		if err != nil {
			return nil, nil, err
		}
		n = child
		if null && !wasSet {
			s.state = trimmed
		}
	}
	if n.slots[last.index].state != absent {
		return nil, nil, &record.Error{Cause: fmt.Sprintf("field %s%s is given twice", n.prefix, last.name), Fix: "remove or rename one"}
	}
	return n, last, nil
}

// inColumn adds the column's name to the front of a bad value's.
func inColumn(name string, err error) error {
	if bad, ok := errors.AsType[*record.Error](err); ok {
		bad.Column = strings.TrimSuffix(record.Excerpt(name)+"."+bad.Column, ".")
	}
	return err
}

// finish encodes the gathered row, unless reading it failed.
func (c *Converter) finish(id schema.ID, err error) (*Patch, error) {
	if err == nil {
		err = c.row.settle()
	}
	if err == nil {
		c.patch.ID, err = c.findID(id)
	}
	if err != nil {
		return nil, err
	}
	c.output, c.patch.Blank = c.output[:0], true
	for i, fields := range c.families {
		given := !c.excludes(i) && slices.ContainsFunc(fields, func(f *field) bool { return c.row.slots[f.index].state != absent })
		c.patch.Blank = c.patch.Blank && !given
		// In a table of one family, a bare id is a row.
		if given || !c.excludes(i) && (len(c.families) == 1 || c.extent == WholeRow) {
			c.output = append(c.output, 0)
			c.output = fillLength(c.row.appendClears(c.output, fields, c.extent), len(c.output))
			c.output = c.row.appendPayload(c.output, fields)
		}
		c.ends[i] = len(c.output)
	}
	start := 0
	for i, end := range c.ends {
		c.patch.Families[i] = nil
		if end > start {
			c.patch.Families[i] = c.output[start:end:end]
		}
		start = end
	}
	return &c.patch, nil
}
