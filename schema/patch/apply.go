package patch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A family's patch is
//
//	varint length of clears   clears   payload
//
// The payload is canonical, and is the result if nothing is stored. Clears, also in wire format and
// in order of number, lists the stored fields to drop: a varint drops the field, and a
// length-delimited value holds the clears of a nested message. Patches live only as long as one
// load or write, so the layout carries no version.

// pastLastField sorts after every field number.
const pastLastField = protowire.MaxValidNumber + 1

var errUnordered = errors.New("fields are out of order")

// Payload returns the payload that a family's patch gives when nothing is stored. It aliases patch.
func Payload(patch []byte) []byte {
	_, size := protowire.ConsumeBytes(patch)
	return patch[max(size, 0):]
}

// Apply appends to dst the payload that results from a family's patch and its stored payload.
// Stored fields that the schema no longer has are kept. Dst must not overlap stored.
func (m *Mapping) Apply(dst []byte, family int, stored, patch []byte) ([]byte, error) {
	clears, size := protowire.ConsumeBytes(patch)
	if size < 0 {
		return dst, fmt.Errorf("family %s: malformed patch: %w", m.table.Families[family].Name, protowire.ParseError(size))
	}
	merged, err := merge(dst, m.root, stored, patch[size:], clears)
	if err != nil {
		return dst, fmt.Errorf("family %s: malformed stored payload: %w", m.table.Families[family].Name, err)
	}
	return merged, nil
}

func merge(dst []byte, m *message, stored, payload, clears []byte) ([]byte, error) {
	if len(stored) == 0 {
		return append(dst, payload...), nil
	}
	merged, err := mergeOrdered(dst, m, stored, payload, clears)
	if !errors.Is(err, errUnordered) {
		return merged, err
	}
	if stored, err = sortFields(stored); err != nil {
		return nil, err
	}
	return mergeOrdered(dst, m, stored, payload, clears)
}

func mergeOrdered(dst []byte, m *message, stored, payload, clears []byte) ([]byte, error) {
	cursors := [...]cursor{{rest: stored}, {rest: payload}, {rest: clears}}
	old, given, dropped := &cursors[0], &cursors[1], &cursors[2]
	for {
		number := min(old.peek(), given.peek())
		if number == pastLastField {
			return dst, cmp.Or(old.err, given.err, dropped.err)
		}
		for dropped.peek() < number {
			dropped.take(dropped.peek())
		}
		oldField, givenField, drop := old.take(number), given.take(number), dropped.take(number)
		_, dropType, _ := protowire.ConsumeTag(drop)
		switch {
		case len(oldField) == 0 || len(drop) > 0 && dropType == protowire.VarintType:
			dst = append(dst, givenField...)
		case len(givenField) == 0 && len(drop) == 0:
			dst = append(dst, oldField...)
		default:
			var err error
			if dst, err = mergeField(dst, m.byNumber[number], oldField, givenField, drop); err != nil {
				return nil, err
			}
		}
	}
}

// mergeField appends a field that is both stored and patched.
func mergeField(dst []byte, f *field, stored, given, clears []byte) ([]byte, error) {
	if f == nil || !f.merges {
		return append(dst, given...), nil
	}
	dst = append(append(dst, f.tag...), 0)
	merged, err := merge(dst, f.message, contents(stored), contents(given), contents(clears))
	if err != nil {
		return nil, err
	}
	return fillLength(merged, len(dst)), nil
}

// contents joins the values of well-formed length-delimited fields, which is how protobuf merges them.
func contents(fields []byte) (joined []byte) {
	for len(fields) > 0 {
		_, wireType, tagSize := protowire.ConsumeTag(fields)
		_, _, size := protowire.ConsumeField(fields)
		if value, _ := protowire.ConsumeBytes(fields[tagSize:]); wireType == protowire.BytesType && joined == nil {
			joined = slices.Clip(value)
		} else if wireType == protowire.BytesType {
			joined = append(joined, value...)
		}
		fields = fields[size:]
	}
	return joined
}

// cursor walks a message whose fields are in order of number. It ends at its first error.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) peek() protowire.Number {
	if len(c.rest) == 0 {
		return pastLastField
	}
	number, _, size := protowire.ConsumeTag(c.rest)
	if size < 0 || number >= pastLastField {
		c.rest, c.err = nil, errors.New("invalid field number")
		return pastLastField
	}
	return number
}

// take returns the consecutive fields that have this number.
func (c *cursor) take(number protowire.Number) []byte {
	start, taken := c.rest, 0
	for c.peek() == number {
		_, _, size := protowire.ConsumeField(c.rest)
		if size < 0 {
			c.rest, c.err = nil, protowire.ParseError(size)
			break
		}
		c.rest, taken = c.rest[size:], taken+size
	}
	if c.peek() < number {
		c.rest, c.err = nil, errUnordered
	}
	return start[:taken]
}

// sortFields orders a payload that another program wrote.
func sortFields(data []byte) ([]byte, error) {
	var fields [][]byte
	for len(data) > 0 {
		_, _, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		fields, data = append(fields, data[:size]), data[size:]
	}
	slices.SortStableFunc(fields, func(a, b []byte) int {
		first, _, _ := protowire.ConsumeTag(a)
		second, _, _ := protowire.ConsumeTag(b)
		return cmp.Compare(first, second)
	})
	return slices.Concat(fields...), nil
}
