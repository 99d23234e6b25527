package kafka

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/record"
)

// keyForms is what a topic's keys have shown of how they are written. It settles a key of eight bytes that starts
// with a zero: 00 00000001 313233 is the number 20001331, and also the JSON 123 behind a schema registry's header.
type keyForms struct {
	Numbers bool `json:"numbers,omitempty"`
	Headers bool `json:"headers,omitempty"`
}

const numberKeyBytes = 8

// twoWaysError is a key that names one row as JSON, and another as a number.
type twoWaysError struct{ asJSON, asNumber string }

func (e twoWaysError) Error() string {
	return "the key is " + e.asJSON + " behind a schema registry's header, or else the 8-byte number " + e.asNumber
}

// keyHasHeader relies on a registry to number its schemas from 1.
func keyHasHeader(key []byte) bool {
	return len(key) > registryHeaderBytes && key[0] == 0 && binary.BigEndian.Uint32(key[1:]) != 0
}

// learn notes the form of a key whose message was about the row with this id.
func (f *keyForms) learn(key []byte, id schema.ID) {
	if len(key) == numberKeyBytes && bytes.Equal(key, id) {
		f.Numbers = true
	} else if keyHasHeader(key) {
		f.Headers = true
	}
}

// keyID reads a key in its declared form, or else in the only one that fits it.
func (d *decoder) keyID(key []byte) (schema.ID, error) {
	switch {
	case len(key) == 0:
		return nil, errors.New("there is no key")
	case d.keyForm == "text":
		return d.textID(string(key))
	case d.keyForm == "int64":
		return d.numberID(key)
	}
	id, err := d.jsonID(withoutHeader(key))
	if d.keyForm == "json" || d.idKind != schema.IntIDs || len(key) != numberKeyBytes || isPrintable(key) {
		return id, err
	}
	number, numberErr := d.numberID(key)
	switch {
	case !keyHasHeader(key):
		return number, numberErr
	case d.seen.Headers && !d.seen.Numbers:
		return id, err
	case err != nil || d.seen.Numbers && !d.seen.Headers:
		return number, numberErr
	}
	return nil, twoWaysError{d.idKind.Format(id), d.idKind.Format(number)}
}

func isPrintable(key []byte) bool {
	return !bytes.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' })
}

func (d *decoder) textID(text string) (schema.ID, error) {
	id, err := d.idKind.Parse(text)
	if err != nil {
		return nil, &record.Error{Value: record.Excerpt(text), Cause: "is not an id"}
	}
	return id, nil
}

func (d *decoder) numberID(key []byte) (schema.ID, error) {
	if len(key) != numberKeyBytes {
		return nil, &record.Error{Value: record.Excerpt(string(key)), Cause: "is not an 8-byte number"}
	}
	return d.textID(strconv.FormatInt(int64(binary.BigEndian.Uint64(key)), 10))
}

// jsonID reads an id as it is, in quotes, or in an object with the id's columns. Kafka Connect may wrap any of them.
func (d *decoder) jsonID(key []byte) (schema.ID, error) {
	if key[0] == '{' && json.Valid(key) {
		payload, types, err := d.unwrap(key)
		switch {
		case err != nil:
			return nil, err
		case payload == nil:
			return nil, errors.New("the key's payload is null")
		case payload[0] == '{':
			return d.imageID(payload, types)
		}
		key = payload
	}
	if key[0] == '"' {
		var text string
		if json.Unmarshal(key, &text) == nil {
			return d.textID(text)
		}
	}
	return d.textID(string(key))
}
