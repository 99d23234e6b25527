package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
)

// InputError is a mistake in the rows or ids that a caller gave. Nothing was written.
type InputError struct{ Cause error }

func (e *InputError) Error() string { return e.Cause.Error() }
func (e *InputError) Unwrap() error { return e.Cause }

// RowWrite is a put or a delete.
type RowWrite struct {
	// ID may be left out of a put that holds it.
	ID     RowID           `json:"id"`
	Put    json.RawMessage `json:"put"`
	Delete bool            `json:"delete"`
	// IfVersion is table.Mutation's.
	IfVersion *uint64 `json:"if_version"`
}

// RowID is an id as text. In JSON it may also be a number.
type RowID string

// UnmarshalJSON implements json.Unmarshaler.
func (id *RowID) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(id))
	}
	return json.Unmarshal(data, (*json.Number)(id))
}

// WriteResult is what became of a RowWrite.
type WriteResult struct {
	Written
	// Conflict says that IfVersion did not hold, so that the row was left alone.
	Conflict bool `json:"conflict,omitempty"`
}

// WriteRows checks every write before it makes any, and returns once all are durable.
func (s *Tables) WriteRows(ctx context.Context, name string, writes []RowWrite) ([]WriteResult, error) {
	results := make([]WriteResult, len(writes))
	return results, s.With(ctx, name, func(t *table.Table) (err error) {
		mutations := make([]table.Mutation, len(writes))
		for i, write := range writes {
			if mutations[i], results[i].UnknownColumns, err = write.mutation(t); err != nil {
				if len(writes) > 1 {
					err = fmt.Errorf("writes[%d]: %w; nothing was written", i, err)
				}
				return &InputError{err}
			}
			mutations[i].IfVersion = write.IfVersion
		}
		outcomes, err := t.Write(ctx, table.Batch{Mutations: mutations})
		for i, outcome := range outcomes {
			result := &results[i]
			result.ID = t.Schema.IDKind.Format(mutations[i].ID)
			result.Version, result.Changed, result.Conflict = outcome.Version, outcome.Changed, outcome.Conflict
		}
		return err
	})
}

func (w RowWrite) mutation(t *table.Table) (m table.Mutation, unknown []string, err error) {
	if w.Delete == (w.Put != nil) {
		return m, nil, errors.New(`give either "put" with the fields, or "delete": true`)
	}
	if w.ID != "" || w.Delete {
		if m.ID, err = t.Schema.IDKind.Parse(string(w.ID)); err != nil {
			return m, nil, err
		}
	}
	if m.Delete = w.Delete; m.Delete {
		return m, nil, nil
	}
	return t.UpsertJSON(m.ID, w.Put)
}

// RowPage is some rows of a table.
type RowPage struct {
	Rows []Row `json:"rows"`
	// Next is the id at which a scan goes on, or empty at its end.
	Next string `json:"next,omitempty"`
}

// rowsReadAtOnce shares the cost of a read among rows, yet holds few of them if they turn out to be too large.
const rowsReadAtOnce = 16

// GetRows returns those of the rows that exist, in the order of ids.
func (s *Tables) GetRows(ctx context.Context, name string, ids []string, maxBytes int) (*RowPage, error) {
	page := &RowPage{Rows: []Row{}}
	return page, s.With(ctx, name, func(t *table.Table) error {
		parsed := make([]schema.ID, len(ids))
		for i, id := range ids {
			var err error
			if parsed[i], err = t.Schema.IDKind.Parse(id); err != nil {
				return &InputError{err}
			}
		}
		for some := range slices.Chunk(parsed, rowsReadAtOnce) {
			rows, err := t.Get(ctx, some...)
			for i := 0; err == nil && i < len(rows); i++ {
				if maxBytes < 0 {
					return &InputError{errors.New("the rows are too large for one answer: ask for fewer")}
				}
				if rows[i].Exists() {
					err = page.add(t, rows[i], &maxBytes)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// PageRows returns the first rows of a range: as many as its limit, or as first exceed maxBytes.
func (s *Tables) PageRows(ctx context.Context, name string, rows RowRange, maxBytes int) (*RowPage, error) {
	page := &RowPage{Rows: []Row{}}
	return page, s.With(ctx, name, func(t *table.Table) error {
		from, to, err := rows.bounds(t.Schema.IDKind)
		if err != nil {
			return &InputError{err}
		}
		for row, err := range t.Scan(ctx, from, to) {
			if err != nil {
				return err
			}
			if int64(len(page.Rows)) == rows.Limit || maxBytes < 0 {
				page.Next = t.Schema.IDKind.Format(row.ID)
				break
			}
			if err := page.add(t, row, &maxBytes); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *RowPage) add(t *table.Table, row table.Row, bytesLeft *int) error {
	described, err := describeRow(t, row)
	p.Rows = append(p.Rows, described)
	*bytesLeft -= len(described.Fields)
	return err
}

func (r RowRange) bounds(kind schema.IDKind) (from, to schema.ID, err error) {
	if r.From != "" {
		from, err = kind.Parse(r.From)
	}
	if r.To != "" && err == nil {
		to, err = kind.Parse(r.To)
	}
	return from, to, err
}
