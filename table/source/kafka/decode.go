package kafka

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow-project/winnow/internal/record"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/patch"
	"github.com/winnow-project/winnow/table/source"
)

// registryHeaderBytes is the zero byte and the schema's number that a schema registry's serializers put first.
const registryHeaderBytes = 5

var (
	errNoFields = errors.New("the message has no field of the source's families; check `format` and `columns`")
	errNoKey    = errors.New("the message has no value, so its key must be the id of the row to delete")
)

// decoder turns messages into mutations. It is for one goroutine.
type decoder struct {
	format    string
	idKind    schema.IDKind
	rows, ids *patch.Converter
	mutations []table.Mutation
	envelopes
}

func newDecoder(stream *source.Stream, format string, wholeRows bool) (*decoder, error) {
	extent := patch.GivenValues
	if format == "debezium" {
		extent = patch.GivenFields
	} else if wholeRows {
		extent = patch.WholeRow
	}
	rows, err := stream.Mapping(extent)
	if err != nil {
		return nil, err
	}
	ids, err := stream.IDMapping()
	if err != nil {
		return nil, err
	}
	return &decoder{format: format, idKind: stream.Table.Schema.IDKind, rows: rows.NewConverter(), ids: ids.NewConverter()}, nil
}

// decode returns a message's mutations, in a slice that the next call reuses.
func (d *decoder) decode(key, value []byte) (_ []table.Mutation, err error) {
	d.mutations = d.mutations[:0]
	switch {
	case value == nil:
		err = d.tombstone(key)
	case d.format == "debezium":
		err = d.debezium(key, withoutHeader(value))
	default:
		err = d.row(key, value)
	}
	return d.mutations, err
}

func (d *decoder) tombstone(key []byte) error {
	id, err := d.keyID(key)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoKey, err)
	}
	d.mutations = append(d.mutations, table.Mutation{ID: id, Delete: true})
	return nil
}

func (d *decoder) row(key, value []byte) (err error) {
	// The key matters only if the value has no id. It may be anything else that spreads rows over partitions.
	d.rows.FallbackID, _ = d.keyID(key)
	var p *patch.Patch
	if d.format == "protobuf" {
		p, err = d.rows.Proto(withoutProtobufHeader(value), false)
	} else {
		p, err = d.rows.JSON(bytes.TrimPrefix(withoutHeader(value), []byte("\ufeff")))
	}
	if err != nil {
		return err
	}
	return d.upsert(p)
}

func (d *decoder) upsert(p *patch.Patch) error {
	if p.Blank && d.format != "protobuf" { // where zeros are left out
		return errNoFields
	}
	d.mutations = append(d.mutations, table.Upsert(p))
	return nil
}

// keyID reads a key: an id as text, in JSON or in eight big-endian bytes, or a JSON object with the id's columns.
func (d *decoder) keyID(key []byte) (schema.ID, error) {
	if len(key) == 0 {
		return nil, errors.New("there is no key")
	}
	if object := withoutHeader(key); len(object) > 1 && object[0] == '{' && json.Valid(object) {
		return d.objectID(object)
	}
	text := string(key)
	if key[0] == '"' && json.Unmarshal(key, &text) != nil {
		text = string(key)
	}
	id, err := d.idKind.Parse(text)
	binaryID := d.idKind == schema.IntIDs && slices.ContainsFunc(key, func(b byte) bool { return b < ' ' || b > '~' })
	if err != nil && binaryID && d.idKind.Check(key) == nil {
		return slices.Clone(key), nil
	}
	if err != nil {
		return nil, &record.Error{Value: record.Excerpt(text), Cause: "is not an id"}
	}
	return id, nil
}

// withoutHeader drops a schema registry's header. Neither JSON nor protobuf can start with a zero byte.
func withoutHeader(data []byte) []byte {
	if len(data) > registryHeaderBytes && data[0] == 0 {
		return data[registryHeaderBytes:]
	}
	return data
}

// withoutProtobufHeader also drops the counted list of numbers that says which message of the schema follows.
func withoutProtobufHeader(data []byte) []byte {
	rest := withoutHeader(data)
	if len(rest) == len(data) {
		return data
	}
	count, size := binary.Varint(rest)
	for ; size > 0 && count > 0; count-- {
		rest = rest[size:]
		_, size = binary.Varint(rest)
	}
	if size <= 0 || count < 0 {
		return data
	}
	return rest[size:]
}
