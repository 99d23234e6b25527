package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/schema/spelling"
)

// Error is a fault in one row. Place, Column and Value are empty where they do not apply.
type Error struct {
	Place, Column, Value, Cause, Fix string
}

func (e *Error) Error() string {
	var message string
	if e.Place != "" {
		message = e.Place + ": "
	}
	if e.Column != "" {
		message += "column " + e.Column + ": "
	}
	if e.Value != "" {
		message += strconv.Quote(e.Value) + " "
	}
	message += e.Cause
	if e.Fix != "" {
		message += "; " + e.Fix
	}
	return message
}

const maxExcerpt = 80

// Excerpt copies as much of text as a message should show.
func Excerpt(text string) string {
	if len(text) <= maxExcerpt {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:maxExcerpt], "") + "..."
}

// BadValue describes a value that could not be read.
func BadValue(value string, cause error) *Error {
	bad := &Error{Value: Excerpt(value), Cause: cause.Error()}
	if spelled, ok := errors.AsType[*spelling.Error](cause); ok {
		bad.Cause, bad.Fix = spelled.Cause, spelled.Fix
	}
	if value == "" {
		bad.Cause = "empty text " + bad.Cause
	}
	return bad
}

// NotUTF8 describes text in another encoding.
func NotUTF8() *Error {
	return &Error{
		Cause: "the text is not UTF-8",
		Fix:   "save it as UTF-8, or " + spelling.Option("encoding", "gb18030, windows-1252, utf-16 or the like"),
	}
}

// BadJSON says why text is not one JSON object. It is for after a fast tokenizer has refused it.
func BadJSON(text []byte) *Error {
	if !utf8.Valid(text) {
		return NotUTF8()
	}
	var value json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &value)); ok {
		near := text[max(syntax.Offset-maxExcerpt/2, 0):syntax.Offset]
		return &Error{Cause: fmt.Sprintf("not valid JSON: %v, at %q", syntax, bytes.ToValidUTF8(near, nil))}
	}
	return &Error{Value: Excerpt(string(text)), Cause: "is not a JSON object", Fix: `write each row as {"name": value, ...}`}
}
