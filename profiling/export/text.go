package export

import (
	"bufio"
	"context"
	"encoding/csv"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"

	"github.com/winnow-project/winnow/profiling/xxid"
)

type csvEncoder struct {
	out     *csv.Writer
	escapes bool
	escaped int
	cells   []string
}

func newCSV(w io.Writer, columns []string, escapes bool) (encoder, error) {
	e := &csvEncoder{out: csv.NewWriter(w), escapes: escapes}
	return e, e.out.Write(columns)
}

func (e *csvEncoder) add(id xxid.ID, values [][]string) error {
	e.cells = append(e.cells[:0], id.String())
	for _, list := range values {
		cell := strings.Join(list, "")
		if len(list) > 1 {
			var array jx.Encoder
			encodeList(&array, list)
			cell = array.String()
		}
		e.cells = append(e.cells, cell)
	}
	for i, cell := range e.cells {
		if e.escapes && isFormula(cell) {
			e.cells[i] = "'" + cell
			e.escaped++
		}
	}
	return e.out.Write(e.cells)
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?(e[-+]?\d+)?$`)

// isFormula reports whether a spreadsheet would compute a cell instead of showing it.
func isFormula(cell string) bool {
	start := strings.TrimLeft(cell, " ")
	return start != "" && strings.IndexByte("=+-@\t\r\n", start[0]) >= 0 && !negativeNumber.MatchString(cell)
}

func (e *csvEncoder) finish(_ context.Context, result *Result) error {
	result.Escaped = e.escaped
	e.out.Flush()
	return e.out.Error()
}

type jsonLinesEncoder struct {
	out     *bufio.Writer
	columns []string
	// alwaysLists writes a single value as a list too.
	alwaysLists bool
	line        jx.Encoder
}

func newJSONLines(w io.Writer, columns []string, alwaysLists bool) *jsonLinesEncoder {
	return &jsonLinesEncoder{out: bufio.NewWriter(w), columns: columns, alwaysLists: alwaysLists}
}

func (e *jsonLinesEncoder) add(id xxid.ID, values [][]string) error {
	line := &e.line
	line.Reset()
	line.ObjStart()
	line.FieldStart(e.columns[0])
	line.Str(id.String())
	for i, list := range values {
		line.FieldStart(e.columns[i+1])
		switch {
		case len(list) == 0:
			line.Null()
		case len(list) == 1 && !e.alwaysLists:
			line.Str(list[0])
		default:
			encodeList(line, list)
		}
	}
	line.ObjEnd()
	_, err := e.out.Write(append(line.Bytes(), '\n'))
	return err
}

func (e *jsonLinesEncoder) finish(context.Context, *Result) error { return e.out.Flush() }

func encodeList(out *jx.Encoder, list []string) {
	out.ArrStart()
	for _, value := range list {
		out.Str(value)
	}
	out.ArrEnd()
}
