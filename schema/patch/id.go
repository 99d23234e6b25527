package patch

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

const idSeparator = '|'

// findID returns the id that the gathered row gives, or else the known one, or else its id_from fields joined.
func (c *Converter) findID(known schema.ID) (schema.ID, error) {
	id, kind := c.idBuffer[:0], c.table.IDKind
	switch s := &c.row.slots[c.id.index]; {
	case s.state == set && kind == schema.IntIDs:
		size, negative := integerOf(c.id, s.bits(c.id))
		if negative || size > math.MaxInt64 {
			cause := fmt.Sprintf("is not an id from 0 to %d", math.MaxInt64)
			return nil, &record.Error{Column: c.id.name, Value: string(appendIDPart(nil, c.id, s)), Cause: cause, Fix: "correct it, or make the id field a string"}
		}
		id = binary.BigEndian.AppendUint64(id, size)
	case s.state == set:
		text, _ := protowire.ConsumeBytes(s.data[len(c.id.tag):])
		id = append(id, text...)
	case known != nil:
		id = append(id, known...)
	default:
		if id = c.joinID(id); len(id) < max(len(c.idParts), 1) {
			if c.FallbackID == nil {
				return nil, c.missingID()
			}
			id = append(id[:0], c.FallbackID...)
		}
	}
	c.idBuffer = id
	if err := kind.Check(id); err != nil {
		return nil, &record.Error{Column: c.id.name, Cause: err.Error()}
	}
	if known != nil && string(id) != string(known) {
		return nil, &record.Error{Column: c.id.name, Value: record.Excerpt(kind.Format(id)), Cause: "is not the row's id, " + kind.Format(known)}
	}
	return id, nil
}

// checkIDText refuses a file's row whose id, or a part of it, a spreadsheet has damaged.
func (c *Converter) checkIDText() error {
	parts := c.idParts
	if c.row.slots[c.id.index].state == set {
		parts = []*field{c.id}
	}
	for _, part := range parts {
		s := &c.row.slots[part.index]
		if s.state != set || part.kind != protoreflect.StringKind {
			continue
		}
		text := content(s.data[len(part.tag):])
		if err := spelling.CheckID(text); err != nil {
			return inColumn(part.name, record.BadValue(string(text), err))
		}
	}
	return nil
}

func (c *Converter) missingID() error {
	bad := &record.Error{Column: c.id.name, Cause: "the id is missing", Fix: "give every row one, or name the fields that identify a row in the table's id_from"}
	if c.idParts != nil {
		bad.Fix = "give it, or the fields that the table's id_from names"
	}
	return bad
}

// joinID appends the id_from fields with separators between them.
func (c *Converter) joinID(id []byte) []byte {
	for i, part := range c.idParts {
		if i > 0 {
			id = append(id, idSeparator)
		}
		if s := &c.row.slots[part.index]; s.state == set {
			id = appendIDPart(id, part, s)
		}
	}
	return id
}

// appendIDPart appends a field as text, escaped so that different parts give different ids.
// Stored rows are found by these ids, so the spelling must never change.
func appendIDPart(id []byte, f *field, s *slot) []byte {
	switch f.kind {
	case protoreflect.StringKind:
	case protoreflect.MessageKind:
		var parts [2]uint64 // a Timestamp's seconds and nanoseconds
		for i, part := range s.child.fields {
			if s.child.slots[i].state == set {
				parts[i] = s.child.slots[i].bits(part)
			}
		}
		return time.Unix(int64(parts[0]), int64(parts[1])).UTC().AppendFormat(id, time.RFC3339Nano)
	case protoreflect.FloatKind:
		return strconv.AppendFloat(id, float64(math.Float32frombits(uint32(s.bits(f)))), 'f', -1, 32)
	case protoreflect.DoubleKind:
		return strconv.AppendFloat(id, math.Float64frombits(s.bits(f)), 'f', -1, 64)
	default:
		size, negative := integerOf(f, s.bits(f))
		if negative {
			id = append(id, '-')
		}
		return strconv.AppendUint(id, size, 10)
	}
	text, _ := protowire.ConsumeBytes(s.data[len(f.tag):])
	for _, b := range text {
		if b == idSeparator || b == '\\' {
			id = append(id, '\\')
		}
		id = append(id, b)
	}
	return id
}

// bits returns what putNumber stored.
func (s *slot) bits(f *field) uint64 {
	bits, _ := consumeNumber(f.wireType, s.data[len(f.tag):])
	return bits
}

func integerOf(f *field, bits uint64) (size uint64, negative bool) {
	value := int64(bits)
	switch f.kind {
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return bits, false
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		value = protowire.DecodeZigZag(bits)
	case protoreflect.Sfixed32Kind:
		value = int64(int32(bits))
	default:
	}
	if value < 0 {
		return -uint64(value), true
	}
	return uint64(value), false
}
