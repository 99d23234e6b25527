// Package record holds rows as they come from a file or a stream, before they meet a schema.
package record

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/schema/spelling"
)

// Kind says what the text of a column's cells is.
type Kind uint8

// The kinds of column.
const (
	Text   Kind = iota // as a person or a spreadsheet wrote it
	Plain              // a typed number, time or truth value, printed by a program
	JSON               // a list, struct or map
	Binary             // raw bytes
)

// BinaryKey is the one key of an object that stands for bytes, in base64, within a JSON cell.
const BinaryKey = "$base64"

// Column names one cell of every row.
type Column struct {
	Name string
	Kind Kind
}

// Cell is one value of a row.
type Cell struct {
	Text string
	Null bool
}

// Row is a JSON object, in Raw, or a row of cells.
type Row struct {
	// Line is where the row starts, from 1. In a Parquet file it is the row's number.
	Line int64
	// Raw is the row as it was written, in UTF-8 and with no line end. Parquet rows have none.
	Raw   []byte
	Cells []Cell
	// Err is set if the row could not be divided into cells.
	Err *Error
}

// Batch is consecutive rows of one file. It shares no mutable state with other batches.
type Batch struct {
	File string
	// Columns is nil if the rows are JSON objects.
	Columns []Column
	Rows    []Row
	// FolderColumns and FolderCells come from the key=value folders that the file is in.
	FolderColumns []Column
	FolderCells   []Cell
	Style         spelling.Style
	// NullText lists the strings that mean null as the value of a JSON row's own key.
	NullText []string
	// Bytes is this batch's share of the stored file's size.
	Bytes int64
	// Recycle, unless nil, may be called once nothing refers to the rows any more. It saves memory being allocated for a later batch.
	Recycle func()
}

// Place names row i for a message.
func (b *Batch) Place(i int) string {
	if row := &b.Rows[i]; row.Raw == nil {
		return fmt.Sprintf("%s, row %d", b.File, row.Line)
	}
	return fmt.Sprintf("%s:%d", b.File, b.Rows[i].Line)
}

// Text returns row i as it was written or, if it was not text, as name=value pairs.
func (b *Batch) Text(i int) string {
	row := &b.Rows[i]
	if row.Raw != nil {
		return string(row.Raw)
	}
	var pairs []string
	for c, cell := range row.Cells {
		if !cell.Null {
			pairs = append(pairs, b.Columns[c].Name+"="+strconv.Quote(cell.Text))
		}
	}
	return strings.Join(pairs, " ")
}
