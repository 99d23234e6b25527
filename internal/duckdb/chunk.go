package duckdb

import (
	"math"
	"slices"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Chunk is a few thousand rows of a result, read in place. It and the slices
// that it returns are valid only until the function that received it returns.
type Chunk struct {
	Rows    int
	Columns []Vector
}

// Vector is one column of a Chunk.
type Vector struct {
	storage  capi.Type
	rows     int
	data     unsafe.Pointer
	validity []uint64 // a bit for each row; nil when no value is NULL
	ranks    []int64
	ranked   bool // ranks holds this chunk's values
}

func newChunk(result *capi.Result) *Chunk {
	chunk := &Chunk{Columns: make([]Vector, capi.ColumnCount(result))}
	for i := range chunk.Columns {
		logical := capi.ColumnLogicalType(result, capi.IdxT(i))
		storage := capi.GetTypeId(logical)
		if storage == capi.TypeDecimal {
			storage = capi.DecimalInternalType(logical)
		}
		chunk.Columns[i].storage = storage
		capi.DestroyLogicalType(&logical)
	}
	return chunk
}

func (c *Chunk) load(data capi.DataChunk) {
	c.Rows = int(capi.DataChunkGetSize(data))
	for i := range c.Columns {
		vector, column := capi.DataChunkGetVector(data, capi.IdxT(i)), &c.Columns[i]
		column.rows, column.data, column.validity, column.ranked = c.Rows, capi.VectorGetData(vector), nil, false
		if validity := capi.VectorGetValidity(vector); validity != nil {
			words := unsafe.Slice((*uint64)(validity), (c.Rows+63)/64)
			if slices.ContainsFunc(words, func(word uint64) bool { return word != math.MaxUint64 }) {
				column.validity = words
			}
		}
	}
}

func values[T any](v *Vector) []T { return unsafe.Slice((*T)(v.data), v.rows) }

// MayHaveNulls is false when no row is NULL.
func (v *Vector) MayHaveNulls() bool { return v.validity != nil }

// IsNull reports whether a row is NULL. The other methods return anything for such a row, except Text.
func (v *Vector) IsNull(row int) bool {
	return v.validity != nil && v.validity[row>>6]>>(row&63)&1 == 0
}

// ClearNulls sets to zero the items of the rows that are NULL.
func (v *Vector) ClearNulls(items []uint64) {
	if v.validity == nil {
		return
	}
	for row := range items {
		items[row] &= -(v.validity[row>>6] >> (row & 63) & 1)
	}
}

// IsText reports whether the column is VARCHAR.
func (v *Vector) IsText() bool { return v.storage == capi.TypeVarchar }

// StoredText is how DuckDB holds a string: its length, then either the text, or its first four bytes and a pointer to it.
// Two that are Short and equal hold the same text.
type StoredText struct {
	_       [0]uint64 // for its alignment
	length  uint32
	inlined [12]byte
}

// Short reports whether the text lies in the value itself.
func (t *StoredText) Short() bool { return int(t.length) <= len(t.inlined) }

// Hash mixes the bits of a text that is Short. The upper ones are the best.
func (t *StoredText) Hash() uint64 {
	const spread = 0x9E3779B97F4A7C15
	words := (*[2]uint64)(unsafe.Pointer(t))
	return (words[0]*spread ^ words[1]) * spread
}

// Bytes returns the text.
func (t *StoredText) Bytes() []byte {
	if t.Short() {
		return t.inlined[:t.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.inlined[4])), t.length)
}

// Texts returns all rows of a VARCHAR column. Those that are NULL must not be read.
func (v *Vector) Texts() []StoredText { return values[StoredText](v) }

// Text returns a row of a VARCHAR or BLOB column, and nil for NULL.
func (v *Vector) Text(row int) []byte {
	if !v.IsText() && v.storage != capi.TypeBlob {
		panic("duckdb: Text of a column that is not VARCHAR")
	}
	if v.IsNull(row) {
		return nil
	}
	return v.Texts()[row].Bytes()
}

// Int64s returns the column as integers that are ordered as its values are, or
// nil for a type that has no such form. Integers are themselves, a date counts
// days and a TIMESTAMP or TIMESTAMPTZ microseconds since 1970, and a UBIGINT gives
// its bits. 128-bit values beyond the range become the least or greatest int64.
func (v *Vector) Int64s() []int64 {
	if v.ranked {
		return v.ranks[:v.rows]
	}
	switch v.storage {
	case capi.TypeBigInt, capi.TypeUBigInt, capi.TypeTimestamp, capi.TypeTimestampTZ,
		capi.TypeTimestampS, capi.TypeTimestampMS, capi.TypeTimestampNS:
		return values[int64](v)
	case capi.TypeInteger, capi.TypeDate:
		return widen[int32](v)
	case capi.TypeSmallInt:
		return widen[int16](v)
	case capi.TypeTinyInt:
		return widen[int8](v)
	case capi.TypeUInteger:
		return widen[uint32](v)
	case capi.TypeUSmallInt:
		return widen[uint16](v)
	case capi.TypeUTinyInt, capi.TypeBoolean:
		return widen[uint8](v)
	case capi.TypeHugeInt:
		return saturate(v)
	case capi.TypeDouble:
		return rankFloats[float64](v)
	case capi.TypeFloat:
		return rankFloats[float32](v)
	}
	return nil
}

func (v *Vector) scratch() []int64 {
	if len(v.ranks) < v.rows {
		v.ranks = make([]int64, v.rows)
	}
	v.ranked = true
	return v.ranks[:v.rows]
}

func widen[T int8 | int16 | int32 | uint8 | uint16 | uint32](v *Vector) []int64 {
	ranks := v.scratch()
	for i, value := range values[T](v) {
		ranks[i] = int64(value)
	}
	return ranks
}

func saturate(v *Vector) []int64 {
	ranks := v.scratch()
	for i, value := range values[struct{ low, high int64 }](v) {
		ranks[i] = value.low
		if value.high != value.low>>63 {
			ranks[i] = math.MaxInt64 ^ value.high>>63
		}
	}
	return ranks
}

func rankFloats[T float32 | float64](v *Vector) []int64 {
	ranks := v.scratch()
	for i, value := range values[T](v) {
		ranks[i] = RankOfFloat(float64(value))
	}
	return ranks
}

// RankOfFloat is what Int64s gives for a float. It follows DuckDB's order, in which the two zeros are equal and NaN is greatest.
func RankOfFloat(value float64) int64 {
	if math.IsNaN(value) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(value))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

// FloatOfRank undoes RankOfFloat.
func FloatOfRank(rank int64) float64 {
	sign := rank >> 63
	return math.Float64frombits(uint64((rank^sign)-sign) | uint64(sign)<<63)
}
