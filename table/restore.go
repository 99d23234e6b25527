package table

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table/store"
)

// restoringMark is set while a restore has begun and not ended, so that it may be run again.
const restoringMark = "restoring"

// RestoreResult counts what a backup held.
type RestoreResult struct {
	Rows    int64 `json:"rows"`
	Deleted int64 `json:"deleted"`
	// UnknownColumns counts the values of each field that the schema no longer has.
	UnknownColumns map[string]int64 `json:"unknown_columns"`
}

// Restore fills a table that was never written from what Backup wrote, under any schema that the values fit. Fields go
// by name. A cell that gathers fields from several takes the precedence of the strongest, so that no older load wins
// where it would not have before. The whole backup is checked before anything is written.
func (t *Table) Restore(ctx context.Context, backup io.ReadSeeker) (*RestoreResult, error) {
	if err := t.checkRestorable(ctx); err != nil {
		return nil, err
	}
	if _, err := t.readBackup(ctx, backup, func([]restoredRow) error { return nil }); err != nil {
		return nil, err
	}
	if err := t.setMark(ctx, restoringMark, []byte("yes")); err != nil {
		return nil, err
	}
	r, err := t.readBackup(ctx, backup, func(rows []restoredRow) error { return t.writeRestored(ctx, rows) })
	if err != nil {
		return nil, err
	}
	marks := map[string][]byte{restoringMark: nil}
	for name, value := range r.header.Checkpoints {
		marks[checkpointPrefix+name] = value
	}
	r.result.UnknownColumns = r.converter.Unknown()
	delete(r.result.UnknownColumns, r.header.ID)
	return &r.result, t.compareAndSwap(ctx, nil, marks, nil)
}

func (t *Table) checkRestorable(ctx context.Context) error {
	if begun, err := t.mark(ctx, restoringMark); err != nil || begun != nil {
		return err
	}
	return t.scanStored(ctx, nil, nil, func(store.Row) error {
		return fmt.Errorf("table %s has been written to, and a backup is restored only into a new table", t.Schema.Name)
	})
}

// restoredRow is a row of a backup, in the table's own families.
type restoredRow struct {
	key       []byte
	tombstone cellState
	cells     []cellState
}

// backupReader is one pass over a backup.
type backupReader struct {
	table     *Table
	header    backupHeader
	heirs     map[string][]int // by family of the backup, those of the table that have its fields
	converter *patch.Converter
	result    RestoreResult
}

// readBackup passes on the rows in pages.
func (t *Table) readBackup(ctx context.Context, backup io.ReadSeeker, visit func([]restoredRow) error) (*backupReader, error) {
	if _, err := backup.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	r, lines := &backupReader{table: t, converter: t.Mapping.NewConverter()}, json.NewDecoder(bufio.NewReader(backup))
	if err := r.readHeader(lines); err != nil {
		return nil, err
	}
	page := map[string]restoredRow{}
	for line := 2; ctx.Err() == nil; line++ {
		var row backupRow
		err := lines.Decode(&row)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, errors.New("the backup is cut short, as it has no last line of {\"end\":true}; take it again")
		}
		if err == nil && !row.End {
			page[row.ID], err = r.convert(row)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the backup: %w", line, err)
		}
		if len(page) == pageRows || row.End {
			if err := visit(slices.Collect(maps.Values(page))); err != nil || row.End {
				return r, err
			}
			clear(page)
		}
	}
	return nil, ctx.Err()
}

func (r *backupReader) readHeader(lines *json.Decoder) error {
	if err := lines.Decode(&r.header); err != nil || r.header.Format == 0 {
		return errors.New("the file is not one that `winnow table backup` wrote; for files of rows, use `winnow table load`")
	}
	if err := version.CheckFormat("the backup", r.header.Format, backupFormat); err != nil {
		return err
	}
	now := r.table.backupHeader()
	otherID := !slices.Equal(now.IDFrom, r.header.IDFrom)
	r.heirs = map[string][]int{}
	for family, fields := range r.header.Families {
		for _, field := range fields {
			otherID = otherID || field == now.ID
			if target, kept := r.table.Mapping.Target(field); kept && target.Family != "" {
				r.heirs[family] = append(r.heirs[family], r.table.Schema.FamilyIndex(target.Family))
			}
		}
	}
	if otherID {
		return errors.New("the table now takes its id from other fields, so the backup's deletions are of ids that it does not have; " +
			"to carry over the rows alone, use `winnow table scan` under the old schema, and `winnow table load`")
	}
	return nil
}

func (r *backupReader) convert(row backupRow) (restoredRow, error) {
	t := r.table
	id, err := t.Schema.IDKind.Parse(row.ID)
	if err != nil {
		return restoredRow{}, err
	}
	if spelled := t.Schema.IDKind.Format(id); spelled != row.ID {
		return restoredRow{}, fmt.Errorf("id %q would become %s, which may be another row's; keep the id a string", row.ID, spelled)
	}
	restored := restoredRow{key: t.key(id), cells: make([]cellState, len(t.Schema.Families))}
	for _, cell := range row.Cells {
		if err := r.addCell(restored.cells, id, cell); err != nil {
			return restored, fmt.Errorf("row %s: %w", row.ID, err)
		}
	}
	if row.Tombstone != nil {
		restored.tombstone.inherit(row.Tombstone.meta())
		r.result.Deleted++
	} else if slices.ContainsFunc(restored.cells, func(c cellState) bool { return c.live() }) {
		r.result.Rows++
	}
	return restored, nil
}

// addCell shares a cell of the backup out among the table's families.
func (r *backupReader) addCell(cells []cellState, id schema.ID, cell backupCell) error {
	for _, family := range r.heirs[cell.Family] { // also where it has no value, or is deleted
		cells[family].inherit(cell.meta())
	}
	if cell.Fields == nil {
		return nil
	}
	p, err := r.converter.JSONWithID(id, cell.Fields)
	if err != nil {
		return err
	}
	for family, familyPatch := range p.Families {
		if familyPatch == nil {
			continue
		}
		cells[family].inherit(cell.meta())
		if cells[family].payload, err = r.table.Mapping.Apply(nil, family, cells[family].payload, familyPatch); err != nil {
			return err
		}
	}
	return nil
}

// inherit gives a cell the stronger of its own precedence and another's. It is deleted only if both are.
func (c *cellState) inherit(other schema.Meta) {
	if !c.stored {
		c.stored, c.dirty, c.meta = true, true, other
		return
	}
	own := c.meta
	later := other.Time > own.Time
	if other.Source == own.Source && len(other.Position) > 0 && len(own.Position) > 0 {
		later = bytes.Compare(other.Position, own.Position) > 0
	}
	if other.Streamed && !own.Streamed || other.Streamed == own.Streamed && later {
		c.meta = other
	}
	c.meta.Time, c.meta.Version, c.meta.Deleted = max(own.Time, other.Time), max(own.Version, other.Version), own.Deleted && other.Deleted
}

func (t *Table) writeRestored(ctx context.Context, rows []restoredRow) error {
	keys := make([][]byte, len(rows))
	for i := range rows {
		keys[i] = rows[i].key
	}
	e := t.newEditor()
	return t.compareAndSwap(ctx, keys, nil, func(i int, stored store.Row) (store.Update, error) {
		if err := e.begin(stored); err != nil {
			return store.Update{}, err
		}
		e.tombstone = rows[i].tombstone
		copy(e.cells, rows[i].cells)
		return e.finish(false), nil
	})
}
