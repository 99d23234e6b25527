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

// secondStep is for times in microseconds that are all whole seconds.
const secondStep = 1_000_000

var littleEndian = binary.LittleEndian

// Vector is one column of a Segment. The value of a text is its place in Reader.Texts.
//
// It is stored as codes of equal width. Code 0 is Null, and code c is Least + (c-1) × step. One that has the same
// value throughout, as a partition's day has, takes the width 0. Its head is
//
//	Least (8 bytes), Most (8), step (4), HasNulls (1), width (1)
type Vector struct {
	// Least and Most bound the values that are not Null, though no row need have them. These three say nothing about a text.
	Least, Most int64
	HasNulls    bool
	// A key has a code for each kind. Blocks have the codes of any other column, for the kinds from first up to end.
	IsKey bool

	step       int64
	width      int
	codes      []byte
	first, end int
	slot       int     // among the codes of a block
	places     []int64 // for a text, by its number in the layer
}

// boundsOf leaves Null out of least.
func boundsOf(values []int64) (least, most int64, hasNulls bool) {
	least, most = math.MaxInt64, Null
	for _, value := range values {
		least, most = min(least, value), max(most, value)
	}
	if least != Null || most == Null {
		return min(least, most), most, least == Null
	}
	below := int64(math.MaxInt64) // One less than Null is the greatest integer.
	for _, value := range values {
		below = min(below, value-1)
	}
	return below + 1, most, true
}

// stride divides a multiple of its step by one multiplication. Any other number gives more than a quotient can be.
type stride struct {
	step    int64
	inverse uint64 // of the step's odd factor, modulo 2⁶⁴
}

// strides suit times in whole seconds and in milliseconds, and any values.
var strides = [...]stride{{secondStep, 0x790FB65668C26139}, {1000, 0x1CAC083126E978D5}, {1, 1}}

// encodeVector makes codes for some rows in the memory of room, and sets that of each value's target.
func encodeVector(values []int64, targets []uint32, room []byte, rows int) (v Vector, codes []byte) {
	v.Least, v.Most, v.HasNulls = boundsOf(values)
	if v.step = 1; v.Most == Null || v.Least == v.Most && !v.HasNulls {
		return v, room[:0]
	}
	for _, s := range strides {
		const sampled = 16
		if slices.ContainsFunc(values[:min(sampled, len(values))], func(value int64) bool { return value != Null && uint64(value-v.Least)%uint64(s.step) != 0 }) {
			continue
		}
		v.step, v.width = s.step, 1<<bits.Len(uint(bits.Len64(uint64(v.Most-v.Least)/uint64(s.step)+1)-1)/8)
		var codeBits uint64
		switch room = resized(room, rows*v.width); v.width {
		case 1:
			codeBits = scatter(view[uint8](room), values, targets, v.Least, s)
		case 2:
			codeBits = scatter(view[uint16](room), values, targets, v.Least, s)
		case 4:
			codeBits = scatter(view[uint32](room), values, targets, v.Least, s)
		default:
			codeBits = scatter(view[uint64](room), values, targets, v.Least, s)
		}
		if codeBits <= math.MaxUint64/uint64(s.step) {
			break
		}
	}
	return v, room
}

// scatter returns all bits that the codes have before they are narrowed.
//
//go:noinline
func scatter[T code](codes []T, values []int64, targets []uint32, least int64, s stride) (codeBits uint64) {
	rotation := -bits.TrailingZeros64(uint64(s.step))
	for row, target := range targets[:len(values)] {
		steps, one := bits.RotateLeft64(uint64(values[row]-least)*s.inverse, rotation), T(1)
		if values[row] == Null {
			steps, one = 0, 0
		}
		codes[target], codeBits = T(steps)+one, codeBits|steps
	}
	return codeBits
}

func (v *Vector) appendHead(data []byte) []byte {
	data = littleEndian.AppendUint64(littleEndian.AppendUint64(data, uint64(v.Least)), uint64(v.Most))
	return append(littleEndian.AppendUint32(data, uint32(v.step)), byte(oneIf(v.HasNulls)), byte(v.width))
}

// extend returns items with room for some more, which may hold anything, and that room.
func extend[T any](items []T, count int) (all, room []T) {
	all = slices.Grow(items, count)[:len(items)+count]
	return all, all[len(items):]
}

// resized returns some items, which may hold anything, in the memory of others.
func resized[T any](items []T, count int) []T { return slices.Grow(items[:0], count)[:count] }

type code interface {
	uint8 | uint16 | uint32 | uint64
}

// view sees bytes as other items. The processors that Winnow runs on are little-endian, and need no alignment.
func view[T code | extent](data []byte) []T {
	var item T
	if len(data) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(item)))
}

// input is stored bytes that are being taken apart. Once it has ended too soon, it gives zeros.
type input struct {
	data  []byte
	short bool
}

func (in *input) take(count int) []byte {
	if count > len(in.data) {
		in.data, in.short = nil, true
		return make([]byte, count)
	}
	taken := in.data[:count]
	in.data = in.data[count:]
	return taken
}

func (in *input) uint16() int { return int(littleEndian.Uint16(in.take(2))) }

func (in *input) vector(kinds int) (v Vector) {
	v.IsKey = in.take(1)[0] == 1
	v.Least, v.Most = int64(littleEndian.Uint64(in.take(8))), int64(littleEndian.Uint64(in.take(8)))
	v.step, v.HasNulls, v.width = int64(littleEndian.Uint32(in.take(4))), in.take(1)[0] != 0, int(in.take(1)[0])
	if v.IsKey {
		v.codes = in.take(kinds * v.width)
	} else {
		v.first, v.end = in.uint16(), in.uint16()
	}
	return v
}

// DecodeKey fills values, which has an item for each kind.
func (v *Vector) DecodeKey(values []int64) { v.decode(v.codes, values) }

// Decode fills values, which has an item for each of the block's rows. It leaves alone some of the rows that a column is not kept for.
func (b *Block) Decode(column int, values []int64) {
	v := &b.Segment.Columns[column]
	switch {
	case v.width == 0:
		v.decode(nil, values)
	case !v.IsKey:
		v.decode(b.codes[v.slot], values[b.Starts[v.first]:b.Starts[v.end]])
	default:
		var byKind [MaxKinds]int64
		v.DecodeKey(byKind[:b.Segment.Kinds])
		for kind, end := range b.Starts[1:] {
			run := values[b.Starts[kind]:end]
			for row := range run {
				run[row] = byKind[kind]
			}
		}
	}
}

func (v *Vector) decode(codes []byte, decoded []int64) {
	switch v.width {
	case 0:
		for row := range decoded {
			decoded[row] = v.Least
		}
	case 1:
		decode(v, view[uint8](codes), decoded)
	case 2:
		decode(v, view[uint16](codes), decoded)
	case 4:
		decode(v, view[uint32](codes), decoded)
	case 8:
		decode(v, view[uint64](codes), decoded)
	}
	if v.Most != Null {
		v.placeTexts(decoded)
	}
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
	if v.width == 0 && v.IsText() && v.Least != Null {
		return v.places[v.Least], true
	}
	return v.Least, v.width == 0
}

// Coded returns, for a column with few values but more than one, the value of each code and the code of each row.
// It is not for a key, or for a column that is kept only for some rows.
func (b *Block) Coded(column int, room *[MaxCodes]int64) (values []int64, codes []byte) {
	v := &b.Segment.Columns[column]
	if v.width != 1 {
		return nil, nil
	}
	values = append(room[:0], Null)
	for code := range min(uint64(v.Most-v.Least)/uint64(v.step)+1, MaxCodes-1) {
		values = append(values, v.Least+int64(code)*v.step)
	}
	v.placeTexts(values[1:])
	return values, b.codes[v.slot]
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
