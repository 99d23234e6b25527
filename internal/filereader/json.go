package filereader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/winnow-project/winnow/internal/record"
)

const jsonSpace = " \t\r\n"

// readJSON finds where each row ends. Whoever takes the rows tokenizes them, in parallel.
func (r *reader) readJSON(ctx context.Context) error {
	r.batch.NullText = r.NullText
	firstLine, _, _ := bytes.Cut(bytes.TrimLeft(r.in.head, jsonSpace), []byte("\n"))
	firstLine = bytes.TrimRight(firstLine, jsonSpace)
	switch named := r.in.extension == "jsonl" || r.in.extension == "ndjson"; {
	case bytes.HasPrefix(firstLine, []byte("[")):
		return r.readJSONValues(ctx, true)
	case named && len(firstLine) > 1, json.Valid(firstLine):
		return r.readJSONLines(ctx)
	}
	r.in.untidy = true
	return r.readJSONValues(ctx, false)
}

func (r *reader) readJSONLines(ctx context.Context) error {
	var rest []byte
	blockBytes := int(min(batchBytes, r.file.Size+headSize))
	if len(r.in.head) < headSize { // the whole text
		blockBytes = len(r.in.head) + 1
	}
	for line := int64(1); ; {
		if len(rest) > MaxRowBytes {
			return r.errorAt(line, errRowTooLong)
		}
		block := make([]byte, len(rest)+blockBytes)
		size := copy(block, rest)
		var err error
		for size < len(block) && err == nil {
			var n int
			n, err = r.in.text.Read(block[size:])
			size += n
		}
		end := size
		if !errors.Is(err, io.EOF) {
			end = bytes.LastIndexByte(block[:size], '\n') + 1
		}
		for text := range bytes.Lines(block[:end]) {
			if text = bytes.Trim(text, jsonSpace); len(text) > 0 {
				r.batch.Rows = append(r.batch.Rows, record.Row{Line: line, Raw: text})
			}
			line++
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return r.errorAt(line, err)
		}
		if err := r.flush(ctx, r.in.offset()); err != nil {
			return err
		}
		rest = block[end:size]
	}
}

// readJSONValues reads the items of an array, or objects that follow one another over many lines.
func (r *reader) readJSONValues(ctx context.Context, array bool) error {
	text := &tape{source: r.in.text, line: 1}
	decoder := json.NewDecoder(text)
	fail := func(err error) error {
		rest, line := text.take(text.offset+int64(len(text.kept)), jsonSpace+",")
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			// The decoder's offsets leave out what it read as tokens, so find the fault again.
			if again, ok := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(rest)).Decode(&skipped{})); ok {
				line += countLines(rest[:again.Offset-1])
			}
			err = fmt.Errorf("not valid JSON: %w", err)
		} else if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return r.errorAt(line, err)
	}
	if array {
		if _, err := decoder.Token(); err != nil {
			return fail(err)
		}
		text.take(decoder.InputOffset(), "")
	}
	for flushed := int64(0); decoder.More(); {
		if err := decoder.Decode(&skipped{}); err != nil {
			return fail(err)
		}
		raw, line := text.take(decoder.InputOffset(), jsonSpace+",")
		r.batch.Rows = append(r.batch.Rows, record.Row{Line: line, Raw: raw})
		if text.offset-flushed >= batchBytes {
			flushed = text.offset
			if err := r.flush(ctx, r.in.offset()); err != nil {
				return err
			}
		}
	}
	if array {
		if _, err := decoder.Token(); err != nil {
			return fail(err)
		}
		text.take(decoder.InputOffset(), "")
	}
	if _, err := decoder.Token(); err == nil {
		return fail(errors.New("more follows the closing ]; a file holds one array of objects, or one object on each line"))
	} else if !errors.Is(err, io.EOF) {
		return fail(err)
	}
	return nil
}

// skipped takes any JSON value and keeps nothing.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
