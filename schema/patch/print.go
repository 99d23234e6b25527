package patch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/spelling"
)

// AppendJSON appends a row, given as its payloads concatenated, as one JSON object that
// Converter.JSON reads back. Keys are the fields' proto names. The id is a string, and so is any
// integer beyond 2^53, which many readers of JSON would round.
//
// Zeros and empty lists are printed for the families listed, or for all if families is nil.
func (m *Mapping) AppendJSON(dst []byte, id schema.ID, payloads []byte, families []int) ([]byte, error) {
	p, ok := m.printers.Get().(*Printer)
	if !ok {
		p = m.NewPrinter()
	}
	defer m.printers.Put(p)
	return p.AppendJSON(dst, id, payloads, families)
}

// Printer keeps memory from one row to the next. It serves one goroutine.
type Printer struct {
	printer
	mapping *Mapping
	found   foundScalars
	listed  []bool // by family
	id      []byte
}

// NewPrinter returns a printer of the table's rows.
func (m *Mapping) NewPrinter() *Printer {
	return &Printer{mapping: m, found: foundScalars{offsets: make([]int, len(m.root.fields))}, listed: make([]bool, len(m.families))}
}

// AppendJSON is Mapping.AppendJSON.
func (p *Printer) AppendJSON(dst []byte, id schema.ID, payloads []byte, families []int) ([]byte, error) {
	m := p.mapping
	row, fields := m.emptyRow, m.root.fields
	if rest := m.root.splitScalars(payloads, &p.found); len(rest) > 0 {
		row = dynamicpb.NewMessage(m.table.Message)
		if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(rest, row.Interface()); err != nil {
			return dst, fmt.Errorf("row %s: %w", m.table.IDKind.Format(id), err)
		}
	} else if len(families) == 1 && !slices.ContainsFunc(p.found.fields, func(i int) bool { return m.familyOf[i] != families[0] }) {
		fields = m.families[families[0]] // A snapshot is printed cell by cell, and a cell must not pay for the whole schema.
	}
	for _, family := range families {
		p.listed[family] = true
	}
	p.Reset()
	p.SetBytes(slices.Grow(dst, 64+2*len(payloads)))
	p.err, p.id = nil, m.table.IDKind.AppendFormat(p.id[:0], id)
	// The encoder is not told of the outer object, so that it takes keys which are already quoted.
	p.RawStr("{")
	p.RawStr(m.id.jsonKey[len(","):])
	p.ByteStr(p.id)
	for _, f := range fields {
		family, offset := m.familyOf[f.index], p.found.offsets[f.index]
		switch withZero := families == nil || family >= 0 && p.listed[family]; {
		case f == m.id:
		case !f.plain:
			if isShown(row, f, withZero) {
				p.RawStr(f.jsonKey)
				p.field(row, f)
			}
		case offset > 0:
			p.scalar(f, payloads[offset:], withZero)
		case withZero:
			p.scalar(f, nil, withZero)
		}
	}
	p.RawStr("}")
	for _, family := range families {
		p.listed[family] = false
	}
	printed := p.Bytes()
	if p.SetBytes(nil); p.err != nil {
		return dst, fmt.Errorf("row %s: %w", m.table.IDKind.Format(id), p.err)
	}
	return printed, nil
}

// printer remembers its first error.
type printer struct {
	jx.Encoder
	err error
}

func isShown(parent protoreflect.Message, f *field, withZero bool) bool {
	return parent.Has(f.descriptor) || withZero && !f.descriptor.HasPresence()
}

// field prints a field's value.
func (p *printer) field(parent protoreflect.Message, f *field) {
	switch value := parent.Get(f.descriptor); {
	case f.isMap:
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return cmp.Compare(a.String(), b.String()) })
		p.ObjStart()
		for _, key := range keys {
			p.FieldStart(key.String())
			p.value(f.message.fields[1], value.Map().Get(key))
		}
		p.ObjEnd()
	case f.repeated:
		p.ArrStart()
		for i := range value.List().Len() {
			p.value(f, value.List().Get(i))
		}
		p.ArrEnd()
	default:
		p.value(f, value)
	}
}

func (p *printer) value(f *field, value protoreflect.Value) {
	switch v := value.Interface().(type) {
	case bool:
		p.Bool(v)
	case string:
		p.Str(v)
	case []byte:
		p.Base64(append([]byte{}, v...))
	case int32, int64:
		p.signed(value.Int())
	case uint32, uint64:
		p.unsigned(value.Uint())
	case float32:
		p.float(float64(v), 32)
	case float64:
		p.float(v, 64)
	case protoreflect.EnumNumber:
		if named := f.descriptor.Enum().Values().ByNumber(v); named != nil {
			p.Str(string(named.Name()))
		} else {
			p.Int32(int32(v))
		}
	default:
		p.message(f.message, value.Message())
	}
}

func (p *printer) signed(n int64) {
	if n > spelling.MaxExactFloat || n < -spelling.MaxExactFloat {
		p.Str(strconv.FormatInt(n, 10))
	} else {
		p.Int64(n)
	}
}

func (p *printer) unsigned(n uint64) {
	if n > spelling.MaxExactFloat {
		p.Str(strconv.FormatUint(n, 10))
	} else {
		p.UInt64(n)
	}
}

func (p *printer) float(value float64, bits int) {
	switch {
	case math.IsNaN(value):
		p.Str("NaN")
	case math.IsInf(value, 1):
		p.Str("Infinity")
	case math.IsInf(value, -1):
		p.Str("-Infinity")
	case bits == 32:
		p.Float32(float32(value))
	default:
		p.Float64(value)
	}
}

func (p *printer) message(m *message, value protoreflect.Message) {
	switch m.form {
	case formObject:
		p.ObjStart()
		for _, f := range m.fields {
			if isShown(value, f, true) {
				p.FieldStart(f.name)
				p.field(value, f)
			}
		}
		p.ObjEnd()
	case formWrapper:
		p.value(m.fields[0], value.Get(m.fields[0].descriptor))
	default:
		text, err := protojson.Marshal(value.Interface())
		var compact bytes.Buffer // protojson varies its spacing on purpose
		p.err = cmp.Or(p.err, err, json.Compact(&compact, text))
		p.Raw(compact.Bytes())
	}
}
