package days

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// Null is the value of a column where SQL has NULL.
const Null = math.MinInt64

// A block's values of one column are stored as codes of equal width. Code 0 is Null, and code c is least + (c-1) × step.
// Integers are little-endian.
//
//	least (8 bytes), most (8), step (4), whether any is Null (1), width (1), then 1, 2, 4 or 8 bytes for each row
//
// A column that has one value throughout, as a partition's day has, takes the width 0.
const (
	mostOffset      = 8
	stepOffset      = mostOffset + 8
	nullsOffset     = stepOffset + 4
	widthOffset     = nullsOffset + 1
	vectorHeadBytes = widthOffset + 1

	// secondStep is for times in microseconds that are all whole seconds.
	secondStep = 1_000_000
)

var littleEndian = binary.LittleEndian

// Vector is one column of a Block. The value of a text is its place in Reader.Texts.
type Vector struct {
	// Least and Most bound the values that are not Null, though no row need have them. These three say nothing about a text.
	Least, Most int64
	HasNulls    bool

	step   int64
	width  int
	codes  []byte
	places []int64 // for a text, by its number in the layer
}

// stage holds one column of the rows that wait to be encoded.
type stage struct {
	values []int64
	// One less than Null is the greatest integer, which keeps it out of belowLeast.
	belowLeast, lowest, most int64

	head  []byte
	codes []byte
	width int
}

func (s *stage) reset() {
	s.values, s.belowLeast, s.lowest, s.most = s.values[:0], math.MaxInt64, math.MaxInt64, Null
}

// extend returns room for the values of more rows. Call note once they are there.
func (s *stage) extend(rows int) []int64 {
	s.values = slices.Grow(s.values, rows)[:len(s.values)+rows]
	return s.values[len(s.values)-rows:]
}

func (s *stage) note(values []int64) {
	lowest, most := boundsOf(values)
	s.lowest, s.most = min(s.lowest, lowest), max(s.most, most)
	if s.belowLeast = min(s.belowLeast, lowest-1); lowest == Null {
		for _, value := range values {
			s.belowLeast = min(s.belowLeast, value-1)
		}
	}
}

// boundsOf seldom meets a new bound, so its one branch is well predicted.
func boundsOf(values []int64) (lowest, most int64) {
	lowest, span := values[0], uint64(0)
	for _, value := range values {
		if uint64(value-lowest) > span {
			most = max(lowest+int64(span), value)
			lowest = min(lowest, value)
			span = uint64(most - lowest)
		}
	}
	return lowest, lowest + int64(span)
}

// encode sets head, and puts the code of row i at places[i] in codes. It spoils the values.
func (s *stage) encode(places []uint32) {
	least, step, nulls := s.belowLeast+1, int64(1), byte(0)
	span := uint64(s.most - least)
	if span >= secondStep && !slices.ContainsFunc(s.values, func(value int64) bool { return value != Null && value%secondStep != 0 }) {
		step = secondStep
	}
	if s.width = 1 << bits.Len(uint(bits.Len64(span/uint64(step)+1)-1)/8); s.lowest == s.most {
		s.width = 0
	}
	if s.lowest == Null {
		nulls = 1
	}
	s.head = littleEndian.AppendUint64(littleEndian.AppendUint64(s.head[:0], uint64(least)), uint64(s.most))
	s.head = append(littleEndian.AppendUint32(s.head, uint32(step)), nulls, byte(s.width))
	s.codes = slices.Grow(s.codes[:0], len(s.values)*s.width)[:len(s.values)*s.width]
	base := least - 1
	if s.width > 0 && (step > 1 || nulls > 0) {
		for row, value := range s.values {
			switch base = 0; {
			case value == Null:
				s.values[row] = 0
			case step > 1:
				s.values[row] = int64(uint64(value-least)/secondStep) + 1
			default:
				s.values[row] = value - least + 1
			}
		}
	}
	switch s.width {
	case 1:
		scatter(codesOf[uint8](s.codes), s.values, places, base)
	case 2:
		scatter(codesOf[uint16](s.codes), s.values, places, base)
	case 4:
		scatter(codesOf[uint32](s.codes), s.values, places, base)
	case 8:
		scatter(codesOf[uint64](s.codes), s.values, places, base)
	}
}

type code interface {
	uint8 | uint16 | uint32 | uint64
}

// codesOf views bytes as codes. The processors that Winnow runs on are little-endian, and need no alignment.
func codesOf[T code](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

func scatter[T code](codes []T, values []int64, places []uint32, base int64) {
	places = places[:len(values)]
	for row, value := range values {
		codes[places[row]] = T(value - base)
	}
}

// readVector returns nil for the rest of data that ends too soon.
func readVector(data []byte, rows int) (v Vector, rest []byte) {
	if len(data) < vectorHeadBytes || len(data) < vectorHeadBytes+rows*int(data[widthOffset]) {
		return v, nil
	}
	v = Vector{
		Least: int64(littleEndian.Uint64(data)), Most: int64(littleEndian.Uint64(data[mostOffset:])), HasNulls: data[nullsOffset] != 0,
		step: int64(littleEndian.Uint32(data[stepOffset:])), width: int(data[widthOffset]),
	}
	v.codes = data[vectorHeadBytes:][:rows*v.width]
	return v, data[vectorHeadBytes+len(v.codes):]
}

// Decode fills values, which has an item for each row of the block.
func (v *Vector) Decode(values []int64) {
	switch v.width {
	case 1:
		decode(v, codesOf[uint8](v.codes), values)
	case 2:
		decode(v, codesOf[uint16](v.codes), values)
	case 4:
		decode(v, codesOf[uint32](v.codes), values)
	case 8:
		decode(v, codesOf[uint64](v.codes), values)
	default:
		for row := range values {
			values[row] = v.Least
		}
	}
	v.placeTexts(values)
}

func decode[T code](v *Vector, codes []T, values []int64) {
	base, step, codes := v.Least-v.step, v.step, codes[:len(values)]
	for row, code := range codes {
		values[row] = base + step*int64(code)
	}
	if v.HasNulls {
		for row, code := range codes {
			if code == 0 {
				values[row] = Null
			}
		}
	}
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
