package patch

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"unsafe"

	"github.com/go-faster/jx"
	"github.com/segmentio/asm/utf8"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/winnow-project/winnow/schema/record"
)

// borrow views bytes as a string, which must not be kept.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (c *Converter) readJSON(text []byte) error {
	return c.decode(text, func() error { return c.readObject(c.row) })
}

// decode has read consume all of text, and words the errors of the tokenizer.
func (c *Converter) decode(text []byte, read func() error) error {
	if !utf8.Valid(text) {
		return record.NotUTF8()
	}
	c.decoder.ResetBytes(text)
	err := read()
	if err == nil && errors.Is(c.decoder.Skip(), io.EOF) {
		return nil
	}
	if _, ok := errors.AsType[*record.Error](err); ok {
		return err
	}
	return record.BadJSON(text)
}

func (c *Converter) readObject(n *node) error {
	keys, err := c.decoder.ObjIter()
	if err != nil {
		return err
	}
	for position := 0; keys.Next(); position++ {
		key := c.resolve(n, position, borrow(keys.Key()))
		if key.path == nil {
			*key.rows++
			err = c.decoder.Skip()
		} else {
			err = c.readMember(n, key.path)
		}
		if err != nil {
			return inColumn(key.name, err)
		}
	}
	return keys.Err()
}

func (c *Converter) readMember(n *node, path []*field) error {
	next := c.decoder.Next()
	if next == jx.String && c.atNoValue(n, path[len(path)-1]) {
		next = jx.Null
	}
	n, f, err := descend(n, path, next == jx.Null)
	if err != nil {
		return err
	}
	return c.readField(n, f, next)
}

// atNoValue reports whether the next string stands for null: it is the null text, or is empty where that is no value of f.
func (c *Converter) atNoValue(n *node, f *field) bool {
	hasNullText := len(c.nullText) > 0 && n == c.row
	blankIsNull := f.blankIsNull() && (f.repeated || f.message == nil || f.message.form != formSpecial)
	if !hasNullText && !blankIsNull {
		return false
	}
	ahead := c.decoder
	text, err := ahead.StrBytes()
	return err == nil && (blankIsNull && len(text) == 0 || hasNullText && slices.Contains(c.nullText, string(text)))
}

// readField reads the whole value of a field: a null, a list, a map or one value.
func (c *Converter) readField(n *node, f *field, next jx.Type) error {
	switch {
	case next == jx.Null:
		n.slots[f.index].state = cleared
		return c.decoder.Skip()
	case !f.repeated:
		return c.readValue(n, f, next)
	case f.isMap && next == jx.Object:
		return c.readMap(n, f)
	case f.isMap:
		return c.mismatch("an object")
	case next != jx.Array:
		return c.mismatch("a list")
	}
	n.begin(f)
	items, err := c.decoder.ArrIter()
	if err != nil {
		return err
	}
	for i := 0; items.Next(); i++ {
		if err := c.readValue(n, f, c.decoder.Next()); err != nil {
			return inColumn(strconv.Itoa(i), err)
		}
	}
	return items.Err()
}

func (c *Converter) readMap(n *node, f *field) error {
	n.begin(f)
	keys, err := c.decoder.ObjIter()
	if err != nil {
		return err
	}
	for keys.Next() {
		key := borrow(keys.Key())
		err := c.putEntry(n, f, key, func(entry *node, value *field) error { return c.readValue(entry, value, c.decoder.Next()) })
		if err != nil {
			return err
		}
	}
	return keys.Err()
}

func (c *Converter) putEntry(n *node, f *field, key string, putValue func(*node, *field) error) error {
	entry, err := n.open(f)
	if err == nil {
		err = c.putText(entry, entry.fields[0], key, &c.plain)
	}
	if err == nil {
		err = putValue(entry, entry.fields[1])
	}
	if err != nil {
		return inColumn(key, err)
	}
	return n.close(f)
}

// readValue reads a field's one value, or one item of a list.
func (c *Converter) readValue(n *node, f *field, next jx.Type) error {
	switch {
	case f.message != nil && f.message.form == formSpecial:
		raw, err := c.decoder.Raw()
		if err != nil {
			return err
		}
		return c.putSpecial(n, f, raw)
	case f.message != nil && next == jx.Object && f.message.form != formWrapper:
		child, err := n.open(f)
		if err == nil {
			err = c.readObject(child)
		}
		if err != nil {
			return err
		}
		return n.close(f)
	case f.message != nil && f.message.form == formObject:
		return c.mismatch("an object")
	case next == jx.String:
		text, err := c.decoder.StrBytes()
		if err != nil {
			return err
		}
		return c.putText(n, f, borrow(text), &c.style)
	case next == jx.Number || next == jx.Bool:
		text, err := c.decoder.Raw()
		if err != nil {
			return err
		}
		return c.putText(n, f, borrow(text), &c.plain)
	}
	return c.readBinary(n, f)
}

// readBinary reads bytes from within a Parquet list or struct, and refuses every other value.
func (c *Converter) readBinary(n *node, f *field) error {
	raw, err := c.decoder.Raw()
	if err != nil {
		return err
	}
	inner := jx.DecodeBytes(raw)
	if keys, err := inner.ObjIter(); err == nil && keys.Next() && string(keys.Key()) == record.BinaryKey {
		if data, err := inner.Base64(); err == nil && !keys.Next() {
			return c.putBinary(n, f, borrow(data))
		}
	}
	return badKind(raw, "a single "+f.typeName())
}

func (c *Converter) mismatch(want string) error {
	raw, err := c.decoder.Raw()
	if err != nil {
		return err
	}
	return badKind(raw, want)
}

func badKind(value []byte, want string) error {
	return &record.Error{Value: record.Excerpt(borrow(value)), Cause: "is not " + want, Fix: "correct it, or change the field's type"}
}

func (f *field) typeName() string {
	if f.message != nil {
		return string(f.message.descriptor.Name())
	}
	return f.kind.String()
}

// putSpecial reads the rarer well-known types with protobuf's own JSON reader.
func (c *Converter) putSpecial(n *node, f *field, text []byte) error {
	value := dynamicpb.NewMessage(f.message.descriptor)
	if err := (protojson.UnmarshalOptions{RecursionLimit: MaxDepth}).Unmarshal(text, value); err != nil {
		return badKind(text, "a "+f.typeName())
	}
	data, err := proto.Marshal(value)
	if err != nil {
		return record.BadValue(borrow(text), err)
	}
	_, err = c.readWireValue(n, f, protowire.AppendBytes(nil, data))
	return err
}
