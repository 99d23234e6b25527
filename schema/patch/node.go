package patch

import (
	"bytes"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/schema/record"
)

// state is what a record says of a field.
type state uint8

const (
	absent  state = iota
	cleared       // it is null
	set
	// trimmed is a nested message of which the record only clears parts, as an empty owner.name cell does.
	trimmed
)

// node gathers a message's values in whatever order they come. Nodes and their buffers are reused
// from row to row, so that converting a row allocates nothing.
type node struct {
	*message
	slots  []slot // one for each field
	prefix string // of the column names within it, as in "owner."
	depth  int
	// recent holds the last row's keys in order, which the next row most likely repeats.
	recent []*column
	keys   map[string]*column
}

type slot struct {
	state state
	// data is the field in wire format. For a packed list it lacks the tag and length.
	data []byte
	// child holds a single message, or the item of a list that is being read.
	child *node
}

var errTooDeep = fmt.Errorf("nests more than %d deep", MaxDepth)

func newNode(m *message, prefix string, depth int) *node {
	slots := unshared[slot](len(m.fields))
	for i := range slots {
		slots[i].data = unshared[byte](0)
	}
	return &node{message: m, slots: slots, prefix: prefix, depth: depth, keys: map[string]*column{}}
}

func (n *node) reset() {
	for i := range n.slots {
		n.slots[i].state = absent
	}
}

// begin marks a field as set, and returns its slot with any items that it already has.
func (n *node) begin(f *field) *slot {
	s := &n.slots[f.index]
	if s.state != set || !f.repeated {
		s.state, s.data = set, s.data[:0]
	}
	return s
}

// beginValue returns the slot to which the caller appends one value of a scalar field.
func (n *node) beginValue(f *field) *slot {
	s := n.begin(f)
	if len(f.tag) == 1 && !f.packed {
		s.data = append(s.data, f.tag[0]) // spares a call to memmove
	} else if !f.packed {
		s.data = append(s.data, f.tag...)
	}
	return s
}

// open returns the node for a message field's value. Close must follow once it is filled.
func (n *node) open(f *field) (*node, error) {
	s := &n.slots[f.index]
	if s.child == nil {
		if n.depth == MaxDepth {
			return nil, &record.Error{Cause: "the value " + errTooDeep.Error()}
		}
		s.child = newNode(f.message, n.prefix+f.name+".", n.depth+1)
	}
	if f.repeated || s.state < set {
		s.child.reset()
	}
	return n.begin(f).child, nil
}

// close checks the node that open gave and, if it is an item of a list, appends it.
func (n *node) close(f *field) (err error) {
	s := &n.slots[f.index]
	if f.repeated {
		if err = s.child.settle(); err == nil {
			s.data = appendMessage(s.data, f, s.child)
		}
	}
	return err
}

// settle makes each member of a oneof that is set clear the others, here and in nested messages.
func (n *node) settle() error {
	for _, members := range n.oneofs {
		first := slices.IndexFunc(members, func(f *field) bool { return n.slots[f.index].state == set })
		for i := 0; first >= 0 && i < len(members); i++ {
			if s := &n.slots[members[i].index]; i != first && s.state == set {
				return &record.Error{
					Column: n.prefix + members[i].name,
					Cause:  fmt.Sprintf("is in a oneof with %s, which is also given", members[first].name),
					Fix:    "give only one of them",
				}
			} else if i != first {
				s.state = cleared
			}
		}
	}
	for i, f := range n.fields {
		if f.message != nil && !f.repeated && n.slots[i].state >= set {
			if err := n.slots[i].child.settle(); err != nil {
				return err
			}
		}
	}
	return nil
}

// isEmpty reports whether a field that is set has nothing to store.
func (s *slot) isEmpty(f *field) bool {
	if !f.implicit {
		return f.repeated && len(s.data) == 0
	}
	// A zero varint, a zero length and a zero fixed-width number are all zero bytes, and nothing else is.
	value := s.data[len(f.tag):]
	return value[0] == 0 && len(bytes.TrimLeft(value, "\x00")) == 0
}

// appendPayload appends the values of fields, canonically.
func (n *node) appendPayload(dst []byte, fields []*field) []byte {
	for _, f := range fields {
		switch s := &n.slots[f.index]; {
		case s.state != set || s.isEmpty(f):
		case f.packed:
			dst = protowire.AppendBytes(append(dst, f.tag...), s.data)
		case f.isMap:
			dst = appendSortedEntries(dst, f, s.data)
		case f.message != nil && !f.repeated:
			dst = appendMessage(dst, f, s.child)
		default:
			dst = append(dst, s.data...)
		}
	}
	return dst
}

// appendClears appends the stored fields to drop, in the form that apply.go describes.
func (n *node) appendClears(dst []byte, fields []*field, extent Extent) []byte {
	for _, f := range fields {
		switch s := &n.slots[f.index]; {
		case s.state == absent && extent != WholeRow:
		case extent != GivenValues || s.state == cleared || s.isEmpty(f):
			dst = append(protowire.AppendTag(dst, f.descriptor.Number(), protowire.VarintType), 0)
		case f.merges:
			before := len(dst)
			dst = append(append(dst, f.tag...), 0)
			start := len(dst)
			if dst = s.child.appendClears(dst, s.child.fields, extent); len(dst) == start {
				dst = dst[:before]
			} else {
				dst = fillLength(dst, start)
			}
		}
	}
	return dst
}

func appendMessage(dst []byte, f *field, value *node) []byte {
	dst = append(append(dst, f.tag...), 0)
	return fillLength(value.appendPayload(dst, value.fields), len(dst))
}

// fillLength writes the length of dst[start:] in the byte before it, and makes more room if it needs it.
func fillLength(dst []byte, start int) []byte {
	length := len(dst) - start
	if more := protowire.SizeVarint(uint64(length)) - 1; more > 0 {
		dst = append(dst, make([]byte, more)...)
		copy(dst[start+more:], dst[start:])
	}
	protowire.AppendVarint(dst[:start-1], uint64(length))
	return dst
}

// appendSortedEntries appends a map's entries in the order of their encoded keys. A key's last entry wins.
func appendSortedEntries(dst []byte, f *field, data []byte) []byte {
	type entry struct{ key, whole []byte }
	var entries []entry
	for len(data) > 0 {
		content, size := protowire.ConsumeBytes(data[len(f.tag):])
		number, _, keySize := protowire.ConsumeField(content)
		if number != 1 {
			keySize = 0
		}
		entries = append(entries, entry{content[:keySize], data[:len(f.tag)+size]})
		data = data[len(f.tag)+size:]
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	for i, e := range entries {
		if i+1 == len(entries) || !bytes.Equal(e.key, entries[i+1].key) {
			dst = append(dst, e.whole...)
		}
	}
	return dst
}
