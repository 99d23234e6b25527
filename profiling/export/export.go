// Package export writes the members of an audience as CSV, JSON Lines, Parquet or portable Roaring.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/xxid"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	idColumn  = "xxid"
	armColumn = "arm"
)

// Options say what an export holds.
type Options struct {
	// Format is one of Formats. The default is csv.
	Format string
	// Columns names tags whose values become columns.
	Columns []string
	// Split adds the column `arm`, unless Arm picks the one arm to export.
	Split *Split
	Arm   string
}

// Result says what was written.
type Result struct {
	Rows int `json:"rows"`
	// Escaped counts the CSV cells that were given a leading ' so that a spreadsheet does not run them as formulas.
	Escaped int `json:"escaped,omitempty"`
}

// encoder writes one format. A row has a list of values for each column after the id.
type encoder interface {
	add(id xxid.ID, values [][]string) error
	finish(ctx context.Context, result *Result) error
}

var encoders = map[string]func(w io.Writer, columns []string) (encoder, error){
	"csv":       func(w io.Writer, columns []string) (encoder, error) { return newCSV(w, columns, true) },
	"csv-raw":   func(w io.Writer, columns []string) (encoder, error) { return newCSV(w, columns, false) },
	"jsonl":     func(w io.Writer, columns []string) (encoder, error) { return newJSONLines(w, columns, false), nil },
	"parquet":   newParquet,
	"roaring":   func(w io.Writer, columns []string) (encoder, error) { return newRoaring(w, columns, false) },
	"roaring64": func(w io.Writer, columns []string) (encoder, error) { return newRoaring(w, columns, true) },
}

// Formats lists the formats.
func Formats() []string { return slices.Sorted(maps.Keys(encoders)) }

// Validate finds the faults that do not depend on a run.
func (o Options) Validate() error {
	if _, err := config.Lookup("format", encoders, cmp.Or(o.Format, "csv")); err != nil {
		return err
	}
	if o.Arm != "" {
		if err := o.Split.checkArm(o.Arm); err != nil {
			return err
		}
	}
	seen := map[string]bool{}
	for _, column := range o.columns() {
		if seen[strings.ToLower(column)] {
			return fmt.Errorf("the export would have two columns named %s", column)
		}
		seen[strings.ToLower(column)] = true
	}
	return nil
}

func (o Options) showsArm() bool { return o.Split != nil && o.Arm == "" }

func (o Options) columns() []string {
	columns := append([]string{idColumn}, o.Columns...)
	if o.showsArm() {
		columns = append(columns, armColumn)
	}
	return columns
}

// Write exports one row for each member, in order of id.
func Write(ctx context.Context, w io.Writer, members *runs.Members, options Options) (Result, error) {
	rows, err := members.Rows(ctx, options.Columns...)
	if err != nil {
		return Result{}, err
	}
	return WriteRows(ctx, w, rows.All, options)
}

// WriteRows exports rows that have a value for each of the options' columns.
func WriteRows(ctx context.Context, w io.Writer, rows iter.Seq[runs.Row], options Options) (result Result, err error) {
	if err := options.Validate(); err != nil {
		return result, err
	}
	out, err := encoders[cmp.Or(options.Format, "csv")](w, options.columns())
	if err != nil {
		return result, err
	}
	if closer, ok := out.(io.Closer); ok {
		defer func() { err = errors.Join(err, closer.Close()) }()
	}
	for row := range rows {
		if options.Split != nil {
			arm := options.Split.Arm(row.ID.String())
			if options.showsArm() {
				row.Values = append(row.Values, []string{arm})
			} else if arm != options.Arm {
				continue
			}
		}
		if err := cmp.Or(ctx.Err(), out.add(row.ID, row.Values)); err != nil {
			return result, err
		}
		result.Rows++
	}
	err = out.finish(ctx, &result)
	return result, err
}
