package table

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table/store"
)

// A backup is JSON Lines: a backupHeader, a backupRow for each row in id order, deleted ones too, and then a backupRow
// that has only End. It names fields rather than numbers them, so that it can be restored under another schema.
const backupFormat = 1

type backupHeader struct {
	Format int    `json:"winnow_backup"`
	ID     string `json:"id"`
	// IDFrom is the fields that make the id, and Families the top-level fields of each family.
	IDFrom   []string            `json:"id_from,omitempty"`
	Families map[string][]string `json:"families"`
	// Checkpoints is where each source had come to. The positions in cells mean nothing without it.
	Checkpoints map[string][]byte `json:"checkpoints,omitempty"`
}

type backupRow struct {
	ID        string       `json:"id,omitempty"`
	Tombstone *backupCell  `json:"tombstone,omitempty"`
	Cells     []backupCell `json:"cells,omitempty"`
	End       bool         `json:"end,omitempty"`
}

type backupCell struct {
	Family string `json:"family,omitempty"`
	// Fields is nil for a deleted cell.
	Fields   json.RawMessage `json:"fields,omitempty"`
	Version  uint64          `json:"version"`
	Time     int64           `json:"time_us,omitempty"`
	Streamed bool            `json:"streamed,omitempty"`
	Source   string          `json:"source,omitempty"`
	Position []byte          `json:"position,omitempty"`
}

func newBackupCell(family string, meta schema.Meta) backupCell {
	return backupCell{Family: family, Version: meta.Version, Time: meta.Time, Streamed: meta.Streamed, Source: meta.Source, Position: meta.Position}
}

func (c *backupCell) meta() schema.Meta {
	return schema.Meta{Version: c.Version, Time: c.Time, Streamed: c.Streamed, Source: c.Source, Position: c.Position, Deleted: c.Fields == nil}
}

// Backup writes all that decides what the table shows and what later writes may change: rows, deletions, each cell's
// precedence, and the places of sources. It leaves out derived cells and the change log. See Restore.
func (t *Table) Backup(ctx context.Context, to io.Writer) error {
	header := t.backupHeader()
	// The places are read before the rows, so that they cover nothing that the rows lack.
	marks, err := t.store.Marks(ctx, checkpointPrefix)
	if err != nil {
		return err
	}
	for name, value := range marks {
		header.Checkpoints[strings.TrimPrefix(name, checkpointPrefix)] = value
	}
	buffered := bufio.NewWriter(to)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(header); err != nil {
		return err
	}
	e := t.newEditor()
	err = t.scanStored(ctx, nil, nil, func(stored store.Row) error {
		row, err := e.backupRow(stored)
		if err != nil || row.Tombstone == nil && row.Cells == nil {
			return err
		}
		return lines.Encode(row)
	})
	if err != nil {
		return err
	}
	if err := lines.Encode(backupRow{End: true}); err != nil {
		return err
	}
	return buffered.Flush()
}

func (t *Table) backupHeader() backupHeader {
	header := backupHeader{
		Format: backupFormat, ID: string(t.Schema.IDField.Name()), Families: map[string][]string{}, Checkpoints: map[string][]byte{},
	}
	for _, number := range t.Schema.Spec.GetIdFrom() {
		header.IDFrom = append(header.IDFrom, string(t.Schema.Message.Fields().ByNumber(protoreflect.FieldNumber(number)).Name()))
	}
	for _, family := range t.Schema.Families {
		for _, field := range family.Fields {
			header.Families[family.Name] = append(header.Families[family.Name], string(field.Name()))
		}
	}
	return header
}

func (e *editor) backupRow(stored store.Row) (row backupRow, err error) {
	if err := e.begin(stored); err != nil {
		return row, err
	}
	t := e.table
	id := t.id(stored.Key)
	row.ID = t.Schema.IDKind.Format(id)
	if e.tombstone.stored {
		row.Tombstone = new(newBackupCell(schema.TombstoneFamily, e.tombstone.meta))
	}
	for i, state := range e.cells {
		if !state.stored {
			continue
		}
		cell := newBackupCell(t.Schema.Families[i].Name, state.meta)
		if state.live() {
			if cell.Fields, err = t.Mapping.AppendJSON(nil, id, state.payload, []int{i}); err != nil {
				return row, err
			}
		}
		row.Cells = append(row.Cells, cell)
	}
	return row, nil
}
