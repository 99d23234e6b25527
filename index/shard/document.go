package shard

import (
	"math"

	"github.com/winnow-project/winnow/schema"
)

// Document is what a shard holds for one row.
type Document struct {
	ID schema.ID
	// Fields is in the order of the index config.
	Fields []Values
}

// Values holds one field's values, in the slice that suits its type. A field with none is missing.
type Values struct {
	// Texts is for text and keyword fields.
	Texts [][]byte
	// Tokens is optional. An entry that is not empty is the analyzer's cached form of the tokens of that text.
	Tokens [][]byte
	// Numbers is for int, float, bool and time fields.
	Numbers []Number
	Vector  []float32
}

// Reset empties the values and keeps their memory.
func (v *Values) Reset() {
	v.Texts, v.Tokens, v.Numbers, v.Vector = v.Texts[:0], v.Tokens[:0], v.Numbers[:0], v.Vector[:0]
}

// Number is a column's value, coded so that unsigned order is the value's own order.
// A bool is the integer 0 or 1, and a time is an integer of microseconds since 1970.
type Number uint64

const signBit = 1 << 63

// FromInt codes an integer.
func FromInt(value int64) Number { return Number(value) ^ signBit }

// Int undoes FromInt.
func (n Number) Int() int64 { return int64(n ^ signBit) }

// FromFloat codes a float. The two zeros are one.
func FromFloat(value float64) Number {
	if value >= 0 {
		return Number(math.Float64bits(value)) | signBit
	}
	return ^Number(math.Float64bits(value))
}

// Float undoes FromFloat.
func (n Number) Float() float64 {
	if n&signBit != 0 {
		return math.Float64frombits(uint64(n &^ signBit))
	}
	return math.Float64frombits(uint64(^n))
}
