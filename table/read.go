package table

import (
	"context"
	"errors"
	"iter"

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
	for _, cell := range r.Cells {
		if cell.Family == family {
			return cell, true
		}
	}
	return Cell{}, false
}

// Message returns the row as the table's protobuf message, without the id field.
func (r Row) Message() []byte {
	var message []byte
	for _, cell := range r.Cells {
		if !schema.IsDerived(cell.Family) {
			message = append(message, cell.Payload...)
		}
	}
	return message
}

// AppendJSON appends the fields of a row that exists as one JSON object.
func (t *Table) AppendJSON(dst []byte, row Row) ([]byte, error) {
	families := make([]int, 0, len(row.Cells))
	for _, cell := range row.Cells {
		if i := t.Schema.FamilyIndex(cell.Family); i >= 0 {
			families = append(families, i)
		}
	}
	return t.Mapping.AppendJSON(dst, row.ID, row.Message(), families)
}

func (t *Table) parseCell(key []byte, cell store.Cell) (Cell, error) {
	parsed := Cell{Family: cell.Family}
	meta, payload, err := schema.SplitCell(cell.Value)
	if err == nil {
		parsed.Payload = payload
		parsed.Meta, err = schema.ParseMeta(meta)
	}
	if err != nil {
		return parsed, t.rowError(key, cell.Family, err)
	}
	return parsed, nil
}

// visible leaves out deleted cells, families that the schema has dropped, and all that a tombstone hides.
func (t *Table) visible(stored store.Row) (Row, error) {
	absent := Row{ID: t.id(stored.Key)}
	row := Row{ID: absent.ID, Cells: make([]Cell, 0, len(stored.Cells))}
	hasFields := false
	for _, raw := range stored.Cells {
		cell, err := t.parseCell(stored.Key, raw)
		if err != nil || cell.Family == schema.TombstoneFamily {
			return absent, err
		}
		if schema.IsDerived(cell.Family) {
			row.Cells = append(row.Cells, cell)
			continue
		}
		row.Version = max(row.Version, cell.Meta.Version)
		if !cell.Meta.Deleted && t.Schema.FamilyIndex(cell.Family) >= 0 {
			row.Cells, hasFields = append(row.Cells, cell), true
		}
	}
	if !hasFields {
		return absent, nil
	}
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
		if rows[i], err = t.visible(stored[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Scan yields the rows with from <= id < to in id order, as of its start. A nil bound is open.
func (t *Table) Scan(ctx context.Context, from, to schema.ID) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		errStopped := errors.New("stopped")
		err := t.withView(ctx, func(view store.View) error {
			// An id sorts just before its key, so it serves as a bound.
			return scanView(ctx, view, from, to, func(stored store.Row) error {
				row, err := t.visible(stored)
				if err == nil && row.Exists() && !yield(row, nil) {
					return errStopped
				}
				return err
			})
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
