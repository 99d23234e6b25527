package mapping

import (
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const timestampMessage = "google.protobuf.Timestamp"

// node is a field on the way to something that the index uses. Decoding skips every other field.
type node struct {
	field protoreflect.FieldDescriptor
	// Children are in byNumber, or in others if their numbers are too large for that.
	byNumber, others []*node
	leaf             *leaf
	// perItem is the leaves that have one value, if only their zero, in each item of this list of messages.
	perItem []*leaf

	// Copied out of field, whose methods are too slow for every row.
	number    protowire.Number
	protoKind protoreflect.Kind
	wireType  protowire.Type
	list      bool
}

// leaf is a scalar field at the end of a path, whose values a Mapper collects under slot.
type leaf struct {
	slot int
	kind kind
	// list is set if any field on the path is repeated.
	list bool
	// optional is set if the field, when absent, has no value instead of its default.
	optional bool
	// mayBeBlank is set for a number that proto3 declares optional. Arithmetic and comparisons do not take its absence for 0.
	mayBeBlank bool
	zero       value
}

func newNode(field protoreflect.FieldDescriptor) *node {
	n := &node{field: field, number: field.Number(), protoKind: field.Kind(), list: field.IsList()}
	switch n.protoKind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		n.wireType = protowire.BytesType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		n.wireType = protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		n.wireType = protowire.Fixed64Type
	default:
		n.wireType = protowire.VarintType
	}
	return n
}

// kindOf returns kindUnknown for a field that is not a scalar or a list of them.
func kindOf(field protoreflect.FieldDescriptor) kind {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if field.Message().FullName() == timestampMessage {
			return kindTime
		}
		return kindUnknown
	case protoreflect.BoolKind:
		return kindBool
	case protoreflect.EnumKind:
		return kindEnum
	case protoreflect.StringKind:
		return kindString
	case protoreflect.BytesKind:
		return kindBytes
	case protoreflect.FloatKind:
		return kindFloat
	case protoreflect.DoubleKind:
		return kindDouble
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		return kindUint
	default:
		return kindInt
	}
}

func (n *node) add(child *node) {
	const maxIndexedNumber = 1 << 14
	if child.number > maxIndexedNumber {
		n.others = append(n.others, child)
		return
	}
	n.byNumber = append(n.byNumber, make([]*node, max(0, int(child.number)+1-len(n.byNumber)))...)
	n.byNumber[child.number] = child
}

func (n *node) child(number protowire.Number) *node {
	if int(number) < len(n.byNumber) {
		return n.byNumber[number]
	}
	for _, child := range n.others {
		if child.number == number {
			return child
		}
	}
	return nil
}

// decode appends the values in a message of n's type to their slots.
func (n *node) decode(message []byte, slots [][]value) error {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeTag(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
		var err error
		if child := n.child(number); child == nil {
			size = protowire.ConsumeFieldValue(number, wireType, message)
		} else if size, err = child.decodeField(wireType, message, slots); err != nil {
			return fmt.Errorf("field %s: %w", child.field.Name(), err)
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
	}
	return nil
}

// decodeItem is decode, plus the zeros that protobuf leaves out of a list's item.
func (n *node) decodeItem(message []byte, slots [][]value) error {
	before := make([]int, 0, 16)
	for _, l := range n.perItem {
		before = append(before, len(slots[l.slot]))
	}
	err := n.decode(message, slots)
	for i, l := range n.perItem {
		if len(slots[l.slot]) == before[i] {
			slots[l.slot] = append(slots[l.slot], l.zero)
		}
	}
	return err
}

func (n *node) decodeField(wireType protowire.Type, data []byte, slots [][]value) (size int, err error) {
	if wireType != n.wireType && (wireType != protowire.BytesType || !n.list) {
		return 0, fmt.Errorf("the stored value is not of type %s", n.protoKind)
	}
	if wireType != protowire.BytesType {
		return n.decodeNumber(data, slots), nil
	}
	content, size := protowire.ConsumeBytes(data)
	switch {
	case size < 0:
	case n.leaf == nil:
		err = n.decodeItem(content, slots)
	case n.leaf.kind == kindTime:
		var micros int64
		micros, err = decodeTimestamp(content)
		slots[n.leaf.slot] = append(slots[n.leaf.slot], value{kind: kindTime, bits: uint64(micros)})
	case n.wireType == protowire.BytesType:
		slots[n.leaf.slot] = append(slots[n.leaf.slot], value{kind: n.leaf.kind, text: content})
	default:
		for len(content) > 0 {
			used := n.decodeNumber(content, slots)
			if used < 0 {
				return used, nil
			}
			content = content[used:]
		}
	}
	return size, err
}

func (n *node) decodeNumber(data []byte, slots [][]value) (size int) {
	var bits uint64
	switch n.wireType {
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, size = protowire.ConsumeFixed32(data)
		bits = uint64(narrow)
	case protowire.Fixed64Type:
		bits, size = protowire.ConsumeFixed64(data)
	default:
		bits, size = protowire.ConsumeVarint(data)
	}
	slots[n.leaf.slot] = append(slots[n.leaf.slot], n.numberValue(bits))
	return size
}

func (n *node) numberValue(bits uint64) value {
	v := value{kind: n.leaf.kind, bits: bits}
	switch n.protoKind {
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		v.bits = uint64(protowire.DecodeZigZag(bits))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		v.bits = uint64(int32(bits))
	case protoreflect.FloatKind:
		v.bits = math.Float64bits(float64(math.Float32frombits(uint32(bits))))
	case protoreflect.BoolKind:
		v.bits = min(bits, 1)
	case protoreflect.EnumKind:
		v = enumValue(n.field, protoreflect.EnumNumber(bits))
	default:
	}
	return v
}

func enumValue(field protoreflect.FieldDescriptor, number protoreflect.EnumNumber) value {
	v := value{kind: kindEnum, bits: uint64(number)}
	if known := field.Enum().Values().ByNumber(number); known != nil {
		v.text = []byte(known.Name())
	} else {
		v.text = strconv.AppendInt(nil, int64(number), 10)
	}
	return v
}

// defaultValue is what a singular field holds when it is absent.
func defaultValue(field protoreflect.FieldDescriptor) value {
	v := value{kind: kindOf(field)}
	switch fallback := field.Default(); v.kind {
	case kindInt:
		v.bits = uint64(fallback.Int())
	case kindUint:
		v.bits = fallback.Uint()
	case kindFloat, kindDouble:
		v.bits = math.Float64bits(fallback.Float())
	case kindBool:
		v.bits = protowire.EncodeBool(fallback.Bool())
	case kindString:
		v.text = []byte(fallback.String())
	case kindBytes:
		v.text = fallback.Bytes()
	case kindEnum:
		v = enumValue(field, fallback.Enum())
	default:
	}
	return v
}

func decodeTimestamp(message []byte) (micros int64, err error) {
	var timestamp timestamppb.Timestamp
	if err := proto.Unmarshal(message, &timestamp); err != nil {
		return 0, err
	}
	return timestamp.AsTime().UnixMicro(), timestamp.CheckValid()
}
