package mapping

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/schema/spelling"
)

// kind is the type of a value on its way from a row to a field.
type kind uint8

const (
	kindUnknown kind = iota // Of an expression whose type depends on the row.
	kindInt
	kindUint
	kindDouble
	kindFloat // A double that was 32 bits wide in the row.
	kindBool
	kindString
	kindBytes
	kindTime
	kindEnum
)

func (k kind) String() string {
	return [...]string{"dyn", "int", "uint", "double", "float", "bool", "string", "bytes", "timestamp", "enum"}[k]
}

// value is one scalar. bits holds an integer, a float64, a bool or microseconds; an enum has both its number and its name.
type value struct {
	kind kind
	bits uint64
	text []byte
}

var convertible = map[pb.IndexField_Type][]kind{
	pb.IndexField_TEXT:    {kindString, kindEnum},
	pb.IndexField_KEYWORD: {kindString, kindEnum, kindInt, kindUint, kindBool},
	pb.IndexField_INT:     {kindInt, kindUint, kindEnum},
	pb.IndexField_FLOAT:   {kindDouble, kindFloat, kindInt, kindUint},
	pb.IndexField_BOOL:    {kindBool},
	pb.IndexField_TIME:    {kindTime, kindInt, kindUint, kindString},
	pb.IndexField_VECTOR:  {kindFloat, kindDouble},
}

var timeUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// A time is in the years 1 to 9999 of some zone. Zones have been up to 16 hours ahead of UTC, and are up to 12 behind.
var (
	minMicros = time.Date(1, 1, 1, -16, 0, 0, 0, time.UTC).UnixMicro()
	maxMicros = time.Date(10000, 1, 1, 12, 0, 0, 0, time.UTC).UnixMicro() - 1
)

// completeField checks a field against its table, and sets Repeated.
func completeField(table *schema.Table, field *pb.IndexField) error {
	if field.Type == pb.IndexField_TIME && timeUnits[field.Unit] == 0 {
		return suggest.Unknown("unit", field.Unit, slices.Collect(maps.Keys(timeUnits)))
	}
	source, err := newCompiler(table).source(field.From)
	if err != nil {
		return err
	}
	field.Repeated = source.list && field.Type != pb.IndexField_VECTOR
	if inputType(field) == pb.IndexField_VECTOR && !source.list {
		return fmt.Errorf("a vector comes from a list of floats, or with embed from text, and %s is not a list", field.From)
	}
	if source.kind == kindUnknown {
		return nil
	}
	return checkKind(field, source.kind)
}

func checkKind(field *pb.IndexField, from kind) error {
	if slices.Contains(convertible[inputType(field)], from) {
		return nil
	}
	if field.Embedding != nil {
		return fmt.Errorf("%s is of type %s, and only text can be embedded: convert it with CEL in from", field.From, from)
	}
	return fmt.Errorf("%s is of type %s, which a field of type %s cannot hold: change the type, or convert it with CEL in from",
		field.From, from, strings.ToLower(field.Type.String()))
}

// put adds a value of a convertible kind to a field. An empty keyword and a float that is not finite are no value.
func (f *fieldPlan) put(values *shard.Values, v value) error {
	switch inputType(f.IndexField) {
	case pb.IndexField_TEXT:
		values.Texts = append(values.Texts, v.text)
	case pb.IndexField_KEYWORD:
		keyword := v.keyword()
		if len(keyword) > MaxKeywordBytes {
			return fmt.Errorf("a keyword has %d bytes, and the limit is %d: use type text", len(keyword), MaxKeywordBytes)
		}
		if len(keyword) > 0 {
			values.Texts = append(values.Texts, keyword)
		}
	case pb.IndexField_FLOAT:
		if number := v.float(); number-number == 0 {
			values.Numbers = append(values.Numbers, shard.FromFloat(number))
		}
	case pb.IndexField_VECTOR:
		element := float32(math.Float64frombits(v.bits))
		if element-element != 0 {
			return errors.New("the vector holds NaN or infinity")
		}
		values.Vector = append(values.Vector, element)
	case pb.IndexField_TIME:
		if v.kind == kindString && len(v.text) == 0 {
			return nil
		}
		micros, err := f.micros(v)
		values.Numbers = append(values.Numbers, shard.FromInt(micros))
		return err
	default:
		if v.kind == kindUint && v.bits > math.MaxInt64 {
			return fmt.Errorf("%d is too large for an int field: use type keyword", v.bits)
		}
		values.Numbers = append(values.Numbers, shard.FromInt(int64(v.bits)))
	}
	return nil
}

func (v value) keyword() []byte {
	switch v.kind {
	case kindInt:
		return strconv.AppendInt(nil, int64(v.bits), 10)
	case kindUint:
		return strconv.AppendUint(nil, v.bits, 10)
	case kindBool:
		return strconv.AppendBool(nil, v.bits != 0)
	default:
		return v.text
	}
}

func (v value) float() float64 {
	switch v.kind {
	case kindInt:
		return float64(int64(v.bits))
	case kindUint:
		return float64(v.bits)
	case kindFloat: // Through its decimal form, so that 0.1 stays 0.1 and a filter on it matches.
		var buffer [32]byte
		number, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], math.Float64frombits(v.bits), 'g', -1, 32)), 64)
		return number
	default:
		return math.Float64frombits(v.bits)
	}
}

func (f *fieldPlan) micros(v value) (int64, error) {
	count, unit := int64(v.bits), f.unit
	switch v.kind {
	case kindTime:
		unit = time.Microsecond
	case kindString:
		parsed, err := (&spelling.Style{}).Time(string(v.text))
		if err != nil {
			return 0, fmt.Errorf("%.100q is not a time with one reading: write it as 2024-01-31 10:00:00, or make the field a Timestamp", v.text)
		}
		count, unit = parsed.In(f.location).UnixMicro(), time.Microsecond
	case kindUint:
		count = int64(min(v.bits, math.MaxInt64))
	default:
	}
	if unit == time.Nanosecond {
		return count / int64(time.Microsecond), nil
	}
	scale := int64(unit / time.Microsecond)
	switch {
	case count >= minMicros/scale && count <= maxMicros/scale:
		return count * scale, nil
	case v.kind == kindString:
		return 0, fmt.Errorf("%.100q is outside the years 1 to 9999", v.text)
	}
	return 0, fmt.Errorf("time %d is outside the years 1 to 9999: set the field's unit to ms, us or ns", count)
}
