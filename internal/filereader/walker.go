package filereader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/winnow-project/winnow/schema/record"
)

// betweenValues is what may come before a value that the decoder has read.
const betweenValues = jsonSpace + ",:"

// jsonWalker finds the rows in JSON that does not have one on each line. It holds one row at a time.
type jsonWalker struct {
	*reader
	text    *tape
	decoder *json.Decoder
	flushed int64
}

func (r *reader) newJSONWalker() *jsonWalker {
	w := &jsonWalker{reader: r, text: &tape{source: r.in.text, line: 1}}
	w.decoder = json.NewDecoder(w.text)
	w.decoder.UseNumber()
	return w
}

// readArray reads a file that is one array of rows.
func (w *jsonWalker) readArray(ctx context.Context) error {
	if err := w.walk(ctx, nil, 0); err != nil {
		return err
	}
	return w.expectEnd()
}

// readValues reads values that follow one another: rows, or what holds them at rows_at.
func (w *jsonWalker) readValues(ctx context.Context) (err error) {
	for err == nil && w.decoder.More() {
		err = w.item(ctx, w.rowsAt, 0)
	}
	if err != nil {
		return err
	}
	return w.expectEnd()
}

func (w *jsonWalker) expectEnd() error {
	if _, err := w.decoder.Token(); err == nil {
		return w.fail(errors.New("more follows the closing ]; a file holds one array of objects, or one object on each line"))
	} else if !errors.Is(err, io.EOF) {
		return w.fail(err)
	}
	return nil
}

// item reads one of a series of values, which is a row if path is empty.
func (w *jsonWalker) item(ctx context.Context, path []string, depth int) error {
	if len(path) > 0 {
		return w.walk(ctx, path, depth)
	}
	if err := w.decoder.Decode(&skipped{}); err != nil {
		return w.fail(err)
	}
	return w.takeRow(ctx)
}

// walk reads the rows that the keys of path lead to within the next value. A list on the way stands for each of its items.
func (w *jsonWalker) walk(ctx context.Context, path []string, depth int) error {
	token, err := w.decoder.Token()
	switch {
	case err != nil:
		return w.fail(err)
	case depth > MaxNesting:
		return w.fail(fmt.Errorf("the value nests more than %d deep", MaxNesting))
	case token == json.Delim('['):
		return w.walkList(ctx, path, depth)
	case token == json.Delim('{') && len(path) > 0:
		return w.walkObject(ctx, path, depth)
	case token == json.Delim('{'):
		return w.readLoneRow(ctx)
	case token == nil && len(path) == 0: // as many programs write an empty list
		w.take()
		return nil
	}
	raw, line := w.take()
	return w.refuse(ctx, raw, line)
}

func (w *jsonWalker) walkList(ctx context.Context, path []string, depth int) error {
	w.take()
	for w.decoder.More() {
		if err := w.item(ctx, path, depth+1); err != nil {
			return err
		}
	}
	_, err := w.pass()
	return err
}

func (w *jsonWalker) walkObject(ctx context.Context, path []string, depth int) error {
	_, line := w.take()
	shown, found := []byte("{"), false
	for w.decoder.More() {
		key, err := w.pass()
		if err != nil {
			return err
		}
		if key == path[0] {
			found = true
			if err := w.walk(ctx, path[1:], depth+1); err != nil {
				return err
			}
			continue
		}
		if err := w.decoder.Decode(&skipped{}); err != nil {
			return w.fail(err)
		}
		if value, _ := w.take(); len(shown) < shownBytes {
			shown = fmt.Appendf(shown, "%q:%s,", key, value[:min(len(value), shownBytes)])
		}
	}
	if _, err := w.pass(); err != nil || found {
		return err
	}
	return w.refuse(ctx, append(bytes.TrimSuffix(shown, []byte(",")), '}'), line)
}

// shownBytes is about how much is kept of an answer that has no rows, to say what it had instead.
const shownBytes = 1 << 10

// readLoneRow reads the rest of an object that is itself the row.
func (w *jsonWalker) readLoneRow(ctx context.Context) error {
	for w.decoder.More() {
		if _, err := w.decoder.Token(); err != nil {
			return w.fail(err)
		}
		if err := w.decoder.Decode(&skipped{}); err != nil {
			return w.fail(err)
		}
	}
	if _, err := w.decoder.Token(); err != nil {
		return w.fail(err)
	}
	return w.takeRow(ctx)
}

// refuse adds a bad row for a value in which the path ends too soon, as it does in an API's error. Rows are missing there.
func (w *jsonWalker) refuse(ctx context.Context, raw []byte, line int64) error {
	bad := &record.Error{Value: record.Excerpt(string(raw)), Cause: "has no rows at " + w.RowsAt, Fix: "save this answer again, or correct rows_at (--rows-at)"}
	w.batch.Rows = append(w.batch.Rows, record.Row{Line: line, Raw: raw, Err: bad})
	return w.flushIfFull(ctx)
}

// pass reads a key or a bracket, and drops its text.
func (w *jsonWalker) pass() (json.Token, error) {
	token, err := w.decoder.Token()
	if err != nil {
		return nil, w.fail(err)
	}
	w.take()
	return token, nil
}

func (w *jsonWalker) take() (raw []byte, line int64) {
	return w.text.take(w.decoder.InputOffset(), betweenValues)
}

func (w *jsonWalker) takeRow(ctx context.Context) error {
	raw, line := w.take()
	w.addJSON(raw, line, hasWrapperStart(raw))
	return w.flushIfFull(ctx)
}

func (w *jsonWalker) flushIfFull(ctx context.Context) error {
	if w.text.offset-w.flushed < BatchBytes {
		return nil
	}
	w.flushed = w.text.offset
	return w.flush(ctx, w.in.offset())
}

// fail places an error after which the rest of the file cannot be read.
func (w *jsonWalker) fail(err error) error {
	rest, line := w.text.take(w.text.offset+int64(len(w.text.kept)), betweenValues)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		// The decoder's offsets leave out what it read as tokens, so find the fault again.
		if again, ok := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(rest)).Decode(&skipped{})); ok {
			line += countLines(rest[:again.Offset-1])
		}
		err = fmt.Errorf("not valid JSON: %w", err)
	} else if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return w.errorAt(line, err)
}
