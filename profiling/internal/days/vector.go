package days

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Null is the value of a column where SQL has NULL.
const Null = math.MinInt64

// A block's values of one column are stored as codes of equal width. Code 0 is Null, and code c is least + (c-1) × step.
// Integers are little-endian.
//
//	least (8 bytes), most (8), step (4), whether any is Null (1), width (1), then width bytes for each row
//
// A column that has one value throughout, as a partition's day has, takes the width 0.
const (
	mostOffset      = 8
	stepOffset      = mostOffset + 8
	nullsOffset     = stepOffset + 4
	widthOffset     = nullsOffset + 1
	vectorHeadBytes = widthOffset + 1

	// padding follows the last block, as every code is read as 8 bytes and then cut to its width.
	padding = 8
	// secondStep is for times in microseconds that are all whole seconds.
	secondStep = 1_000_000
)

var littleEndian = binary.LittleEndian

// Vector is one column of a Block. The value of a text is its place in Reader.Texts.
type Vector struct {
	// Least and Most bound the values that are not Null. These three say nothing about a text.
	Least, Most int64
	HasNulls    bool

	base, step int64
	width      int
	codes      []byte
	places     []int64 // for a text, by its number in the layer
}

func appendVector(data []byte, values []int64) []byte {
	// One less than Null is the greatest integer, which keeps it out of the least.
	belowLeast, lowest, most := int64(math.MaxInt64), int64(math.MaxInt64), int64(Null)
	for _, value := range values {
		belowLeast, lowest, most = min(belowLeast, value-1), min(lowest, value), max(most, value)
	}
	least, step, hasNulls := belowLeast+1, uint64(1), lowest == Null
	span := uint64(most - least)
	if span >= secondStep && !slices.ContainsFunc(values, func(value int64) bool { return value != Null && value%secondStep != 0 }) {
		step = secondStep
	}
	width := (bits.Len64(span/step+1) + 7) / 8
	if lowest == most {
		width = 0
	}
	data = littleEndian.AppendUint64(littleEndian.AppendUint64(data, uint64(least)), uint64(most))
	data = append(littleEndian.AppendUint32(data, uint32(step)), 0, byte(width))
	if hasNulls {
		data[len(data)-vectorHeadBytes+nullsOffset] = 1
	}
	if width == 0 {
		return data
	}
	data = slices.Grow(data, len(values)*width+padding)
	codes := data[len(data):cap(data)]
	for row, value := range values {
		code := uint64(value - least)
		if step != 1 {
			code /= secondStep
		}
		if code++; value == Null {
			code = 0
		}
		littleEndian.PutUint64(codes[row*width:], code)
	}
	return data[:len(data)+len(values)*width]
}

// readVector returns nil for the rest of data that ends too soon.
func readVector(data []byte, rows int) (v Vector, rest []byte) {
	if len(data) < vectorHeadBytes || data[widthOffset] > 8 || len(data) < vectorHeadBytes+rows*int(data[widthOffset])+padding {
		return v, nil
	}
	v = Vector{
		Least: int64(littleEndian.Uint64(data)), Most: int64(littleEndian.Uint64(data[mostOffset:])), HasNulls: data[nullsOffset] != 0,
		step: int64(littleEndian.Uint32(data[stepOffset:])), width: int(data[widthOffset]), codes: data[vectorHeadBytes:],
	}
	v.base = v.Least - v.step
	return v, v.codes[rows*v.width:]
}

// Decode fills values, which has an item for each row of the block.
func (v *Vector) Decode(values []int64) {
	base, step, width, codes := v.base, v.step, v.width, v.codes
	kept := ^uint64(0) >> (64 - 8*width)
	if width == 0 {
		base += step
	}
	for row := range values {
		values[row] = base + step*int64(littleEndian.Uint64(codes[row*width:])&kept)
	}
	if v.HasNulls && width > 0 {
		for row := range values {
			if littleEndian.Uint64(codes[row*width:])&kept == 0 {
				values[row] = Null
			}
		}
	}
	v.placeTexts(values)
}

// MaxCodes is the most values that Coded gives.
const MaxCodes = 256

// Constant returns the value of a vector that has only one.
func (v *Vector) Constant() (value int64, found bool) {
	var values [1]int64
	if v.width == 0 {
		v.Decode(values[:])
	}
	return values[0], v.width == 0
}

// Coded returns, for a vector with few values but more than one, the value of each code and the code of each row.
// The codes run on past the block's last row.
func (v *Vector) Coded(room *[MaxCodes]int64) (values []int64, codes []byte) {
	if v.width != 1 {
		return nil, nil
	}
	values = append(room[:0], Null)
	for code := range min(uint64(v.Most-v.Least)/uint64(v.step)+1, MaxCodes-1) {
		values = append(values, v.Least+int64(code)*v.step)
	}
	v.placeTexts(values[1:])
	return values, v.codes
}

// IsText reports whether the values are those of texts.
func (v *Vector) IsText() bool { return v.places != nil }

func (v *Vector) placeTexts(values []int64) {
	if v.IsText() {
		for i, number := range values {
			values[i] = v.places[number]
		}
	}
}
