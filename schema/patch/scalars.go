package patch

import (
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// foundScalars says where in a row the last value of each plain field is.
type foundScalars struct {
	offsets []int // by field, and 0 for one that is absent
	fields  []int // those that have an offset
}

// splitScalars lets a row's plain fields be printed from the wire, which is several times faster than
// through a dynamic message. It notes them in found.
// All else goes to rest, anything malformed included, so that the library has the last word on it.
func (m *message) splitScalars(data []byte, found *foundScalars) (rest []byte) {
	for _, i := range found.fields {
		found.offsets[i] = 0
	}
	found.fields = found.fields[:0]
	for at, guess := 0, 0; at < len(data); {
		number, wireType, tagSize := protowire.ConsumeTag(data[at:])
		if tagSize < 0 {
			return append(rest, data[at:]...)
		}
		value := data[at+tagSize:]
		size := protowire.ConsumeFieldValue(number, wireType, value)
		if size < 0 {
			return append(rest, data[at:]...)
		}
		var f *field
		if guess < len(m.fields) && m.fields[guess].number == number {
			f = m.fields[guess]
		} else if i := int(number) - 1; i < len(m.fields) && m.fields[i].number == number { // Most messages count from 1.
			f = m.fields[i]
		} else {
			f = m.byNumber[number]
		}
		if f != nil && f.plain && f.wireType == wireType && (f.kind != protoreflect.StringKind || utf8.Valid(content(value))) {
			found.offsets[f.index], guess = at+tagSize, f.index+1
			found.fields = append(found.fields, f.index)
		} else {
			rest = append(rest, data[at:at+tagSize+size]...)
		}
		at += tagSize + size
	}
	return rest
}

func content(delimited []byte) []byte {
	value, _ := protowire.ConsumeBytes(delimited)
	return value
}

// scalar prints the plain top-level field whose well-formed value starts data. With no data, it is absent.
func (p *printer) scalar(f *field, data []byte, withZero bool) {
	var bits uint64
	var text []byte
	if f.wireType == protowire.BytesType {
		text = content(data)
	} else {
		bits, _ = consumeNumber(f.wireType, data)
	}
	switch f.kind {
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		bits = uint64(int32(bits))
	case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
		bits = uint64(uint32(bits))
	default:
	}
	if f.implicit && !withZero && bits == 0 && len(text) == 0 || !f.implicit && data == nil {
		return
	}
	p.RawStr(f.jsonKey)
	switch f.kind {
	case protoreflect.StringKind:
		p.ByteStr(text)
	case protoreflect.BytesKind:
		p.Base64(append([]byte{}, text...))
	case protoreflect.BoolKind:
		p.Bool(bits != 0)
	case protoreflect.EnumKind:
		p.value(f, protoreflect.ValueOfEnum(protoreflect.EnumNumber(bits)))
	case protoreflect.FloatKind:
		p.float(float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		p.float(math.Float64frombits(bits), 64)
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		p.signed(protowire.DecodeZigZag(bits))
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		p.unsigned(bits)
	default:
		p.signed(int64(bits))
	}
}
