// Package filereader reads data files into records: CSV and TSV, Hive's delimited text, JSON, Parquet, ORC and Excel workbooks.
package filereader

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/schema/record"
)

const (
	// MaxRowBytes limits one row of a text file, and the values of one row that are read from a Parquet file.
	MaxRowBytes = 16 << 20
	// MaxColumns limits the columns of a file, and the keys of its JSON objects when they become columns.
	MaxColumns = 10_000
	// MaxNesting limits how deep the JSON of a source may nest.
	MaxNesting = 64
	// MaxStructFields is the most keys that nested objects may have, in all, and be a struct.
	MaxStructFields = 200

	// BatchBytes is about how much text a batch holds.
	BatchBytes = 1 << 20
	batchCells = 32 << 10
)

var (
	errRowTooLong  = fmt.Errorf("a row is longer than %d MiB; look for a quote or bracket that is never closed", MaxRowBytes>>20)
	errRowTooLarge = fmt.Errorf("a row is longer than %d MiB; export the file without its largest values", MaxRowBytes>>20)
)

// Read passes the rows of files to yield, in order. Yield may keep a batch, or hand it to another
// goroutine. A row that is malformed, but whose end is certain, comes with its Err set.
func Read(ctx context.Context, files []File, options Options, yield func(*record.Batch) error) error {
	r, err := NewReader(options)
	if err != nil {
		return err
	}
	defer r.Close()
	empty := 0
	for _, file := range files {
		found, err := r.Read(ctx, file, yield)
		if err != nil {
			return err
		}
		if found.Format == Empty {
			empty++
		}
	}
	if empty > 0 && empty == len(files) {
		return AllEmpty(files[0].Path)
	}
	if empty > 0 {
		r.Notice(fmt.Sprintf("%d of the %d files are empty", empty, len(files)))
	}
	return nil
}

// AllEmpty is the error for files of which none has a row. Path is the first.
func AllEmpty(path string) error {
	return fmt.Errorf("%s is empty; check the export that wrote it", path)
}

// Reader reads files one at a time, and tells how each is written.
type Reader struct {
	*settings
	db     *duckdb.DB // nil until a Parquet file needs it
	shapes map[memberShape][]Column
	// deletedKeys holds the select list for a file of deleted values, by its path and its keys.
	deletedKeys map[[2]string]string
}

// NewReader checks the options, and returns a reader that must be closed.
func NewReader(options Options) (*Reader, error) {
	s, err := options.parse()
	return &Reader{settings: s, shapes: map[memberShape][]Column{}, deletedKeys: map[[2]string]string{}}, err
}

// Close frees what the reader holds.
func (r *Reader) Close() {
	if r.db != nil {
		r.db.Close()
	}
}

// Form is how a file is written.
type Form struct {
	Format      Format `json:"format,omitempty"`
	Compression string `json:"compression,omitempty"`
	Delimiter   rune   `json:"delimiter,omitempty"`
	Header      bool   `json:"header,omitempty"`
	DecimalMark byte   `json:"decimal_mark,omitempty"`
	NullMark    bool   `json:"null_mark,omitempty"`
	// Untidy is set if DuckDB, at its strictest, would not read the same rows.
	Untidy bool `json:"untidy,omitempty"`
	// TextOptions are those of DuckDB's read_csv, for a file in the format Table that is not Parquet.
	TextOptions string `json:"text_options,omitempty"`
	// ORCSchema is equal for ORC files that store the same columns.
	ORCSchema string `json:"orc_schema,omitempty"`
}

// Column is a column of delimited text or of a Parquet file.
type Column struct {
	Name   string
	Stored string // its type in a Parquet file, in DuckDB's words
	Padded bool   // some cell has spaces to drop
	// From is the SQL that gives a table's column, unless its file has it as it is or it is a Folder.
	From string
	// Folder is set for a table's column whose value is one of the file's Partitions.
	Folder bool
}

// Findings are what reading a file has shown, even if it has no rows.
type Findings struct {
	Form
	Columns []Column
	// Shared holds what all the file's batches share, such as its key=value folders.
	Shared *record.Batch
}

// Read is the package's Read for one file, which may be empty.
func (r *Reader) Read(ctx context.Context, file File, yield func(*record.Batch) error) (Findings, error) {
	one := newReader(r, file, yield)
	if err := one.read(ctx); err != nil || one.in.format == Empty {
		return Findings{}, err
	}
	found := Findings{Columns: one.stored, Shared: &one.batch, Form: Form{
		Format: one.in.format, Compression: one.in.compression, Untidy: one.in.untidy, Header: one.hasHeader,
		Delimiter: one.found.delimiter, NullMark: one.found.nullMark, DecimalMark: one.batch.Style.DecimalMark, TextOptions: one.textOptions,
		ORCSchema: one.orcSchema,
	}}
	for i, padded := range one.trimmed {
		found.Columns = append(found.Columns, Column{Name: one.batch.Columns[i].Name, Padded: padded})
	}
	return found, nil
}

// reader reads one file.
type reader struct {
	*Reader
	file  File
	local string // its path on this machine
	in    *input
	yield func(*record.Batch) error
	// batch holds what all the file's batches share, and the rows not yet passed on.
	batch    record.Batch
	reported int64
	// What reading has shown: of delimited text, and the columns of a Parquet file.
	found       dialect
	hasHeader   bool
	trimmed     []bool
	stored      []Column
	textOptions string
	orcSchema   string
}

func newReader(shared *Reader, file File, yield func(*record.Batch) error) *reader {
	r := &reader{Reader: shared, file: file, yield: yield, batch: record.Batch{File: file.Path, Style: shared.style}}
	if file.Member != nil { // Its partitions are among its columns.
		return r
	}
	for _, partition := range file.Partitions() {
		r.batch.FolderColumns = append(r.batch.FolderColumns, record.Column{Name: partition.Key})
		r.batch.FolderCells = append(r.batch.FolderCells, record.Cell{Text: partition.Value, Null: partition.IsNull()})
	}
	return r
}

// placedError is an error that needs no file name put before it.
type placedError struct{ error }

func (e placedError) Unwrap() error { return e.error }

// errorAt names the line at which the rest of the file cannot be read.
func (r *reader) errorAt(line int64, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short; copy or export it again")
	}
	return placedError{fmt.Errorf("%s:%d: %s", r.file.Path, line, err.Error())}
}

func (r *reader) read(ctx context.Context) (err error) {
	var release func()
	if r.local, release, err = blob.Fetch(ctx, r.file.Path); err != nil {
		return err
	}
	defer release()
	if r.file.Member != nil {
		r.in = &input{}
		return r.finish(ctx, r.readMember(ctx))
	}
	if r.in, err = open(r.local, r.settings); errors.Is(err, io.ErrUnexpectedEOF) {
		return r.errorAt(1, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	defer r.in.close()
	if len(r.rowsAt) > 0 && r.in.format != JSON && r.in.format != Empty {
		return fmt.Errorf("%s is not JSON, so rows_at does not apply to it", r.file.Path)
	}
	if r.Sheet != "" && r.in.sheet == nil && r.in.format != Empty {
		return fmt.Errorf("%s is not a workbook, so sheet does not apply to it", r.file.Path)
	}
	switch r.in.format {
	case Empty, Table:
	case Parquet:
		err = r.readParquet(ctx)
	case ORC:
		err = r.readORC(ctx)
	case JSON:
		err = r.readJSON(ctx)
	case CSV, Hive:
		err = r.readDelimited(ctx)
	}
	return r.finish(ctx, err)
}

// finish passes on the last rows unless reading has failed, and names the file in an error.
func (r *reader) finish(ctx context.Context, err error) error {
	if err == nil {
		err = r.flush(ctx, r.file.Size)
	}
	if placed, ok := errors.AsType[placedError](err); ok {
		return placed.error
	} else if err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	return nil
}

// flush passes on the rows gathered so far, which reach to offset in the stored file.
func (r *reader) flush(ctx context.Context, offset int64) error {
	if err := ctx.Err(); err != nil {
		return placedError{err}
	}
	if len(r.batch.Rows) == 0 && offset == r.reported {
		r.batch.Recycle = nil
		return nil
	}
	batch := r.batch
	batch.Bytes, r.reported = offset-r.reported, offset
	if r.batch.Rows, r.batch.Recycle = nil, nil; batch.Recycle == nil {
		r.batch.Rows = make([]record.Row, 0, len(batch.Rows)+len(batch.Rows)/8)
	}
	if err := r.yield(&batch); err != nil {
		return placedError{err}
	}
	return nil
}
