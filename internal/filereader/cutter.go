package filereader

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/winnow-project/winnow/schema/spelling"
)

var errQuote = errors.New(`a quote is not closed, or is not doubled ("") within a quoted cell; if quotes are ordinary characters in this file, ` +
	spelling.Option("no_quotes", "true"))

// dialect is how delimited text divides into cells.
type dialect struct {
	delimiter rune
	quoted    bool
	// padded is set if spaces come between a delimiter and a quote.
	padded bool
	// nullMark is set if a cell of \N is null, and escaped if a backslash begins an escape.
	nullMark, escaped bool
}

// textRow is a row of delimited text.
type textRow struct {
	cells []string // valid until the next row is cut
	raw   []byte   // with its line end
	gap   []byte   // the empty lines before it
	line  int64
	nulls []int // the cells that are \N, in an escaped dialect
	// loose is set if the row breaks RFC 4180 in a way that leaves no doubt about its cells.
	loose bool
}

// cutter divides delimited text into rows, and passes over empty lines.
type cutter struct {
	dialect
	tape  tape
	csv   *csv.Reader
	lines *bufio.Reader
}

func newCutter(text io.Reader, d dialect, firstLine int64) *cutter {
	c := &cutter{dialect: d, tape: tape{source: text, line: firstLine, check: d.checkWidth}}
	c.lines = bufio.NewReaderSize(&c.tape, 16<<10)
	c.csv = d.newReader(c.lines)
	return c
}

// checkWidth stops a row of millions of cells, each of which would take forty times its size to cut.
func (d dialect) checkWidth(row []byte) error {
	const hopeless = 50 * MaxColumns
	if len(row) < hopeless {
		return nil
	}
	cells, outside := 0, true
	for part := range bytes.SplitSeq(row, []byte(`"`)) {
		if outside {
			cells += bytes.Count(part, []byte(string(d.delimiter)))
		}
		outside = !outside || !d.quoted
	}
	if cells > hopeless {
		return fmt.Errorf("a row has over %d cells, and the limit on columns is %d; check the file's line ends", hopeless, MaxColumns)
	}
	return nil
}

func (d dialect) newReader(text io.Reader) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.TrimLeadingSpace = d.delimiter, d.padded
	reader.FieldsPerRecord, reader.ReuseRecord = -1, true
	return reader
}

// next returns the next row, or io.EOF. With errQuote it also returns the text that it passed over.
func (c *cutter) next() (row textRow, err error) {
	if !c.quoted || c.escaped {
		return c.nextLine()
	}
	row.cells, err = c.csv.Read()
	all, line := c.tape.take(c.csv.InputOffset(), "")
	row.raw = bytes.TrimLeft(all, "\r\n")
	row.gap = all[:len(all)-len(row.raw)]
	row.line = line + countLines(row.gap)
	// encoding/csv takes a stray \r before a row for part of its first cell.
	strayReturn := len(row.gap) > 0 && len(row.raw) > 0 && row.gap[len(row.gap)-1] == '\r'
	if (strayReturn || errors.Is(err, csv.ErrBareQuote)) && bytes.IndexByte(bytes.TrimRight(row.raw, "\n"), '\n') < 0 {
		row.loose = true
		row.cells, err = c.cutBareQuotes(row.raw)
	}
	switch {
	case errors.Is(err, csv.ErrBareQuote) || errors.Is(err, csv.ErrQuote):
		return row, errQuote
	case err == nil && bytes.Contains(bytes.TrimRight(row.raw, "\r\n"), []byte("\r\n")):
		restoreLineEnds(row)
	}
	return row, err
}

// nextLine cuts a row in a dialect that encoding/csv does not read.
func (c *cutter) nextLine() (row textRow, err error) {
	for ; ; row.gap = append(row.gap, row.raw...) {
		if len(row.gap) > MaxRowBytes {
			return textRow{line: c.tape.line}, errRowTooLong
		}
		text, err := c.readLine()
		if err != nil && (text == "" || !errors.Is(err, io.EOF)) {
			return textRow{line: c.tape.line, gap: row.gap}, err
		}
		row.raw, row.line = c.tape.take(c.tape.offset+int64(len(text)), "")
		switch trimmed := strings.TrimRight(text, "\r\n"); {
		case trimmed == "":
		case c.escaped:
			err := c.cutEscaped(&row, strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"))
			return row, err
		default:
			row.cells = strings.Split(trimmed, string(c.delimiter))
			return row, nil
		}
	}
}

// readLine reads up to a line end that, in an escaped dialect, is not escaped or within quotes.
func (c *cutter) readLine() (string, error) {
	line, err := c.lines.ReadString('\n')
	if !c.escaped {
		return line, err
	}
	lines := []string{line}
	for open := c.endsInQuotes(line, false); err == nil && (open || endsInEscape(line)); open = c.endsInQuotes(line, open) {
		line, err = c.lines.ReadString('\n')
		lines = append(lines, line)
	}
	return strings.Join(lines, ""), err
}

// cutBareQuotes cuts a line that has a quote within an unquoted cell, as in 5" disk.
func (c *cutter) cutBareQuotes(line []byte) ([]string, error) {
	reader := c.newReader(strings.NewReader(strings.TrimRight(string(line), "\r\n") + "\n"))
	reader.LazyQuotes, reader.TrimLeadingSpace = true, c.delimiter > ' '
	cells, err := reader.Read()
	if err == nil && strings.HasSuffix(cells[len(cells)-1], "\n") {
		return nil, csv.ErrQuote
	}
	return cells, err
}

// restoreLineEnds puts back each \r that encoding/csv drops before a \n within a quoted cell.
func restoreLineEnds(row textRow) {
	rest := row.raw
	for i, cell := range row.cells {
		parts := strings.Split(cell, "\n")
		for p := range len(parts) - 1 {
			var line []byte
			if line, rest, _ = bytes.Cut(rest, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
				parts[p] += "\r"
			}
		}
		row.cells[i] = strings.Join(parts, "\n")
	}
}

// isQuoted reports whether cell i of the latest row was written in quotes.
func (c *cutter) isQuoted(row textRow, i int) bool {
	if !c.quoted || c.escaped || row.loose || !bytes.Contains(row.raw, []byte(`""`)) {
		return false
	}
	first, _ := c.csv.FieldPos(0)
	line, column := c.csv.FieldPos(i)
	rest := row.raw
	for range line - first {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	return column <= len(rest) && rest[column-1] == '"'
}
