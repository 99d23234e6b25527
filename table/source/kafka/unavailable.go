package kafka

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

const (
	// unavailable is Debezium's placeholder for a large value that an update did not change, and the database did not log.
	unavailable = "__debezium_unavailable_value"
	// maxPlaceholderBytes is room for its longest form, even an indented one.
	maxPlaceholderBytes = 1024
)

// unavailableTexts are the placeholder as text, as bytes in two encodings, and as the UUID that is named after it.
var unavailableTexts = []string{
	unavailable,
	base64.StdEncoding.EncodeToString([]byte(unavailable)),
	hex.EncodeToString([]byte(unavailable)),
	"b68a35a7-17ad-35b3-af2a-ae46edb4545a",
}

// mayHoldPlaceholder is a quick test that spares other JSON a parse. A list of numbers starts with the byte of "_".
func mayHoldPlaceholder(data []byte) bool {
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	return slices.ContainsFunc(unavailableTexts, has) || has("[95") || has(`["95`)
}

// isPlaceholder reports whether a column's JSON is the placeholder, in the form that it takes for any type of column.
func isPlaceholder(value []byte) bool {
	if len(value) < len(unavailable) || len(value) > maxPlaceholderBytes || !mayHoldPlaceholder(value) {
		return false
	}
	var parsed any
	if json.Unmarshal(value, &parsed) != nil {
		return false
	}
	switch parsed := parsed.(type) {
	case string: // An hstore comes as JSON in a string, by default.
		return slices.Contains(unavailableTexts, parsed) || strings.HasPrefix(parsed, "{") && isPlaceholder([]byte(parsed))
	case map[string]any:
		return len(parsed) == 1 && parsed[unavailable] == unavailable
	case []any:
		if len(parsed) == 1 {
			text, _ := parsed[0].(string)
			return slices.Contains(unavailableTexts, text)
		}
		return slices.EqualFunc(parsed, []byte(unavailable), isNumber)
	}
	return false
}

// isNumber also takes a decimal that is sent as text.
func isNumber(item any, want byte) bool {
	if text, ok := item.(string); ok {
		item, _ = strconv.ParseFloat(text, 64)
	}
	return item == float64(want)
}

// withoutPlaceholders drops such columns from a row that a connector has taken out of its envelope.
func withoutPlaceholders(object []byte) (_ []byte, dropped bool) {
	if !mayHoldPlaceholder(object) || !jx.Valid(object) {
		return object, false
	}
	var kept jx.Encoder
	kept.ObjStart()
	err := members(object, func(key, value []byte) error {
		if isPlaceholder(value) {
			dropped = true
			return nil
		}
		kept.FieldStart(string(key))
		if value == nil {
			kept.Null()
		} else {
			kept.Raw(value)
		}
		return nil
	})
	if err != nil || !dropped {
		return object, false
	}
	kept.ObjEnd()
	return kept.Bytes(), true
}
