package sstio

import (
	"bytes"
	"fmt"

	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/schema"
)

// A Part writes a run of an export's rows, among which no other part has any. Each goroutine needs its own.
type Part struct {
	table    *schema.Table
	files    *fileWriter
	surveyor surveyor
	err      error

	batch        rocks.Batch
	batchLastKey []byte
	lastKey      []byte
	row          Row
	rowStart     int // In the batch.
	rowLastKey   []byte
}

// NewPart returns a part of the export. Parts may come in any order, and must be idle when Commit is called.
func (w *Writer) NewPart() *Part {
	part := &Part{table: w.table, files: w.files, surveyor: surveyor{budget: budgetOf(w.table), families: newFamilyNames()}}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.parts = append(w.parts, part)
	return part
}

// Add is like [Writer.Add].
func (p *Part) Add(key, value []byte) error {
	if p.err != nil {
		return p.err
	}
	if err := p.add(key, value); err != nil && p.err == nil {
		p.err = fmt.Errorf("table %s: at key %s: %w", p.table.Name, quoteKey(key), err)
	}
	return p.err
}

func (p *Part) add(key, value []byte) error {
	if bytes.Compare(key, p.lastKey) <= 0 {
		return fmt.Errorf("out of order after key %s", quoteKey(p.lastKey))
	}
	p.lastKey = append(p.lastKey[:0], key...)
	id, family, err := p.table.IDKind.SplitKey(key)
	if err != nil {
		return err
	}
	if !bytes.Equal(id, p.row.ID) {
		p.finishRow(p.files.batchBytes)
		p.row.reset(id)
		if err := p.table.IDKind.Check(id); err != nil {
			return err
		}
	}
	meta, payload, err := schema.SplitCell(value)
	if err != nil {
		return err
	}
	if shown, err := p.row.shows(family, meta); !shown {
		return err
	}
	number, derived, err := p.surveyor.families.lookUp(family)
	p.row.count(derived, payload)
	if p.batch == nil {
		p.batch = p.files.newBatch()
	}
	var stored []byte
	p.rowLastKey, stored = p.batch.Add(key, value)
	p.row.cells = append(p.row.cells, cell{number, stored[len(value)-len(payload):]})
	return err
}

// finishRow also starts a file, once the batch has so many bytes.
func (p *Part) finishRow(fileBytes int) {
	if p.row.exists {
		p.surveyor.add(&p.row)
		p.batchLastKey = p.rowLastKey
	} else {
		p.batch = p.batch[:p.rowStart]
	}
	if len(p.batch) >= fileBytes {
		p.err = p.files.start(p.batch, p.batchLastKey)
		p.batch, p.batchLastKey, p.rowLastKey = nil, nil, nil
	}
	p.rowStart = len(p.batch)
}

// Finish writes what the part still holds, which frees its memory before Commit would.
func (p *Part) Finish() error {
	if p.err == nil {
		p.finishRow(1)
		p.row, p.batch = Row{}, nil
	}
	return p.err
}
