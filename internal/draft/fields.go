package draft

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/record"
	"github.com/winnow-project/winnow/internal/spelling"
)

// The protobuf types that a draft uses, besides its own messages.
const (
	typeString = "string"
	typeBytes  = "bytes"
	typeInt    = "int64"
	typeFloat  = "double"
	typeBool   = "bool"
	typeTime   = "google.protobuf.Timestamp"
	typeAny    = "google.protobuf.Value"
)

var listName = regexp.MustCompile(`(^|_)(tags?|genres|keywords|labels|categories)(_|$)`)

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
}

func (p *project) newMessage(name string, shape *filereader.Shape, sampled *place) *message {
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
		if f.repeated = column.Kinds == filereader.KindList; f.repeated {
			column = column.Item
		}
		if column != nil && column.Kinds == filereader.KindObject && !column.Open && !isBinary(column) {
			f.kind = types.claim(messageName(f.name))
			f.message = p.newMessage(f.kind, column, own)
		} else {
			p.chooseType(f, column, sampled == &p.sample.row)
		}
		m.fields = append(m.fields, f)
	}
	return m
}

func isBinary(shape *filereader.Shape) bool {
	return len(shape.Fields) == 1 && shape.Fields[0].Name == record.BinaryKey
}

func (p *project) chooseType(f *field, shape *filereader.Shape, topLevel bool) {
	if f.kind = typeString; shape == nil { // every list is empty
		return
	}
	switch kind := shape.Scalar(); {
	case isBinary(shape) || share(f.values, utf8.ValidString) < 1 && len(f.values) > 0:
		f.kind = typeBytes
	case shape.Kinds&(filereader.KindList|filereader.KindObject) != 0 || f.repeated && shape.Nulls:
		f.kind, f.note = typeAny, "any JSON, since the values vary in form"
	case kind == filereader.KindBool:
		f.kind = typeBool
	case kind == filereader.KindInt:
		f.kind = typeInt
	case kind == filereader.KindFloat && shape.Doubt != nil:
		f.note = fmt.Sprintf("for a number such as %q, make this a double and load with --decimal-mark", shape.Doubt.Value)
	case kind == filereader.KindFloat:
		f.kind = typeFloat
	case kind != filereader.KindText:
		p.chooseTimeType(f, shape)
	case shape.Spoiler() != nil:
		f.note = fmt.Sprintf("text because of %q", shape.Misfit.Value)
	case topLevel && p.sample.textCells:
		f.findList()
	}
}

// findList makes a field repeated if its cells hold lists, and takes their items as its values.
func (f *field) findList() {
	split := func(text string) []string {
		items, _ := spelling.PythonList(text)
		return items
	}
	isBracketed := func(text string) bool {
		_, ok := spelling.PythonList(text)
		return ok || strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), new([]string)) == nil
	}
	switch {
	case share(f.values, isBracketed) == 1:
	case listName.MatchString(f.name) && isCommaList(f.values):
		split, f.note = new(spelling.Style).Items, "split at commas"
	default:
		return
	}
	var items []value
	for _, cell := range f.values {
		for _, item := range split(cell.text) {
			items = append(items, value{cell.row, item})
		}
	}
	f.repeated, f.values = true, items
}

func isCommaList(values []value) bool {
	return share(values, func(text string) bool { return strings.Contains(text, ",") }) > 0.3 &&
		share(values, func(text string) bool { return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") }) == 0
}

func (p *project) chooseTimeType(f *field, shape *filereader.Shape) {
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
