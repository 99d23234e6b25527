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
const maxLineBytes = 16 << 20

// Query is one line of a file.
type Query struct {
	ID, Text string
	Line     int
	// Err says why the line cannot be run.
	Err error
}

var (
	idHeader   = regexp.MustCompile(`(?i)^(?:(?:q|query|topic)?[ _-]?id|topic|num)$`)
	textHeader = regexp.MustCompile(`(?i)^(?:query|text|question|title)$`)
)

// Read returns a file's queries, the bad ones too. Its errors are about the whole file, and start with name.
// Empty lines and a header are passed over. The header may put the text first.
func Read(name string, file io.Reader) ([]Query, error) {
	var queries []Query
	lines := bufio.NewScanner(transform.NewReader(file, xunicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	lines.Split(splitLines())
	lineOf, number, textFirst := map[string]int{}, 1, false
	for ; lines.Scan(); number++ {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		id, text, tabbed := strings.Cut(lines.Text(), "\t")
		if id, text = unquote(id), unquote(text); textFirst {
			id, text = text, id
		}
		var err error
		switch {
		case !utf8.ValidString(lines.Text()) || strings.ContainsRune(lines.Text(), 0):
			err = errors.New("this is not UTF-8 text: save the file as UTF-8")
		case !tabbed:
			err = errors.New("there is no tab: write each query as its id, a tab and its text")
		case len(queries) == 0 && idHeader.MatchString(id):
			continue
		case len(queries) == 0 && textHeader.MatchString(id) && idHeader.MatchString(text):
			textFirst = true
			continue
		case id == "":
			err = errors.New("the query has no id")
		case strings.ContainsFunc(id, unicode.IsSpace):
			err = fmt.Errorf("the id %.100q must be one word, since spaces separate the columns of a TREC run", id)
		case text == "":
			err = fmt.Errorf("query %s has no text", id)
		case strings.Contains(text, "\t"):
			err = errors.New("there are more than two columns: keep only the id and the text")
		case lineOf[id] != 0:
			err = fmt.Errorf("the id %s is also on line %d", id, lineOf[id])
		}
		if err == nil {
			lineOf[id] = number
		}
		queries = append(queries, Query{ID: id, Text: text, Line: number, Err: err})
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s:%d: the line is longer than %d MiB, so this is no file of queries", name, number, maxLineBytes>>20)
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

// splitLines ends a line at \n, \r\n or \r. It remembers how far it has looked, so that a long line is read once.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := len(data)
		if i := bytes.IndexAny(data[searched:], "\r\n"); i >= 0 {
			end = searched + i
		}
		if len(data) == 0 || end+1 >= len(data) && !atEOF {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}
