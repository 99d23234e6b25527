package table

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// pageRows is how many rows are asked of the store at once.
const pageRows = 2048

// Row is what readers see of a row. One that is absent or deleted has only its ID.
type Row struct {
	ID schema.ID
	// Version grows with every change to the row's fields. See Mutation.IfVersion.
	Version uint64
	// Cells is in family order, and includes derived cells.
	Cells []Cell
}

// Cell is one family of a row.
type Cell struct {
	Family  string
	Meta    schema.Meta
	Payload []byte
}

// Exists reports whether the row is there and not deleted.
func (r Row) Exists() bool { return len(r.Cells) > 0 }

// Cell returns the row's cell in a family, if it has one.
func (r Row) Cell(family string) (Cell, bool) {
	for i := range r.Cells {
		if r.Cells[i].Family == family {
			return r.Cells[i], true
		}
	}
	return Cell{}, false
}

// Message returns the row as the table's protobuf message, without the id field.
func (r Row) Message() []byte {
	size := 0
	for i := range r.Cells {
		size += len(r.Cells[i].Payload)
	}
	return r.appendMessage(slices.Grow([]byte(nil), size))
}

func (r Row) appendMessage(message []byte) []byte {
	for i := range r.Cells {
		if cell := &r.Cells[i]; !schema.IsDerived(cell.Family) {
			message = append(message, cell.Payload...)
		}
	}
	return message
}

// AppendJSON appends the fields of a row that exists as one JSON object.
func (t *Table) AppendJSON(dst []byte, row Row) ([]byte, error) {
	return t.Mapping.AppendJSON(dst, row.ID, row.Message(), t.appendFamilies(make([]int, 0, 16), row))
}

// appendFamilies appends the place in the schema of each cell of a row that is not derived.
func (t *Table) appendFamilies(families []int, row Row) []int {
	place := -1
	for i := range row.Cells {
		if place = t.Schema.FamilyAfter(place, row.Cells[i].Family); place >= 0 {
			families = append(families, place)
		}
	}
	return families
}

// parseCell fills parsed, and is quickest if that holds a cell from the same source.
func (t *Table) parseCell(parsed *Cell, key []byte, cell store.Cell) error {
	meta, payload, err := schema.SplitCell(cell.Value)
	parsed.Family, parsed.Payload = cell.Family, payload
	if err == nil {
		err = parsed.Meta.Parse(meta)
	}
	if err != nil {
		return t.rowError(key, cell.Family, err)
	}
	return nil
}

// visible leaves out deleted cells, families that the schema has dropped, and all that a tombstone hides.
// The row's cells go into room, if they fit.
func (t *Table) visible(stored store.Row, room []Cell) (Row, error) {
	absent := Row{ID: t.id(stored.Key)}
	row, cells := absent, slices.Grow(room[:0], len(stored.Cells))[:len(stored.Cells)]
	kept, place, hasFields := 0, -1, false
	for _, raw := range stored.Cells {
		cell := &cells[kept]
		if kept > 0 && cell.Meta.Source == "" {
			cell.Meta.Source = cells[kept-1].Meta.Source
		}
		if err := t.parseCell(cell, stored.Key, raw); err != nil || cell.Family == schema.TombstoneFamily {
			return absent, err
		}
		if schema.IsDerived(cell.Family) {
			kept++
			continue
		}
		row.Version = max(row.Version, cell.Meta.Version)
		if place = t.shown.FamilyAfter(place, cell.Family); place >= 0 && !cell.Meta.Deleted {
			kept, hasFields = kept+1, true
		}
	}
	if !hasFields {
		return absent, nil
	}
	row.Cells = cells[:kept]
	return row, nil
}

// Get returns one row for each id, in the same order.
func (t *Table) Get(ctx context.Context, ids ...schema.ID) ([]Row, error) {
	keys := make([][]byte, len(ids))
	for i, id := range ids {
		if err := t.Schema.IDKind.Check(id); err != nil {
			return nil, err
		}
		keys[i] = t.key(id)
	}
	stored, err := t.store.Read(ctx, keys)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(ids))
	for i := range rows {
		if rows[i], err = t.visible(stored[i], nil); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Scan yields the rows with from <= id < to in id order, as of its start. A nil bound is open.
func (t *Table) Scan(ctx context.Context, from, to schema.ID) iter.Seq2[Row, error] {
	return t.scan(ctx, from, to, false)
}

// ScanJSON is Scan for each row's fields, as AppendJSON has them. The bytes are reused for the next row.
func (t *Table) ScanJSON(ctx context.Context, from, to schema.ID) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var fields, message []byte
		var families []int
		printer := t.Mapping.NewPrinter()
		for row, err := range t.scan(ctx, from, to, true) {
			if err == nil {
				message, families = row.appendMessage(message[:0]), t.appendFamilies(families[:0], row)
				fields, err = printer.AppendJSON(fields[:0], row.ID, message, families)
			}
			if !yield(fields, err) || err != nil {
				return
			}
		}
	}
}

func (t *Table) scan(ctx context.Context, from, to schema.ID, reuseCells bool) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var room []Cell
		errStopped := errors.New("stopped")
		// An id sorts just before its key, so it serves as a bound.
		err := t.scanStored(ctx, from, to, func(stored store.Row) error {
			row, err := t.visible(stored, room)
			if reuseCells {
				room = row.Cells
			}
			if err == nil && row.Exists() && !yield(row, nil) {
				return errStopped
			}
			return err
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Row{}, err)
		}
	}
}

func (t *Table) withView(ctx context.Context, use func(store.View) error) (err error) {
	view, err := t.store.View(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, view.Close()) }()
	return use(view)
}

func (t *Table) scanStored(ctx context.Context, from, to []byte, visit func(store.Row) error) error {
	return t.withView(ctx, func(view store.View) error { return scanView(ctx, view, from, to, visit) })
}

func scanView(ctx context.Context, view store.View, from, to []byte, visit func(store.Row) error) error {
	for limit := 64; ; limit = min(4*limit, pageRows) {
		rows, err := view.Scan(ctx, from, to, limit)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
		from = store.After(rows[len(rows)-1].Key)
	}
}
