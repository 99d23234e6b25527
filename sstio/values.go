package sstio

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
)

// A valueSplitter turns the value of a whole row into cells, which it passes to add in order of family.
type valueSplitter func(id schema.ID, value []byte, add func(family, payload []byte) error) error

func newValueSplitter(table *schema.Table) (valueSplitter, error) {
	if table.Spec.Layout.Value == "json" {
		return newJSONSplitter(table)
	}
	return newProtobufSplitter(table), nil
}

// newJSONSplitter reads an object as a load does: a family is present if the object names one of its fields.
func newJSONSplitter(table *schema.Table) (valueSplitter, error) {
	location, err := time.LoadLocation(table.Spec.Layout.TimeZone)
	if err != nil {
		return nil, err
	}
	mapping, err := patch.NewMapping(table, patch.Options{Location: location})
	if err != nil {
		return nil, err
	}
	names, converter := familyNameBytes(table), mapping.NewConverter()
	return func(id schema.ID, value []byte, add func(family, payload []byte) error) error {
		row, err := converter.JSONWithID(id, value)
		if err != nil {
			return err
		}
		for i, family := range row.Families {
			if family == nil {
				continue
			}
			if err := add(names[i], patch.Payload(family)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// newProtobufSplitter deals a message's fields out to their families, without decoding them. It
// drops the id and unknown fields. Every family is present, since protobuf omits zero values.
func newProtobufSplitter(table *schema.Table) valueSplitter {
	familyOf := map[protowire.Number]int{}
	names, payloads := familyNameBytes(table), make([][]byte, len(table.Families))
	for i, family := range table.Families {
		for _, field := range family.Fields {
			familyOf[field.Number()] = i
		}
	}
	return func(_ schema.ID, value []byte, add func(family, payload []byte) error) error {
		for i := range payloads {
			payloads[i] = payloads[i][:0]
		}
		for len(value) > 0 {
			number, _, size := protowire.ConsumeField(value)
			if size < 0 {
				return protowire.ParseError(size)
			}
			if i, known := familyOf[number]; known {
				payloads[i] = append(payloads[i], value[:size]...)
			}
			value = value[size:]
		}
		for i, payload := range payloads {
			if err := add(names[i], payload); err != nil {
				return err
			}
		}
		return nil
	}
}

func familyNameBytes(table *schema.Table) [][]byte {
	names := make([][]byte, len(table.Families))
	for i, family := range table.Families {
		names[i] = []byte(family.Name)
	}
	return names
}
