package scaffold

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/infer"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

// The protobuf types that a scaffold uses, besides its own messages.
const (
	typeString  = "string"
	typeBytes   = "bytes"
	typeInt     = "int64"
	typeFloat   = "double"
	typeBool    = "bool"
	typeTime    = "google.protobuf.Timestamp"
	typeAny     = "google.protobuf.Value"
	typeTextMap = "map<string, string>"
)

type message struct {
	name   string
	fields []*field
	taken  names
}

type field struct {
	name, column string
	kind         string
	repeated     bool
	message      *message
	note         string
	values       []value
	longest      int // of values, in bytes
	// items are those of the lists within text values. The index divides the text at separator, unless that is empty.
	items     []value
	separator string
	// damaged counts the values that could not be ids, and damage describes the first.
	damaged int
	damage  *record.Error
}

// mayBeBlank reports whether the field has to be optional, since a blank would otherwise be 0 or false.
func (f *field) mayBeBlank() bool {
	return !f.repeated && (f.kind == typeInt || f.kind == typeFloat || f.kind == typeBool)
}

func (p *project) newMessage(name string, shape *infer.Shape, sampled *place) *message {
	m := &message{name: name, taken: names{}}
	for _, word := range reserved {
		m.taken.claim(word)
	}
	// A column that is already a field name keeps it, or its values would go to the field that took it.
	kept := map[string]string{}
	for i, column := range shape.Fields {
		if column.Name == identifier(column.Name, i) {
			kept[column.Name] = m.taken.claim(column.Name)
		}
	}
	types := names{}
	for i, column := range shape.Fields {
		own := sampled.at([]byte(column.Name))
		f := &field{name: kept[column.Name], column: column.Name, values: own.values}
		if column.Name == "" || column.Kinds == 0 && column.Name == fmt.Sprint("column", i+1) {
			continue
		}
		if f.name == "" {
			f.name = m.taken.claim(identifier(column.Name, i))
		}
		if f.repeated = column.Kinds == infer.KindList; f.repeated {
			column = column.Item
		}
		if column != nil && column.Kinds == infer.KindObject && (!f.repeated || !column.Blanks) && !column.Open && !isBinary(column) {
			f.kind = types.claim(messageName(f.name))
			f.message = p.newMessage(f.kind, column, own)
		} else {
			p.chooseType(f, column, sampled == &p.sample.row)
		}
		m.fields = append(m.fields, f)
	}
	return m
}

func isBinary(shape *infer.Shape) bool {
	return len(shape.Fields) == 1 && shape.Fields[0].Name == record.BinaryKey
}

func (p *project) chooseType(f *field, shape *infer.Shape, topLevel bool) {
	if f.kind = typeString; shape == nil { // every list is empty
		return
	}
	switch kind := shape.Scalar(); {
	case isBinary(shape) || share(f.values, utf8.ValidString) < 1 && len(f.values) > 0:
		f.kind = typeBytes
	case shape.Kinds&(infer.KindList|infer.KindObject) != 0 || f.repeated && shape.Nulls:
		f.kind, f.note = typeAny, "any JSON, since the values vary in form"
	case f.repeated && shape.Blanks: // a list has no place for a missing item
	case kind == infer.KindBool:
		f.kind = typeBool
	case kind == infer.KindInt:
		f.kind = typeInt
	case kind == infer.KindFloat && shape.Doubt != nil:
		f.note = fmt.Sprintf("for a number such as %q, make this a double and load with --decimal-mark", shape.Doubt.Value)
	case kind == infer.KindFloat:
		f.kind = typeFloat
	case kind != infer.KindText:
		p.chooseTimeType(f, shape)
	default:
		if shape.Spoiler() != nil {
			f.note = fmt.Sprintf("text because of %q", shape.Misfit.Value)
		}
		if !f.repeated {
			p.findList(f, topLevel && p.sample.textCells)
		}
	}
}

func (p *project) chooseTimeType(f *field, shape *infer.Shape) {
	if shape.Doubt == nil && shape.Orders != spelling.DayFirst|spelling.MonthFirst {
		f.kind = typeTime
		return
	}
	format := map[spelling.Order]string{spelling.DayFirst: "dd/MM/yyyy", spelling.MonthFirst: "MM/dd/yyyy"}[shape.Orders]
	if shape.Doubt != nil && !strings.Contains(shape.Doubt.Value, "/") {
		format = strings.ReplaceAll(format, "/", "-")
	}
	if format == "" || p.options.DateFormat != "" && p.options.DateFormat != format {
		f.note = "day or month may come first: for a time, make this a " + typeTime + " and load with --date-format"
		return
	}
	f.kind, p.options.DateFormat = typeTime, format
}

// uses reports whether the message, or one within it, has a field of this type.
func (m *message) uses(kind string) bool {
	return slices.ContainsFunc(m.fields, func(f *field) bool { return f.kind == kind || f.message != nil && f.message.uses(kind) })
}
