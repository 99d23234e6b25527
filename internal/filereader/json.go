package filereader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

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

// A spareBlock is the memory of a batch of lines that was recycled.
type spareBlock struct {
	text []byte
	rows []record.Row
}

var spareBlocks sync.Pool

func (r *reader) readJSONLines(ctx context.Context) error {
	var rest []byte
	lastRows := 0
	blockBytes := int(min(BatchBytes, r.file.Size+headSize))
	if len(r.in.head) < headSize { // the whole text
		blockBytes = len(r.in.head) + 1
	}
	for line := int64(1); ; {
		if len(rest) > MaxRowBytes {
			return r.errorAt(line, errRowTooLong)
		}
		spare, _ := spareBlocks.Get().(*spareBlock)
		if spare == nil || cap(spare.text) < len(rest)+blockBytes {
			spare = &spareBlock{text: make([]byte, len(rest)+blockBytes+blockBytes/16), rows: make([]record.Row, 0, lastRows+lastRows/8)}
		}
		block := spare.text[:len(rest)+blockBytes]
		r.batch.Rows = spare.rows[:0]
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
		rest, spare.rows, lastRows = append(rest[:0], block[end:size]...), r.batch.Rows, len(r.batch.Rows)
		r.batch.Recycle = func() { spareBlocks.Put(spare) }
		if err := r.flush(ctx, r.in.offset()); err != nil {
			return err
		}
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
