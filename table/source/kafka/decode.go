package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

// registryHeaderBytes is the zero byte and the schema's number that a schema registry's serializers put first.
const registryHeaderBytes = 5

var (
	errNoFields = errors.New("the message has no field of the source's families; check `format` and `columns`")
	errNoKey    = errors.New("the message has no value, so its key must be the id of the row to delete")
)

// noID is the id of a message that has none of its own, when its key could be read two ways. No such key gives it.
var noID = schema.IntID(math.MaxInt64)

// decoder turns messages into mutations. It is for one goroutine.
type decoder struct {
	format, keyForm string
	seen            keyForms
	idKind          schema.IDKind
	// fields takes the place of rows for a whole row that leaves a value out as unchanged.
	rows, fields, ids *patch.Converter
	mutations         []table.Mutation
	envelopes
}

func (s Source) newDecoder(stream *source.Stream) (*decoder, error) {
	extent := patch.GivenValues
	if s.Format == "debezium" {
		extent = patch.GivenFields
	} else if s.WholeRows {
		extent = patch.WholeRow
	}
	rows, err := stream.Mapping(extent)
	if err != nil {
		return nil, err
	}
	fields, err := stream.Mapping(min(extent, patch.GivenFields))
	if err != nil {
		return nil, err
	}
	ids, err := stream.IDMapping()
	if err != nil {
		return nil, err
	}
	return &decoder{
		format: s.Format, keyForm: s.Key, idKind: stream.Table.Schema.IDKind,
		rows: rows.NewConverter(), fields: fields.NewConverter(), ids: ids.NewConverter(),
	}, nil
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
	if err == nil && len(d.mutations) > 0 {
		d.seen.learn(key, d.mutations[len(d.mutations)-1].ID)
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
	id, keyErr := d.keyID(key)
	_, twoWays := errors.AsType[twoWaysError](keyErr)
	if twoWays {
		id = noID
	}
	d.rows.FallbackID, d.fields.FallbackID = id, id
	var p *patch.Patch
	if d.format == "protobuf" {
		p, err = d.rows.Proto(withoutProtobufHeader(value), false)
	} else {
		p, err = d.object(bytes.TrimPrefix(withoutHeader(value), []byte("\ufeff")))
	}
	if err != nil {
		return err
	}
	if twoWays && bytes.Equal(p.ID, noID) {
		return keyErr
	}
	return d.upsert(p)
}

func (d *decoder) object(value []byte) (*patch.Patch, error) {
	if rest, dropped := withoutPlaceholders(value); dropped {
		return d.fields.JSON(rest)
	}
	return d.rows.JSON(value)
}

func (d *decoder) upsert(p *patch.Patch) error {
	if p.Blank && d.format != "protobuf" { // where zeros are left out
		return errNoFields
	}
	d.mutations = append(d.mutations, table.Upsert(p))
	return nil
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
