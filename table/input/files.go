// Package input turns data files and snapshots into the input of a table's load.
package input

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/spelling"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/table"
)

// Files is the rows of data files, in order. Those of a dated partition are as of that date.
type Files struct {
	Files   []filereader.File
	Options filereader.Options
	// Location is where a partition's day starts. It defaults to UTC.
	Location *time.Location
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
	return filereader.Read(ctx, f.Files, f.Options, func(batch *record.Batch) error {
		return add(table.Piece{
			Bytes: batch.Bytes,
			AsOf:  PartitionDate(filereader.File{Path: batch.File}, f.Location),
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
			err = rows.Reject(err, batch.Text(i))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dateKeys are the usual names of a partition that dates a dump. Others, such as birthday or
// order_date, say nothing about how fresh their rows are.
var dateKeys = []string{"dt", "ds", "pt", "date", "day", "log_date", "stat_date", "snapshot", "snapshot_date"}

// PartitionDate returns the start of the day of the innermost dated partition that file is in, such
// as dt=2024-05-01 or dt=20240501, or else the zero time.
func PartitionDate(file filereader.File, location *time.Location) (date time.Time) {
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
