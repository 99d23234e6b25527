package queryfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadJudgments passes on the lines of TREC's qrels: a query's id, a column that means nothing and may be left out, a
// document's id and its grade. Empty lines and a header are passed over. Its errors start with name.
func ReadJudgments(name string, file io.Reader, add func(query, document, grade string) error) error {
	lines := bufio.NewScanner(transform.NewReader(file, xunicode.BOMOverride(transform.Nop)))
	lines.Split(splitLines())
	for number, first := 1, true; lines.Scan(); number++ {
		cells := strings.Fields(lines.Text())
		if len(cells) == 0 {
			continue
		}
		for i := range cells {
			cells[i] = unquote(cells[i])
		}
		var err error
		switch last := len(cells) - 1; {
		case len(cells) != 3 && len(cells) != 4:
			err = errors.New("write a judgment as the query's id, 0, the document's id and its grade, with spaces or tabs between them")
		case !first || !idHeader.MatchString(cells[0]):
			err = add(cells[0], cells[last-1], cells[last])
		}
		if first = false; err != nil {
			return fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
