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

	"github.com/winnow-project/winnow/internal/spelling"
	"github.com/winnow-project/winnow/schema"
)

// AppendJSON appends a row, given as its payloads concatenated, as one JSON object that
// Converter.JSON reads back. Keys are the fields' proto names. The id is a string, and so is any
// integer beyond 2^53, which many readers of JSON would round.
//
// Zeros and empty lists are printed for the families listed, or for all if families is nil.
func (m *Mapping) AppendJSON(dst []byte, id schema.ID, payloads []byte, families []int) ([]byte, error) {
	// A snapshot is printed cell by cell, so a call must allocate little for the fields that it does not print.
	const usualMost = 256
	offsets := append(make([]int, 0, usualMost), make([]int, len(m.root.fields))...)
	listed := append(make([]bool, 0, usualMost), make([]bool, len(m.families))...)
	row := m.emptyRow
	if rest := m.root.splitScalars(payloads, offsets); len(rest) > 0 {
		row = dynamicpb.NewMessage(m.table.Message)
		if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(rest, row.Interface()); err != nil {
			return dst, fmt.Errorf("row %s: %w", m.table.IDKind.Format(id), err)
		}
	}
	for _, family := range families {
		listed[family] = true
	}
	var p printer
	p.Grow(64 + 2*len(payloads))
	p.ObjStart()
	p.FieldStart(m.id.name)
	p.Str(m.table.IDKind.Format(id))
	for i, f := range m.root.fields {
		switch withZero := families == nil || m.familyOf[i] >= 0 && listed[m.familyOf[i]]; {
		case f == m.id:
		case !f.plain:
			p.field(row, f, withZero)
		case offsets[i] > 0:
			p.scalar(f, payloads[offsets[i]:], withZero)
		case withZero:
			p.scalar(f, nil, withZero)
		}
	}
	p.ObjEnd()
	if p.err != nil {
		return dst, fmt.Errorf("row %s: %w", m.table.IDKind.Format(id), p.err)
	}
	return append(dst, p.Bytes()...), nil
}

// printer remembers its first error.
type printer struct {
	jx.Encoder
	err error
}

func (p *printer) field(parent protoreflect.Message, f *field, withZero bool) {
	if !parent.Has(f.descriptor) && (!withZero || f.descriptor.HasPresence()) {
		return
	}
	p.FieldStart(f.name)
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
			p.field(value, f, true)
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
