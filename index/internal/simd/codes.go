package simd

import (
	"encoding/binary"
	"math/bits"
)

const (
	// GroupSize is how many dimensions the loops over codes take at a time. Vectors are padded to a multiple of it.
	GroupSize = 128
	// GroupBytes hold the signs of a group: dimension d is bit d/GroupBytes of byte d%GroupBytes.
	GroupBytes = GroupSize / 8
	// MaxWeight lets four weights be added within a byte, and MaxGroups of such sums within 16 bits.
	MaxWeight = 31
	// MaxGroups limits the length of Weights.
	MaxGroups = 128
	// RowsAtOnce is how many rows Dots takes at a time. Any that are left over take longer.
	RowsAtOnce = 4
)

// Dots sets dst[i] to the dot product of a query, of whole groups, with row i of signed bytes.
func Dots(dst []int32, query []int16, rows []byte) {
	done := fastDots(dst, query, rows[:len(dst)*len(query)])
	dots(dst[done:], query, rows[done*len(query):])
}

func dots(dst []int32, query []int16, rows []byte) {
	for i := range dst {
		row := rows[i*len(query):][:len(query)]
		var sum int32
		for d, value := range query {
			sum += int32(value) * int32(int8(row[d]))
		}
		dst[i] = sum
	}
}

// Weights has a number from -MaxWeight to MaxWeight for each dimension of whole groups.
type Weights struct {
	values []int8
	// tables has the sum for each value of each byte of a code. Only the portable form fills it.
	tables [][256]int16
}

// Set keeps the values, which must not change.
func (w *Weights) Set(values []int8) { w.values, w.tables = values, w.tables[:0] }

// Sums sets dst[i] to the sum of the weights whose bits are set at the start of record slots[i]. A slot beyond
// the records stands for the last. Further slots, if there are more than dst has room for, are only prefetched.
func (w *Weights) Sums(dst []int32, records []byte, size int, slots []uint32) {
	if !fastSums(dst, w.values, records, size, slots) {
		w.sums(dst, records, size, slots)
	}
}

func (w *Weights) sums(dst []int32, records []byte, size int, slots []uint32) {
	for at := len(w.tables); at < len(w.values)/8; at++ {
		var table [256]int16
		values := w.values[at/GroupBytes*GroupSize+at%GroupBytes:]
		for set := uint(1); set < 256; set++ {
			table[set] = table[set&(set-1)] + int16(values[bits.TrailingZeros(set)*GroupBytes])
		}
		w.tables = append(w.tables, table)
	}
	last := len(records)/size - 1
	for i := range dst {
		var sum int32
		for at, set := range records[min(int(slots[i]), last)*size:][:len(w.tables)] {
			sum += int32(w.tables[at][set])
		}
		dst[i] = sum
	}
}

// Scales turn the Sums of weights, which add up to Sum and count Step each, into estimates of cosines.
type Scales struct {
	Step        float32
	Sum         int32
	Margin, Bar float32
}

// factorsSize is that of the end of a record, which starts with float32 along, float32 across and u32 cluster.
const factorsSize = 16

// Estimates sets dst[i], for up to 64 slots, to along × cosines[cluster] + across × Step × (2 × sums[i] - Sum). It returns a
// bit for each that across × Margin would not leave below Bar. A slot or a cluster beyond the last stands for that.
func Estimates(dst []float32, sums []int32, slots []uint32, records []byte, size int, cosines []float32, s *Scales) (likely uint64) {
	done, likely := fastEstimates(dst[:len(slots)], sums[:len(slots)], slots, records, size, cosines, s)
	return likely | estimates(dst[done:], sums[done:], slots[done:], records, size, cosines, s)<<done
}

func estimates(dst []float32, sums []int32, slots []uint32, records []byte, size int, cosines []float32, s *Scales) (likely uint64) {
	last := len(records)/size - 1
	for i, slot := range slots {
		factors := records[(min(int(slot), last)+1)*size-factorsSize:][:factorsSize]
		cosine, across := cosines[min(int(binary.LittleEndian.Uint32(factors[8:])), len(cosines)-1)], floatAt(factors, 1)
		dst[i] = float32(cosine*floatAt(factors, 0)) + float32(across*float32(s.Step*float32(2*sums[i]-s.Sum)))
		if dst[i]+float32(across*s.Margin) >= s.Bar {
			likely |= 1 << i
		}
	}
	return likely
}
