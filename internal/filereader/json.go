package filereader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/winnow-project/winnow/schema/record"
)

const jsonSpace = " \t\r\n"

// readJSON finds where each row ends. Whoever takes the rows tokenizes them, in parallel.
func (r *reader) readJSON(ctx context.Context) error {
	r.batch.NullText = r.NullText
	firstLine, _, _ := bytes.Cut(bytes.TrimLeft(r.in.head, jsonSpace), []byte("\n"))
	firstLine = bytes.TrimRight(firstLine, jsonSpace)
	switch named := r.in.extension == "jsonl" || r.in.extension == "ndjson"; {
	case len(r.rowsAt) > 0:
	case bytes.HasPrefix(firstLine, []byte("[")):
		return r.newJSONWalker().readArray(ctx)
	case named && len(firstLine) > 1, json.Valid(firstLine):
		return r.readJSONLines(ctx)
	}
	r.in.untidy = true
	return r.newJSONWalker().readValues(ctx)
}

func (r *reader) readJSONLines(ctx context.Context) error {
	var rest []byte
	blockBytes := int(min(BatchBytes, r.file.Size+headSize))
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
		mayBeWrapped := hasWrapperStart(block[:end])
		for text := range bytes.Lines(block[:end]) {
			if text = bytes.Trim(text, jsonSpace); len(text) > 0 {
				r.addJSON(text, line, mayBeWrapped && hasWrapperStart(text))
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

// addJSON adds a row, with plain values in place of MongoDB's wrappers if it may have any.
func (r *reader) addJSON(raw []byte, line int64, mayBeWrapped bool) {
	if mayBeWrapped {
		plain, changed := unwrapMongo(raw)
		raw, r.in.untidy = plain, r.in.untidy || changed
	}
	r.batch.Rows = append(r.batch.Rows, record.Row{Line: line, Raw: raw})
}

// skipped takes any JSON value and keeps nothing.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
