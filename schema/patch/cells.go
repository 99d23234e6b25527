package patch

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

// hiveKeySeparator divides a key from its value in Hive's delimited text.
const hiveKeySeparator = "\x03"

func (c *Converter) readCells(columns []record.Column, cells []record.Cell) error {
	if len(cells) != len(columns) {
		return &record.Error{Cause: fmt.Sprintf("the row has %d cells for %d columns", len(cells), len(columns))}
	}
	for i, cell := range cells {
		key := c.resolve(c.row, i, columns[i].Name)
		if key.path != nil {
			if err := c.readCell(key.path, columns[i].Kind, cell); err != nil {
				return inColumn(key.name, err)
			}
		} else if !cell.Null {
			*key.rows++
		}
	}
	return nil
}

// readFolders fills the fields that the row left out from its file's key=value folders.
func (c *Converter) readFolders(columns []record.Column, cells []record.Cell) error {
	for i, cell := range cells {
		key := c.resolve(c.row, len(c.row.recent)+1, columns[i].Name)
		if len(key.path) == 1 && c.row.slots[key.path[0].index].state == absent {
			if err := c.readCell(key.path, record.Text, cell); err != nil {
				return inColumn(key.name, err)
			}
		}
	}
	return nil
}

func (c *Converter) readCell(path []*field, kind record.Kind, cell record.Cell) error {
	text, last := cell.Text, path[len(path)-1]
	null := cell.Null || text == "" && last.blankIsNull()
	n, f, err := descend(c.row, path, null)
	switch {
	case err != nil:
		return err
	case null:
		n.slots[f.index].state = cleared
		return nil
	case kind == record.Binary && !f.repeated:
		return c.putBinary(n, f, text)
	case !utf8.ValidString(text):
		return record.NotUTF8()
	case kind == record.JSON && !f.repeated && f.kind == protoreflect.StringKind && !strings.HasPrefix(text, `"`):
		return c.putText(n, f, text, &c.plain)
	case kind == record.JSON || f.takesJSON(text):
		if f.repeated && !f.isMap && !jx.Valid([]byte(text)) {
			if items, ok := spelling.PythonList(text); ok {
				return c.putItems(n, f, items)
			}
		}
		return c.decode([]byte(text), func() error { return c.readField(n, f, c.decoder.Next()) })
	case f.message != nil && f.message.form == formSpecial:
		return c.putSpecial(n, f, []byte(strconv.Quote(text)))
	case kind == record.Plain:
		return c.putText(n, f, text, &c.plain)
	case f.repeated:
		return c.putItems(n, f, c.style.Items(text))
	}
	return c.putText(n, f, text, &c.style)
}

// blankIsNull reports whether empty text is the lack of a value, rather than a value of the field.
func (f *field) blankIsNull() bool {
	if f.repeated {
		return true
	}
	if f.message != nil && f.message.form == formWrapper {
		f = f.message.fields[0]
	}
	return f.kind != protoreflect.StringKind && f.kind != protoreflect.BytesKind
}

// takesJSON reports whether a cell for this field is to be read as JSON.
func (f *field) takesJSON(text string) bool {
	switch {
	case f.isMap || f.merges:
		return strings.HasPrefix(text, "{")
	case f.repeated:
		// [draft],final is two items, but ['a', 'b'] must not be split as if it were.
		return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") &&
			(f.kind != protoreflect.StringKind || strings.HasPrefix(text, "['") || strings.HasPrefix(text, `["`) || jx.Valid([]byte(text)))
	}
	return f.message != nil && f.message.form == formSpecial && jx.Valid([]byte(text))
}

// putItems sets a list or a map from the text of its items.
func (c *Converter) putItems(n *node, f *field, items []string) error {
	n.begin(f)
	for _, item := range items {
		var err error
		if key, value, paired := strings.Cut(item, hiveKeySeparator); f.isMap && paired {
			err = c.putEntry(n, f, key, func(entry *node, f *field) error { return c.putText(entry, f, value, &c.style) })
		} else {
			err = c.putText(n, f, item, &c.style)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// putBinary sets a bytes field from raw bytes. For any other field they must be text.
func (c *Converter) putBinary(n *node, f *field, data string) error {
	switch {
	case f.kind == protoreflect.BytesKind:
		s := n.beginValue(f)
		s.data = protowire.AppendString(s.data, data)
		return nil
	case f.message != nil && f.message.form == formWrapper:
		child, err := n.open(f)
		if err == nil {
			err = c.putBinary(child, child.fields[0], data)
		}
		if err != nil {
			return err
		}
		return n.close(f)
	case !utf8.ValidString(data):
		return &record.Error{Value: record.Excerpt(data), Cause: "is not UTF-8 text", Fix: "make the field's type bytes"}
	}
	return c.putText(n, f, data, &c.plain)
}
