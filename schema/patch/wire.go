package patch

import (
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/schema/record"
)

func badWire(cause string) error {
	return &record.Error{Cause: "not the table's protobuf message: " + cause, Fix: "check that the writer uses the same .proto"}
}

// readWire gathers a message as any protobuf library may have written it.
func (c *Converter) readWire(n *node, data []byte) error {
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeTag(data)
		if size < 0 {
			return badWire(protowire.ParseError(size).Error())
		}
		data = data[size:]
		f := n.byNumber[number]
		var err error
		switch {
		case f == nil:
			*c.unknownCount(n.prefix + "#" + strconv.Itoa(int(number)))++
			size = protowire.ConsumeFieldValue(number, wireType, data)
		case wireType == f.wireType:
			n.leaveOneof(f)
			size, err = c.readWireValue(n, f, data)
		case wireType == protowire.BytesType && f.repeated:
			size, err = c.readPacked(n, f, data)
		default:
			err = badWire("the value is not of type " + f.typeName())
		}
		if err != nil {
			return inColumn(f.name, err)
		}
		if size < 0 {
			return badWire(protowire.ParseError(size).Error())
		}
		data = data[size:]
	}
	return nil
}

// leaveOneof forgets the other members of f's oneof: on the wire, the last one wins.
func (n *node) leaveOneof(f *field) {
	for _, members := range n.oneofs {
		for _, member := range members {
			if member != f && member.descriptor.ContainingOneof() == f.descriptor.ContainingOneof() {
				n.slots[member.index].state = absent
			}
		}
	}
}

func (c *Converter) readPacked(n *node, f *field, data []byte) (int, error) {
	items, size := protowire.ConsumeBytes(data)
	for len(items) > 0 {
		itemSize, err := c.readWireValue(n, f, items)
		if err != nil || itemSize < 0 {
			return itemSize, err
		}
		items = items[itemSize:]
	}
	return size, nil
}

// readWireValue reads one value, and returns its size or a negative protowire code.
func (c *Converter) readWireValue(n *node, f *field, data []byte) (int, error) {
	if f.wireType != protowire.BytesType {
		bits, size := consumeNumber(f.wireType, data)
		switch f.kind {
		case protoreflect.BoolKind:
			bits = min(bits, 1)
		case protoreflect.Int32Kind, protoreflect.EnumKind:
			bits = uint64(int32(bits))
		case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
			bits = uint64(uint32(bits))
		default:
		}
		n.putNumber(f, bits)
		return size, nil
	}
	value, size := protowire.ConsumeBytes(data)
	if f.message == nil {
		if f.kind == protoreflect.StringKind && !utf8.Valid(value) {
			return 0, badWire("a string is not UTF-8")
		}
		s := n.beginValue(f)
		s.data = protowire.AppendBytes(s.data, value)
		return size, nil
	}
	child, err := n.open(f)
	if err == nil {
		err = c.readWire(child, value)
	}
	if err != nil {
		return 0, err
	}
	return size, n.close(f)
}

func consumeNumber(wireType protowire.Type, data []byte) (bits uint64, size int) {
	switch wireType {
	case protowire.Fixed32Type:
		bits, size := protowire.ConsumeFixed32(data)
		return uint64(bits), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	default:
		return protowire.ConsumeVarint(data)
	}
}

// clearAbsent makes the gathered message replace the stored one.
func (n *node) clearAbsent() {
	for i, f := range n.fields {
		if s := &n.slots[i]; s.state == absent {
			s.state = cleared
		} else if f.merges {
			s.child.clearAbsent()
		}
	}
}
