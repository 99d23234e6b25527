package filereader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/record"
)

// layoutVersion changes whenever the same files would give another Layout.
const layoutVersion = 4

// Source is what the user says of a set of files.
type Source struct {
	config.FileOptions
	// Columns gives the types of some columns. The others are inferred.
	Columns map[string]string `json:"columns,omitempty"`
}

// Layout is all that is needed to query a source's files. It survives encoding as JSON.
type Layout struct {
	Version int          `json:"version"`
	Source  Source       `json:"source"`
	Files   []FileLayout `json:"files"`
	Columns []Column     `json:"columns"`
	Notices []string     `json:"notices,omitempty"`
}

// Column is a column of a source.
type Column struct {
	Name string `json:"name"`
	// Type is DuckDB's name for it.
	Type string `json:"type"`
	// Note says why the column is text, if it began as something else.
	Note string `json:"note,omitempty"`
}

// FileLayout is what reading one file has shown.
type FileLayout struct {
	File
	Format      format `json:"format,omitempty"`
	Compression string `json:"compression,omitempty"`
	Delimiter   rune   `json:"delimiter,omitempty"`
	Header      bool   `json:"header,omitempty"`
	DecimalMark byte   `json:"decimal_mark,omitempty"`
	NullMark    bool   `json:"null_mark,omitempty"`
	// Untidy files are queried through a copy.
	Untidy   bool         `json:"untidy,omitempty"`
	LongRows bool         `json:"long_rows,omitempty"`
	Columns  []FileColumn `json:"columns,omitempty"`
	Notices  []string     `json:"notices,omitempty"`
}

// FileColumn is a column of one file.
type FileColumn struct {
	*Shape
	// Stored is the type of a Parquet column.
	Stored string `json:"stored,omitempty"`
	// Padded is set if some cell has spaces to drop.
	Padded bool `json:"padded,omitempty"`
	// Folder is set if the value comes from a key=value folder.
	Folder bool `json:"folder,omitempty"`
}

// Infer reads files whole, checks every row, and types their columns. Previous may be nil, or an
// earlier Layout: the files that it covers and that have not changed are not read again.
func Infer(ctx context.Context, files []File, source Source, previous *Layout) (*Layout, error) {
	if len(files) == 0 {
		return nil, errors.New("the source has no files")
	}
	declared, err := source.declaredTypes()
	if err != nil {
		return nil, err
	}
	s, err := source.settings()
	if err != nil {
		return nil, err
	}
	known := previous.filesFor(source)
	layout := &Layout{Version: layoutVersion, Source: source, Files: make([]FileLayout, len(files))}
	var changed []int
	for i, file := range files {
		if old, ok := known[file.Path]; ok && file.SameVersion(old.File) {
			layout.Files[i] = old
		} else {
			changed = append(changed, i)
		}
	}
	err = inParallel(ctx, changed, func(ctx context.Context, db *duck, i int) (err error) {
		layout.Files[i], err = inferFile(ctx, files[i], *s, db, declared)
		return err
	})
	if err != nil {
		return nil, err
	}
	columns, err := layout.resolve()
	if err != nil {
		return nil, err
	}
	layout.describe(columns)
	return layout, nil
}

// inParallel runs work on each of indexes, with a database for each core.
func inParallel(ctx context.Context, indexes []int, work func(context.Context, *duck, int) error) error {
	queue := make(chan int, len(indexes))
	for _, i := range indexes {
		queue <- i
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(indexes)) {
		group.Go(func() error {
			var db duck
			defer db.close()
			for i := range queue {
				if err := work(ctx, &db, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (s Source) declaredTypes() (map[string]columnType, error) {
	types := map[string]columnType{}
	for _, name := range slices.Sorted(maps.Keys(s.Columns)) {
		declared, err := parseType(s.Columns[name])
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
		types[strings.ToLower(name)] = declared
	}
	return types, nil
}

func (s Source) settings() (*settings, error) {
	return Options{FileOptions: s.FileOptions, Known: func(column string) bool {
		for name := range s.Columns {
			if strings.EqualFold(name, column) {
				return true
			}
		}
		return false
	}}.parse()
}

// fingerprint is equal for equal sources.
func (s Source) fingerprint() string {
	text, _ := json.Marshal(s) // it holds only text, numbers and truth values
	return string(text)
}

// filesFor returns the files of l by path, if they were read as source would have them read.
func (l *Layout) filesFor(source Source) map[string]FileLayout {
	files := map[string]FileLayout{}
	if l != nil && l.Version == layoutVersion && l.Source.fingerprint() == source.fingerprint() {
		for _, file := range l.Files {
			files[file.Path] = file
		}
	}
	return files
}

func inferFile(ctx context.Context, file File, s settings, db *duck, declared map[string]columnType) (FileLayout, error) {
	layout := FileLayout{File: file}
	s.Notice = func(message string) { layout.Notices = append(layout.Notices, message) }
	profiler := Profiler{declared: declared}
	r := newReader(file, &s, db, func(batch *record.Batch) error {
		for i := range batch.Rows {
			layout.LongRows = layout.LongRows || len(batch.Rows[i].Raw) > batchBytes/2
		}
		return profiler.Add(batch)
	})
	// Parquet knows its types, so only a column that must change its type is read.
	r.wantsParquetColumn = func(column parquetColumn) bool {
		want, ok := declared[strings.ToLower(column.name)]
		return ok && want.kind != KindText && want.String() != column.sqlType
	}
	if err := r.read(ctx); err != nil || r.in.format == formatEmpty {
		return layout, err
	}
	layout.Format, layout.Compression, layout.Untidy = r.in.format, r.in.compression, r.in.untidy
	layout.Delimiter, layout.Header, layout.DecimalMark = r.found.delimiter, r.hasHeader, r.batch.Style.DecimalMark
	layout.NullMark = r.found.nullMark
	for _, column := range r.stored {
		layout.Columns = append(layout.Columns, FileColumn{Shape: profiler.Row.field(column.name), Stored: column.sqlType})
	}
	for i, padded := range r.trimmed {
		layout.Columns = append(layout.Columns, FileColumn{Shape: profiler.Row.field(r.batch.Columns[i].Name), Padded: padded})
	}
	if layout.Format == formatJSON {
		for _, shape := range profiler.Row.Fields {
			layout.Columns = append(layout.Columns, FileColumn{Shape: shape})
		}
	}
	own := len(profiler.Row.Fields)
	if own == 0 {
		return layout, nil
	}
	err := profiler.AddFolders(&r.batch)
	for _, shape := range profiler.Row.Fields[own:] {
		layout.Columns = append(layout.Columns, FileColumn{Shape: shape, Folder: true})
	}
	return layout, err
}
