package sstio

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/schema"
)

// A valueSplitter turns the value of a whole row into cells, which it passes to add in order of family.
type valueSplitter func(value []byte, add func(family, payload []byte) error) error

func newValueSplitter(table *schema.Table) (valueSplitter, error) {
	if table.Spec.Layout.Value == "json" {
		return nil, errors.ErrUnsupported
	}
	return newProtobufSplitter(table), nil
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
	return func(value []byte, add func(family, payload []byte) error) error {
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
