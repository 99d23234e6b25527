package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
)

var (
	// ErrNoRow is the cause of an error about a row that is absent or deleted.
	ErrNoRow = errors.New("no such row")
	// ErrVersionConflict is the cause of an error about a conditional write that was not made.
	ErrVersionConflict = errors.New("the row has another version")
)

// Row is a row as users see it.
type Row struct {
	ID      string          `json:"id"`
	Version uint64          `json:"version"`
	Fields  json.RawMessage `json:"fields"`
	Cells   []CellInfo      `json:"cells"`
}

// CellInfo says where one family of a row came from, which decides who may overwrite it.
type CellInfo struct {
	Family string `json:"family"`
	// Kind is bulk, streamed or derived.
	Kind   string `json:"kind"`
	Source string `json:"source,omitempty"`
	Time   string `json:"time,omitempty"` // RFC 3339
	Bytes  int    `json:"bytes"`
}

// Written is what a put or delete did.
type Written struct {
	ID string `json:"id"`
	// Version is 0 for a row that does not exist.
	Version uint64 `json:"version"`
	Changed bool   `json:"changed"`
	// UnknownColumns are the keys that the schema lacks, which were left out.
	UnknownColumns []string `json:"unknown_columns,omitempty"`
}

func describeRow(t *table.Table, row table.Row) (Row, error) {
	fields, err := t.AppendJSON(nil, row)
	described := Row{ID: t.Schema.IDKind.Format(row.ID), Version: row.Version, Fields: fields, Cells: make([]CellInfo, 0, len(row.Cells))}
	for _, cell := range row.Cells {
		info := CellInfo{Family: cell.Family, Kind: "bulk", Source: cell.Meta.Source, Bytes: len(cell.Payload)}
		if cell.Meta.Streamed {
			info.Kind = "streamed"
		} else if schema.IsDerived(cell.Family) {
			info.Kind = "derived"
		}
		if cell.Meta.Time != 0 {
			info.Time = time.UnixMicro(cell.Meta.Time).UTC().Format(time.RFC3339Nano)
		}
		described.Cells = append(described.Cells, info)
	}
	return described, err
}

// GetRow returns a row of a table.
func (s *Tables) GetRow(ctx context.Context, name, id string) (Row, error) {
	page, err := s.GetRows(ctx, name, []string{id}, math.MaxInt)
	if err != nil {
		return Row{}, err
	}
	if len(page.Rows) == 0 {
		return Row{}, fmt.Errorf("table %s, id %q: %w", name, id, ErrNoRow)
	}
	return page.Rows[0], nil
}

// RowRange selects the rows with From <= id < To. An empty bound is open, and a zero Limit is none.
type RowRange struct {
	From, To string
	Limit    int64
}

// ScanRows passes on the fields of rows in id order, each as a JSON object that is valid during the call.
func (s *Tables) ScanRows(ctx context.Context, name string, rows RowRange, visit func(fields []byte) error) error {
	return s.With(ctx, name, func(t *table.Table) (err error) {
		from, to, err := rows.bounds(t.Schema.IDKind)
		if err != nil {
			return err
		}
		for fields, err := range t.ScanJSON(ctx, from, to) {
			if err == nil {
				err = visit(fields)
			}
			if rows.Limit--; err != nil || rows.Limit == 0 {
				return err
			}
		}
		return nil
	})
}

// PutRow sets the fields of a JSON object, which holds the row's id. See table.Mutation for ifVersion.
func (s *Tables) PutRow(ctx context.Context, name string, object []byte, ifVersion *uint64) (Written, error) {
	return s.writeRow(ctx, name, RowWrite{Put: object, IfVersion: ifVersion})
}

// DeleteRow deletes a row. Even if there is none, it leaves a tombstone against older loads.
func (s *Tables) DeleteRow(ctx context.Context, name, id string, ifVersion *uint64) (Written, error) {
	return s.writeRow(ctx, name, RowWrite{ID: RowID(id), Delete: true, IfVersion: ifVersion})
}

func (s *Tables) writeRow(ctx context.Context, name string, write RowWrite) (Written, error) {
	results, err := s.WriteRows(ctx, name, []RowWrite{write})
	result := results[0]
	if len(result.UnknownColumns) > 0 {
		s.report.Notice("Left out, as the schema has no such field: %s.", quoteAll(result.UnknownColumns))
	}
	if err == nil && result.Conflict {
		err = fmt.Errorf("table %s, id %q: %w: %d, not %d", name, result.ID, ErrVersionConflict, result.Version, *write.IfVersion)
	}
	return result.Written, err
}

// quoteAll lists the first few of some names from a user's data.
func quoteAll(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
