package table

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

const (
	shapeMark   = "schema"
	shapeFormat = 1
)

// storedShape is the shape of a table's cells, with the fields that have been removed.
type storedShape struct {
	Format int `json:"format"`
	schema.Shape
}

// SchemaError says that a schema would misread the rows that a table holds.
type SchemaError struct {
	Table   string
	Changes []string
}

func (e *SchemaError) Error() string {
	return fmt.Sprintf("table %s holds rows that its schema would now misread: %s", e.Table, strings.Join(e.Changes, "; "))
}

// adoptSchema checks the schema against the stored shape, and adds its new fields to that.
func (t *Table) adoptSchema(ctx context.Context) error {
	stored, err := t.mark(ctx, shapeMark)
	if err != nil {
		return err
	}
	now := t.Schema.Shape()
	if stored != nil {
		if err := t.evolve(ctx, stored, now); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(storedShape{shapeFormat, now})
	if err != nil || bytes.Equal(encoded, stored) {
		return err
	}
	return t.setMark(ctx, shapeMark, encoded)
}

func (t *Table) evolve(ctx context.Context, stored []byte, now schema.Shape) error {
	var old storedShape
	if err := json.Unmarshal(stored, &old); err != nil {
		return fmt.Errorf("the stored schema of table %s: %w", t.Schema.Name, err)
	}
	if err := version.CheckFormat("table "+t.Schema.Name, old.Format, shapeFormat); err != nil {
		return err
	}
	if changes := old.Misreadings(now); len(changes) > 0 {
		// A table that was never written takes any schema.
		return t.scanStored(ctx, nil, nil, func(store.Row) error { return &SchemaError{Table: t.Schema.Name, Changes: changes} })
	}
	now.Inherit(old.Shape)
	return nil
}
