package filereader

import (
	"bytes"
	"io"
)

// tape keeps what a decoder has read, so that each row can be had as it was written, with its line.
type tape struct {
	source io.Reader
	kept   []byte // read but not yet taken; bytes once taken are never overwritten
	offset int64  // of kept[0]
	line   int64  // of kept[0]
	// check, unless nil, may refuse a row that is still being read. It runs each time that one doubles.
	check func(kept []byte) error
}

func (t *tape) Read(p []byte) (int, error) {
	if len(t.kept) > MaxRowBytes {
		return 0, errRowTooLong
	}
	n, err := t.source.Read(p[:min(len(p), headSize)])
	if len(t.kept)+n > cap(t.kept) {
		if t.check != nil {
			if err := t.check(t.kept); err != nil {
				return 0, err
			}
		}
		t.kept = append(make([]byte, 0, 2*len(t.kept)+int(min(headSize, t.offset+int64(n)))), t.kept...)
	}
	t.kept = append(t.kept, p[:n]...)
	return n, err
}

// take returns the text up to offset, less any leading bytes in skip, and the line on which it starts.
func (t *tape) take(offset int64, skip string) (text []byte, line int64) {
	taken := t.kept[:offset-t.offset]
	text = bytes.TrimLeft(taken, skip)
	line = t.line + countLines(taken[:len(taken)-len(text)])
	t.kept, t.offset, t.line = t.kept[len(taken):], offset, line+countLines(text)
	return text, line
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }
