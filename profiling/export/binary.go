package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/scratch"
	"github.com/winnow-project/winnow/profiling/xxid"
)

// parquetEncoder writes JSON Lines to a temporary folder, and has DuckDB convert them.
type parquetEncoder struct {
	*jsonLinesEncoder
	to      io.Writer
	dir     *scratch.Dir
	lines   *os.File
	several []bool // for each column after the id, whether some row has several values
}

func newParquet(w io.Writer, columns []string) (encoder, error) {
	dir, err := scratch.New("export")
	if err != nil {
		return nil, err
	}
	lines, err := os.Create(filepath.Join(dir.Path, "rows.jsonl"))
	if err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return &parquetEncoder{newJSONLines(lines, columns, true), w, dir, lines, make([]bool, len(columns)-1)}, nil
}

func (e *parquetEncoder) add(id xxid.ID, values [][]string) error {
	for i, list := range values {
		e.several[i] = e.several[i] || len(list) > 1
	}
	return e.jsonLinesEncoder.add(id, values)
}

func (e *parquetEncoder) finish(ctx context.Context, result *Result) error {
	if err := e.jsonLinesEncoder.finish(ctx, result); err != nil {
		return err
	}
	db, err := duckdb.Open(map[string]string{"temp_directory": e.dir.Path})
	if err != nil {
		return err
	}
	defer db.Close()
	types, selected := []string{idColumn + ": 'VARCHAR'"}, []string{idColumn}
	for i, several := range e.several {
		name := duckdb.QuoteName(e.columns[i+1])
		types = append(types, name+": 'VARCHAR[]'")
		if !several {
			name += "[1] AS " + name
		}
		selected = append(selected, name)
	}
	converted := filepath.Join(e.dir.Path, "rows.parquet")
	err = db.Exec(ctx, fmt.Sprintf("COPY (SELECT %s FROM read_json(%s, format = 'newline_delimited', columns = {%s})) TO %s",
		strings.Join(selected, ", "), duckdb.Quote(e.lines.Name()), strings.Join(types, ", "), duckdb.Quote(converted)))
	if err != nil {
		return err
	}
	file, err := os.Open(converted)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(e.to, file)
	return err
}

func (e *parquetEncoder) Close() error {
	return errors.Join(e.lines.Close(), e.dir.Remove())
}

// roaringEncoder writes the ids themselves, not their numbers in a dictionary, so any Roaring library can use the file.
type roaringEncoder struct {
	to     io.Writer
	narrow *roaring.Bitmap // one of the two is nil
	wide   *roaring64.Bitmap
}

func newRoaring(w io.Writer, columns []string, wide bool) (encoder, error) {
	switch {
	case len(columns) > 1:
		return nil, fmt.Errorf("a Roaring bitmap holds only ids, so it cannot have the column %s", columns[1])
	case wide:
		return &roaringEncoder{to: w, wide: roaring64.New()}, nil
	}
	return &roaringEncoder{to: w, narrow: roaring.New()}, nil
}

func (e *roaringEncoder) add(id xxid.ID, _ [][]string) error {
	switch {
	case !id.IsNumber():
		return fmt.Errorf("the id %q is not a plain number below 2^63, which a Roaring bitmap needs; use another format", id)
	case e.wide != nil:
		e.wide.Add(id.Number)
	case id.Number > math.MaxUint32:
		return fmt.Errorf("the id %s does not fit in 32 bits; use the format roaring64", id)
	default:
		e.narrow.Add(uint32(id.Number))
	}
	return nil
}

func (e *roaringEncoder) finish(context.Context, *Result) error {
	var bitmap interface {
		RunOptimize()
		io.WriterTo
	} = e.narrow
	if e.wide != nil {
		bitmap = e.wide
	}
	bitmap.RunOptimize()
	_, err := bitmap.WriteTo(e.to)
	return err
}
