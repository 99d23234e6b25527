package kafka

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/table"
)

const (
	// maxScale is more than any database's decimals have.
	maxScale = 20_000
	// maxSchemas bounds the cache of a topic whose messages have ever new schemas.
	maxSchemas = 16
)

var (
	errTruncated   = errors.New("the source table was truncated")
	errNotEnvelope = errors.New("not a Debezium envelope, as it has no op; for plain rows use `format: json`")
)

// envelopes is what a decoder keeps between Debezium's messages.
type envelopes struct {
	types   map[string]map[string]connectSchema // by the text of a schema, then by column
	columns []record.Column
	cells   []record.Cell
}

// connectSchema is how Kafka Connect's JSON converter describes a value.
type connectSchema struct {
	Field      string            `json:"field"`
	Name       string            `json:"name"`
	Parameters map[string]string `json:"parameters"`
	Fields     []connectSchema   `json:"fields"`
}

// members passes on the keys of a JSON object with their values, which are nil where they are null.
func members(object []byte, visit func(key, value []byte) error) error {
	d := jx.DecodeBytes(object)
	var visitErr error
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		null := d.Next() == jx.Null
		value, err := d.Raw()
		if err != nil {
			return err
		}
		if null {
			value = nil
		}
		visitErr = visit(key, bytes.TrimSpace(value))
		return visitErr
	})
	if err != nil && visitErr == nil {
		return record.BadJSON(object)
	}
	return visitErr
}

// startsWrapped spares a message with no schema a whole pass.
func startsWrapped(message []byte) bool {
	keys, err := jx.DecodeBytes(message).ObjIter()
	return err == nil && keys.Next() && (string(keys.Key()) == "schema" || string(keys.Key()) == "payload")
}

// unwrap returns a message's payload, and the types of its columns if it carries a schema.
func (e *envelopes) unwrap(message []byte) (payload []byte, types map[string]connectSchema, err error) {
	if !startsWrapped(message) {
		return message, nil, nil
	}
	var described []byte
	parts, others := 0, 0
	err = members(message, func(key, value []byte) error {
		switch parts++; string(key) {
		case "schema":
			described = value
		case "payload":
			payload = value
		default:
			others++
		}
		return nil
	})
	if err == nil && (parts != 2 || others > 0) {
		return message, nil, nil
	}
	if types = e.types[string(described)]; err != nil || described == nil || types != nil {
		return payload, types, err
	}
	var root connectSchema
	if err := json.Unmarshal(described, &root); err != nil {
		return nil, nil, fmt.Errorf("the message's schema: %w", err)
	}
	if after := slices.IndexFunc(root.Fields, func(f connectSchema) bool { return f.Field == "after" && f.Fields != nil }); after >= 0 {
		root = root.Fields[after]
	}
	types = map[string]connectSchema{}
	for _, field := range root.Fields {
		types[field.Field] = field
	}
	if e.types == nil || len(e.types) == maxSchemas {
		e.types = map[string]map[string]connectSchema{}
	}
	e.types[string(described)] = types
	return payload, types, nil
}

func (d *decoder) debezium(key, value []byte) error {
	payload, types, err := d.unwrap(value)
	if err != nil {
		return err
	} else if payload == nil {
		return d.tombstone(key)
	}
	parts := map[string][]byte{}
	if err := members(payload, func(key, value []byte) error { parts[string(key)] = value; return nil }); err != nil {
		return err
	}
	var oldID schema.ID
	if parts["before"] != nil {
		oldID, _ = d.imageID(parts["before"], types) // Some databases log only a row's key, or nothing.
	}
	switch string(parts["op"]) {
	case `"c"`, `"r"`, `"u"`:
		err = d.applyImage(oldID, parts["after"], types)
	case `"d"`:
		if oldID == nil {
			err = d.tombstone(key)
		} else {
			d.mutations = append(d.mutations, table.Mutation{ID: oldID, Delete: true})
		}
	case `"t"`:
		return errTruncated
	case `"m"`: // a logical decoding message, which is about no row
	case "":
		return errNotEnvelope
	default:
		return &record.Error{Column: "op", Value: record.Excerpt(string(parts["op"])), Cause: "is not one of Debezium's operations"}
	}
	// A message can be much younger than its change, and a dump must be compared with the change.
	_ = members(parts["source"], func(key, value []byte) error {
		if string(key) == "ts_ms" {
			if milliseconds, _ := strconv.ParseInt(string(value), 10, 64); milliseconds > 0 {
				for i := range d.mutations {
					d.mutations[i].Time = time.UnixMilli(milliseconds)
				}
			}
		}
		return nil
	})
	return err
}

func (d *decoder) applyImage(oldID schema.ID, after []byte, types map[string]connectSchema) error {
	if after == nil {
		return errors.New("the envelope has no row under after")
	}
	p, err := d.convert(d.rows, after, types)
	if err != nil {
		return err
	}
	if oldID != nil && !bytes.Equal(oldID, p.ID) {
		d.mutations = append(d.mutations, table.Mutation{ID: oldID, Delete: true})
	}
	return d.upsert(p)
}

func (d *decoder) imageID(image []byte, types map[string]connectSchema) (schema.ID, error) {
	p, err := d.convert(d.ids, image, types)
	if err != nil {
		return nil, err
	}
	return slices.Clone(p.ID), nil
}

// convert reads a row's image as cells, so that a JSON or a list in a text column can fill a nested field.
func (e *envelopes) convert(converter *patch.Converter, image []byte, types map[string]connectSchema) (*patch.Patch, error) {
	e.columns, e.cells = e.columns[:0], e.cells[:0]
	err := members(image, func(key, value []byte) (err error) {
		column, cell := record.Column{Name: string(key), Kind: record.Plain}, record.Cell{Text: string(value), Null: value == nil}
		switch {
		case cell.Null:
		case isPlaceholder(value):
			return nil
		case value[0] == '"':
			column.Kind = record.Text
			if cell.Text, err = jx.DecodeBytes(value).Str(); err != nil {
				return err
			}
		case value[0] == '{' || value[0] == '[':
			column.Kind = record.JSON
		}
		if typed := types[column.Name]; typed.Name != "" && !cell.Null {
			if text, ok := logicalText(typed, cell.Text, column.Kind); ok {
				column.Kind, cell.Text = record.Plain, text
			}
			cell.Null = typed.Name == "io.debezium.data.Json" && cell.Text == "null"
		}
		e.columns, e.cells = append(e.columns, column), append(e.cells, cell)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return converter.Cells(e.columns, e.cells)
}

// logicalText spells out the types that Debezium sends as bytes or as counts. Its timestamps name no zone.
func logicalText(typed connectSchema, text string, kind record.Kind) (_ string, ok bool) {
	const wallClock = "2006-01-02 15:04:05.999999999"
	count, err := strconv.ParseInt(text, 10, 64)
	ok = err == nil
	switch typed.Name {
	case "org.apache.kafka.connect.data.Decimal":
		scale, err := strconv.Atoi(typed.Parameters["scale"])
		unscaled, decodeErr := base64.StdEncoding.DecodeString(text)
		if err == nil && decodeErr == nil && kind == record.Text {
			return decimalText(unscaled, scale)
		}
	case "io.debezium.data.VariableScaleDecimal":
		var number struct {
			Scale int
			Value []byte
		}
		if json.Unmarshal([]byte(text), &number) == nil {
			return decimalText(number.Value, number.Scale)
		}
	case "io.debezium.data.Bits":
		bits, err := base64.StdEncoding.DecodeString(text)
		slices.Reverse(bits)
		return new(big.Int).SetBytes(bits).String(), err == nil
	case "io.debezium.time.Date", "org.apache.kafka.connect.data.Date":
		return time.Unix(count*24*60*60, 0).UTC().Format(time.DateOnly), ok
	case "io.debezium.time.Timestamp", "org.apache.kafka.connect.data.Timestamp":
		return time.UnixMilli(count).UTC().Format(wallClock), ok
	case "io.debezium.time.MicroTimestamp":
		return time.UnixMicro(count).UTC().Format(wallClock), ok
	case "io.debezium.time.NanoTimestamp":
		return time.Unix(0, count).UTC().Format(wallClock), ok
	}
	return "", false
}

// decimalText reads a big-endian number in two's complement, and moves its point.
func decimalText(unscaled []byte, scale int) (string, bool) {
	if len(unscaled) == 0 || len(unscaled) > maxScale || scale > maxScale || scale < -maxScale {
		return "", false
	}
	number := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale < 0 {
		return number.Mul(number, power).String(), true
	}
	return new(big.Rat).SetFrac(number, power).FloatString(scale), true
}
