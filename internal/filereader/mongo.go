package filereader

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-faster/jx"

	"github.com/winnow-project/winnow/schema/record"
)

// wrapperStart begins the key of each of MongoDB's wrappers, such as {"$oid": "..."}.
var wrapperStart = []byte(`"$`)

// unwrapMongo returns a row with plain values in place of the wrappers of MongoDB's Extended JSON, and whether it had any.
// A malformed row is returned as it is, for whoever tokenizes it to describe.
func unwrapMongo(row []byte) (plain []byte, changed bool) {
	copied := 0
	for at := 0; at < len(row); at++ {
		switch {
		case row[at] == '"':
			at = endOfString(row, at)
		case row[at] == '{' && at > 0 && bytes.HasPrefix(bytes.TrimLeft(row[at+1:], jsonSpace), wrapperStart):
			if value, size := readWrapper(row[at:]); size > 0 {
				plain = append(append(plain, row[copied:at]...), value...)
				copied = at + size
				at = copied - 1
			}
		}
	}
	if copied == 0 {
		return row, false
	}
	return append(plain, row[copied:]...), true
}

// endOfString returns the place of the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	at := start + 1
	for ; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

// unwrappers give the plain JSON for what each wrapper holds, or nil if it is not what MongoDB writes.
var unwrappers = map[string]func(held jx.Raw) []byte{
	"$oid": unwrapText, "$uuid": unwrapText, "$date": unwrapDate, "$binary": unwrapBinary,
	"$numberInt": unwrapNumber, "$numberLong": unwrapNumber, "$numberDouble": unwrapNumber, "$numberDecimal": unwrapNumber,
}

// readWrapper reads the wrapper that text starts with. Its size is 0 if there is none.
func readWrapper(text []byte) (plain []byte, size int) {
	rest := bytes.TrimLeft(text[len("{"):], jsonSpace)
	keyEnd := min(endOfString(rest, 0), len(rest)-1)
	unwrap := unwrappers[string(rest[1:keyEnd])]
	rest, paired := bytes.CutPrefix(bytes.TrimLeft(rest[keyEnd+1:], jsonSpace), []byte(":"))
	if unwrap == nil || !paired {
		return nil, 0
	}
	rest = bytes.TrimLeft(rest, jsonSpace)
	// No wrapper nests more than one object, so this bounds the work on one that nests thousands.
	held, err := jx.DecodeBytes(rest[:bytes.IndexByte(rest, '}')+1]).Raw()
	if err != nil {
		return nil, 0
	}
	rest, closed := bytes.CutPrefix(bytes.TrimLeft(rest[len(held):], jsonSpace), []byte("}"))
	if plain = unwrap(held); !closed || plain == nil {
		return nil, 0
	}
	return plain, len(text) - len(rest)
}

func unwrapText(held jx.Raw) []byte {
	if held.Type() != jx.String {
		return nil
	}
	return held
}

// unwrapNumber leaves NaN and Infinity in their quotes.
func unwrapNumber(held jx.Raw) []byte {
	if digits := jx.Raw(bytes.Trim(held, `"`)); digits.Type() == jx.Number && jx.Valid(digits) {
		return digits
	}
	return unwrapText(held)
}

// unwrapDate takes a time as text, or as milliseconds since 1970, bare or in a wrapper of their own.
func unwrapDate(held jx.Raw) []byte {
	var wrapped struct {
		Milliseconds *int64 `json:"$numberLong,string"`
	}
	var err error
	switch held.Type() {
	case jx.Object:
		err = json.Unmarshal(held, &wrapped)
	case jx.Number:
		err = json.Unmarshal(held, &wrapped.Milliseconds)
	default:
		return unwrapText(held)
	}
	if err != nil || wrapped.Milliseconds == nil {
		return nil
	}
	return time.UnixMilli(*wrapped.Milliseconds).UTC().AppendFormat(nil, `"`+time.RFC3339Nano+`"`)
}

func unwrapBinary(held jx.Raw) []byte {
	const uuidSubtype, uuidBytes = "04", 16
	var binary struct {
		Base64  []byte
		SubType string
	}
	if json.Unmarshal(held, &binary) != nil || binary.SubType == "" {
		return nil
	}
	if id := binary.Base64; binary.SubType == uuidSubtype && len(id) == uuidBytes {
		return fmt.Appendf(nil, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	plain, _ := json.Marshal(map[string][]byte{record.BinaryKey: binary.Base64}) // bytes always encode
	return plain
}

// hasWrapperStart looks for the $ first, since quotes are everywhere in JSON.
func hasWrapperStart(text []byte) bool {
	for {
		before, after, found := bytes.Cut(text, []byte("$"))
		if !found || bytes.HasSuffix(before, []byte(`"`)) {
			return found
		}
		text = after
	}
}
