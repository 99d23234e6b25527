package filereader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

// Databases dump their tables as text in which \N is null. Most also put a backslash before each
// delimiter, line end and backslash within a value. Hive does so only for a table that is ESCAPED BY.
// Nothing in a file says which it is, so that is judged from all of its backslashes.

// controlEscapes maps the letter after a backslash to the character that it stands for.
var controlEscapes = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', '0': 0, 'b': '\b', 'f': '\f', 'v': '\v', 'Z': 0x1a}

// backslashes is what a file's backslashes show.
type backslashes struct {
	// stray is set if one begins no escape, as in C:\Users.
	stray   bool
	nulls   bool
	doubled bool
	// A dump escapes either its quotes or, if it puts none around its text, its delimiters.
	beforeQuote, beforeDelimiter bool
	// firstBreak is the offset past the first that comes before a delimiter, a quote or a line end, or 0.
	firstBreak int64
	// doubt is the text around the first \n or the like, which may as well be a part of C:\new.
	doubt string
}

// settleEscapes returns the dialect with what it has of a database's dump.
func (r *reader) settleEscapes(d dialect) (dialect, error) {
	hive := r.in.format == Hive
	d.nullMark = hive || hasNullMark(r.in.head, d.delimiter)
	escaped := d
	escaped.escaped, escaped.nullMark, escaped.padded = true, true, false
	// A dump with tabs has quotes around its text in every row, or in none.
	firstLine, _, _ := bytes.Cut(r.in.head, []byte("\n"))
	escaped.quoted = d.quoted && (d.delimiter != '\t' || bytes.HasPrefix(firstLine, []byte(`"`)) || bytes.Contains(firstLine, []byte("\t\"")))

	headless := r.Names != nil && (r.Header == nil || !*r.Header)
	switch {
	case r.Escapes != nil && *r.Escapes:
		return escaped, nil
	case r.Escapes != nil:
		return d, nil
	case !d.nullMark && (!headless || d.delimiter != '\t' && bytes.IndexByte(r.in.head, '\\') < 0):
		return d, nil
	}
	seen, err := r.findBackslashes(escaped)
	d.nullMark = d.nullMark || seen.nulls
	escaped.quoted = escaped.quoted && (seen.beforeQuote || !seen.beforeDelimiter)
	switch {
	case err != nil || seen.stray:
		return d, err
	case seen.firstBreak > 0 || seen.doubled:
		return r.betterFit(d, escaped, seen)
	case seen.doubt != "":
		return d, fmt.Errorf("the backslash in %q may begin an escape, or be a part of the text; %s",
			seen.doubt, spelling.Option("escapes", "true or false"))
	}
	return d, nil
}

func hasNullMark(head []byte, delimiter rune) bool {
	if !bytes.Contains(head, []byte(NullMark)) {
		return false
	}
	for cell := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r == delimiter || r == '\n' || r == '\r' }) {
		if string(cell) == NullMark {
			return true
		}
	}
	return false
}

// findBackslashes reads the file once more. What keeps it from the end is left for the reading of rows to report, with the line.
func (r *reader) findBackslashes(d dialect) (seen backslashes, err error) {
	in, err := open(r.file.Path, r.settings)
	if err != nil {
		return seen, err
	}
	defer in.close()
	breaks, ends := "\r\n"+string(d.delimiter), "\r\n"+string(d.delimiter)
	// The letters that this kind of file's writers escape. MySQL, which alone writes quotes, has only \0.
	usual := "nrt"
	switch {
	case r.in.format == Hive:
		usual = "nr"
		ends += HiveListSeparator + hiveKeySeparator + r.style.ListSeparator
		breaks = ends
	case d.quoted:
		usual = ""
		breaks += `"`
	}
	for offset := int64(0); !seen.stray; {
		before, err := in.text.ReadSlice('\\')
		offset += int64(len(before))
		if len(before) == 0 {
			break
		} else if err != nil {
			continue
		}
		context := string(before[max(len(before)-16, 0):])
		next, _ := in.text.Peek(2) // fewer at the end
		switch {
		case len(next) == 0:
			seen.stray = true
		case next[0] == '\\':
			seen.doubled = true
			_, _ = in.text.Discard(1) // it is in the buffer
			offset++
		case next[0] == 'N' && (len(next) == 1 || strings.IndexByte(ends, next[1]) >= 0):
			seen.nulls = true
		case strings.IndexByte(breaks, next[0]) >= 0:
			seen.firstBreak = cmp.Or(seen.firstBreak, offset)
			seen.beforeQuote = seen.beforeQuote || next[0] == '"'
			seen.beforeDelimiter = seen.beforeDelimiter || rune(next[0]) == d.delimiter
		case strings.IndexByte("nrt0", next[0]) < 0:
			seen.stray = true
		case seen.doubt == "" && strings.IndexByte(usual, next[0]) >= 0:
			seen.doubt = record.Excerpt(context + string(next[:1]))
		}
	}
	return seen, nil
}

// betterFit returns the dialect that cuts the start of the file into more even rows.
// A value may end in a backslash, and then only looks as if its delimiter were escaped.
func (r *reader) betterFit(plain, escaped dialect, seen backslashes) (dialect, error) {
	size := seen.firstBreak + headSize
	plainMisfits, plainWidth, plainErr := r.countMisfits(plain, size)
	escapedMisfits, escapedWidth, escapedErr := r.countMisfits(escaped, size)
	err := errors.Join(plainErr, escapedErr)
	onlyPlainIsNamed := plainWidth == len(r.Names) && escapedWidth != len(r.Names)
	if plainMisfits < escapedMisfits || plainMisfits == escapedMisfits && onlyPlainIsNamed {
		return plain, err
	}
	return escaped, err
}

// countMisfits counts the rows among the first size bytes that are malformed, or are not as wide as most.
func (r *reader) countMisfits(d dialect, size int64) (misfits, width int, err error) {
	in, err := open(r.file.Path, r.settings)
	if err != nil {
		return 0, 0, err
	}
	defer in.close()
	rows, tally := 0, map[int]int{}
	for c := newCutter(in.text, d, 1); c.tape.offset < size; {
		row, err := c.next()
		if errors.Is(err, io.EOF) {
			break
		}
		rows++
		if err != nil && !errors.Is(err, errQuote) {
			break
		}
		if n := len(row.cells); err == nil && !row.loose {
			tally[n]++
			if tally[n] > tally[width] {
				width = n
			}
		}
	}
	return rows - tally[width], width, nil
}

// endsInEscape reports whether a line goes on after its line end.
func endsInEscape(line string) bool {
	text := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	return text != line && (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

// endsInQuotes reports whether a quoted cell is open at the end of a line, given whether one was at its start.
func (d dialect) endsInQuotes(line string, open bool) bool {
	for i := 0; d.quoted && i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			open = !open && (i == 0 || strings.HasSuffix(line[:i], string(d.delimiter)))
		}
	}
	return open
}

// cutEscaped fills in the cells of a row, which is text without its last line end.
func (c *cutter) cutEscaped(row *textRow, text string) error {
	delimiter := string(c.delimiter)
	for more := true; more; text, more = strings.CutPrefix(text, delimiter) {
		if len(row.cells) > 50*MaxColumns {
			return fmt.Errorf("a row has far more than the limit of %d columns; check the file's line ends", MaxColumns)
		}
		var cell string
		start := text
		if c.quoted && strings.HasPrefix(text, `"`) {
			var closed bool
			cell, text = unescapeUntil(text[1:], `"`)
			if text, closed = strings.CutPrefix(text, `"`); !closed || text != "" && !strings.HasPrefix(text, delimiter) {
				return errQuote
			}
		} else {
			cell, text = unescapeUntil(text, delimiter)
		}
		if start[:len(start)-len(text)] == NullMark {
			cell, row.nulls = "", append(row.nulls, len(row.cells))
		}
		row.cells = append(row.cells, cell)
	}
	return nil
}

// unescapeUntil reads text up to the first end that is not escaped.
func unescapeUntil(text, end string) (value, rest string) {
	size := strings.Index(text, end)
	if size < 0 {
		size = len(text)
	}
	if strings.IndexByte(text[:size], '\\') < 0 {
		return text[:size], text[size:]
	}
	var plain strings.Builder
	for ; text != "" && !strings.HasPrefix(text, end); text = text[1:] {
		char := text[0]
		if char == '\\' && len(text) > 1 {
			text = text[1:]
			char = text[0]
			if control, ok := controlEscapes[char]; ok {
				char = control
			}
		}
		plain.WriteByte(char)
	}
	return plain.String(), text
}

// isNullMark reports whether cell i of the latest row is a dump's null.
func (c *cutter) isNullMark(row textRow, i int) bool {
	if c.escaped {
		_, found := slices.BinarySearch(row.nulls, i)
		return found
	}
	return c.nullMark && row.cells[i] == NullMark
}
