// Package input turns data files and snapshots into the input of a table's load.
package input

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/lake"
	"github.com/winnow-project/winnow/internal/origin"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
	"github.com/winnow-project/winnow/table"
)

// File is a data file. Its size is in bytes.
type File struct {
	Path string
	Size int64

	member *lake.Member
}

// Find lists the data files that paths name. Each is a file, a folder, a glob or a lake table, and must match something.
func Find(paths ...string) ([]File, error) { return FindContext(context.Background(), paths...) }

// FindContext is Find with a context, for a table in a bucket or a catalog.
func FindContext(ctx context.Context, paths ...string) ([]File, error) {
	found, err := origin.List(ctx, paths...)
	files := make([]File, len(found))
	for i, file := range found {
		files[i] = File{Path: file.Path, Size: file.Size, member: file.Member}
	}
	return files, err
}

// Files is the rows of data files, in order. Those of a dated partition, such as dt=2024-05-01, are as of that date.
type Files struct {
	Files   []File
	Options config.FileOptions
	// Location is where a partition's day starts. It defaults to UTC.
	Location *time.Location
	// Known, if set, helps to find a header by the columns that are expected. See [patch.Mapping.Knows].
	Known func(column string) bool
	// Notice, if set, is told of lines and files that were passed over.
	Notice func(message string)
}

// Size implements table.Input.
func (f Files) Size() (size int64) {
	for _, file := range f.Files {
		size += file.Size
	}
	return size
}

// Read implements table.Input.
func (f Files) Read(ctx context.Context, add func(table.Piece) error) error {
	files, dates := make([]filereader.File, len(f.Files)), map[string]time.Time{}
	for i, file := range f.Files {
		files[i] = filereader.File{Path: file.Path, Size: file.Size, Member: file.member}
		dates[file.Path] = dateOf(files[i], f.Location)
	}
	options := filereader.Options{FileOptions: f.Options, Known: f.Known, Notice: f.Notice}
	return filereader.Read(ctx, files, options, func(batch *record.Batch) error {
		return add(table.Piece{
			Bytes: batch.Bytes,
			AsOf:  dates[batch.File],
			Convert: func(converter *patch.Converter, rows *table.Collector) error {
				return convertBatch(batch, converter, rows)
			},
		})
	})
}

func convertBatch(batch *record.Batch, converter *patch.Converter, rows *table.Collector) error {
	for i := range batch.Rows {
		p, err := converter.Record(batch, i)
		if err == nil {
			err = rows.Add(p)
		} else if _, bad := errors.AsType[*record.Error](err); bad {
			batch.Recycle = nil // The error may refer to the row.
			err = rows.Reject(err, batch.Text(i))
		}
		if err != nil {
			return err
		}
	}
	if batch.Recycle != nil {
		batch.Recycle()
	}
	return nil
}

// dateKeys are the usual names of a partition that dates a dump. Others, such as birthday or
// order_date, say nothing about how fresh their rows are.
var dateKeys = []string{"dt", "ds", "pt", "date", "day", "log_date", "stat_date", "snapshot", "snapshot_date"}

// PartitionDate returns the start of the day of the innermost dated partition that a file is in, such
// as dt=2024-05-01 or dt=20240501, or else the zero time.
func PartitionDate(path string, location *time.Location) time.Time {
	return dateOf(filereader.File{Path: path}, location)
}

func dateOf(file filereader.File, location *time.Location) (date time.Time) {
	if location == nil {
		location = time.UTC
	}
	for _, partition := range file.Partitions() {
		if !slices.Contains(dateKeys, strings.ToLower(partition.Key)) {
			continue
		}
		for _, layout := range []string{time.DateOnly, "20060102"} {
			if parsed, err := time.Parse(layout, partition.Value); err == nil {
				date = spelling.StartOfDay(parsed, location)
			}
		}
	}
	return date
}
