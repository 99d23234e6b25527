// Package queryfile reads the files of queries that an evaluation runs: one id<TAB>text a line.
package queryfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes is far more than the longest query takes.
const maxLineBytes = 64 << 10

// Query is one line of a file.
type Query struct {
	ID, Text string
	Line     int
}

var header = regexp.MustCompile(`(?i)^(?:(?:q|query|topic)?[ _-]?id|topic|num)$`)

// Read returns a file's queries. Its errors start with name. Empty lines and a header are passed over.
func Read(name string, file io.Reader) (queries []Query, err error) {
	lines := bufio.NewScanner(transform.NewReader(file, xunicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	lines.Split(scanLines)
	lineOf, number := map[string]int{}, 1
	for ; lines.Scan(); number++ {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		id, text, tabbed := strings.Cut(lines.Text(), "\t")
		id, text = unquote(id), unquote(text)
		switch {
		case !utf8.ValidString(lines.Text()) || strings.ContainsRune(lines.Text(), 0):
			err = errors.New("this is not UTF-8 text: save the file as UTF-8")
		case !tabbed:
			err = errors.New("there is no tab: write each query as its id, a tab and its text")
		case len(queries) == 0 && header.MatchString(id):
			continue
		case id == "":
			err = errors.New("the query has no id")
		case strings.ContainsFunc(id, unicode.IsSpace):
			err = fmt.Errorf("the id %q must be one word, since spaces separate the columns of a TREC run", id)
		case text == "":
			err = fmt.Errorf("query %s has no text", id)
		case strings.Contains(text, "\t"):
			err = errors.New("there are more than two columns: keep only the id and the text")
		case lineOf[id] != 0:
			err = fmt.Errorf("the id %s is also on line %d", id, lineOf[id])
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		lineOf[id], queries = number, append(queries, Query{ID: id, Text: text, Line: number})
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s:%d: the line is longer than %d bytes", name, number, maxLineBytes)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(queries) == 0:
		return nil, fmt.Errorf("%s has no queries: write each as its id, a tab and its text", name)
	}
	return queries, nil
}

// unquote removes the padding and the quotes that a spreadsheet adds.
func unquote(cell string) string {
	cell = strings.TrimSpace(cell)
	if len(cell) >= 2 && cell[0] == '"' && cell[len(cell)-1] == '"' {
		return strings.TrimSpace(strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`))
	}
	return cell
}

// scanLines ends a line at \n, \r\n or \r.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
