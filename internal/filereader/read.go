// Package filereader reads data files: CSV and TSV, Hive's delimited text, JSON and Parquet.
//
// Read streams rows for loads. Infer checks the same stream to type a source's columns, and gives
// a Layout, from which DuckDB queries the files with nothing left for it to guess.
package filereader

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/winnow-project/winnow/schema/record"
)

const (
	// MaxRowBytes limits one row of a text file, and the values of one row that are read from a Parquet file.
	MaxRowBytes = 16 << 20
	// MaxColumns limits the columns of a file, and the keys of its JSON objects when they become columns.
	MaxColumns = 10_000

	batchBytes = 1 << 20
	batchCells = 32 << 10
)

var (
	errRowTooLong  = fmt.Errorf("a row is longer than %d MiB; look for a quote or bracket that is never closed", MaxRowBytes>>20)
	errRowTooLarge = fmt.Errorf("a row is longer than %d MiB; export the file without its largest values", MaxRowBytes>>20)
)

// Read passes the rows of files to yield, in order. Yield may keep a batch, or hand it to another
// goroutine. A row that is malformed, but whose end is certain, comes with its Err set.
func Read(ctx context.Context, files []File, options Options, yield func(*record.Batch) error) error {
	s, err := options.parse()
	if err != nil {
		return err
	}
	var db duck
	defer db.close()
	empty := 0
	for _, file := range files {
		r := newReader(file, s, &db, yield)
		if err := r.read(ctx); err != nil {
			return err
		}
		if r.in.format == formatEmpty {
			empty++
		}
	}
	if empty > 0 && empty == len(files) {
		return errAllEmpty(files[0].Path)
	}
	if empty > 0 {
		s.Notice(fmt.Sprintf("%d of the %d files are empty", empty, len(files)))
	}
	return nil
}

func errAllEmpty(path string) error {
	return fmt.Errorf("%s is empty; check the export that wrote it", path)
}

// reader reads one file.
type reader struct {
	*settings
	file  File
	db    *duck
	in    *input
	yield func(*record.Batch) error
	// batch holds what all the file's batches share, and the rows not yet passed on.
	batch    record.Batch
	reported int64
	// What reading has shown: of delimited text, and the columns of a Parquet file.
	found     dialect
	hasHeader bool
	trimmed   []bool
	stored    []parquetColumn
	// wantsParquetColumn, if set, picks the Parquet columns to read.
	wantsParquetColumn func(parquetColumn) bool
}

func newReader(file File, s *settings, db *duck, yield func(*record.Batch) error) *reader {
	r := &reader{settings: s, file: file, db: db, yield: yield, batch: record.Batch{File: file.Path, Style: s.style}}
	for _, partition := range file.Partitions() {
		null := partition.Value == nullPartition || partition.Value == ""
		r.batch.FolderColumns = append(r.batch.FolderColumns, record.Column{Name: partition.Key})
		r.batch.FolderCells = append(r.batch.FolderCells, record.Cell{Text: partition.Value, Null: null})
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
	if r.in, err = open(r.file.Path, r.settings); errors.Is(err, io.ErrUnexpectedEOF) {
		return r.errorAt(1, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	defer r.in.close()
	if len(r.rowsAt) > 0 && r.in.format != formatJSON && r.in.format != formatEmpty {
		return fmt.Errorf("%s is not JSON, so rows_at does not apply to it", r.file.Path)
	}
	switch r.in.format {
	case formatEmpty:
	case formatParquet:
		err = r.readParquet(ctx)
	case formatJSON:
		err = r.readJSON(ctx)
	case formatCSV, formatHive:
		err = r.readDelimited(ctx)
	}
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
		return nil
	}
	batch := r.batch
	batch.Bytes, r.reported = offset-r.reported, offset
	r.batch.Rows = make([]record.Row, 0, len(batch.Rows)+len(batch.Rows)/8)
	if err := r.yield(&batch); err != nil {
		return placedError{err}
	}
	return nil
}
