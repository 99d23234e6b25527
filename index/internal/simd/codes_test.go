package simd

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomBytes(random *rand.Rand, count int) []byte {
	data := make([]byte, count)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

func TestDotsAgreeWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for count := range 14 {
		query := make([]int16, GroupSize*(1+count%4))
		for i := range query {
			query[i] = int16(random.Uint32())
		}
		rows, got, want := randomBytes(random, count*len(query)), make([]int32, count), make([]int32, count)
		Dots(got, query, rows)
		if dots(want, query, rows); !slices.Equal(got, want) {
			t.Errorf("%d rows: %v, want %v", count, got, want)
		}
	}
}

func TestAllFormsOfSumsAddTheWeightsOfSetBits(t *testing.T) {
	const count = 40
	random := rand.New(rand.NewPCG(1, 1))
	var weights Weights
	for _, groups := range []int{1, 3, 8, MaxGroups} {
		values, size := make([]int8, groups*GroupSize), groups*GroupBytes+groups%5
		records := randomBytes(random, count*size)
		for d := range values {
			values[d] = int8(random.IntN(2*MaxWeight+1) - MaxWeight)
		}
		if groups == MaxGroups { // The greatest sum must not overflow.
			values = slices.Repeat([]int8{MaxWeight}, len(values))
			copy(records, slices.Repeat([]byte{0xff}, size))
		}
		slots, want := make([]uint32, count+5), make([]int32, count+5)
		for i, slot := range random.Perm(len(slots)) {
			slots[i] = uint32(slot)
			for d, value := range values {
				set := records[min(slot, count-1)*size+d/GroupSize*GroupBytes+d%GroupBytes] >> (d % GroupSize / GroupBytes) & 1
				want[i] += int32(set) * int32(value)
			}
		}
		weights.Set(values)
		byThrees := func(dst []int32, records []byte, size int, slots []uint32) { // Too few for AVX-512.
			for i := 0; i < len(dst); i += 3 {
				weights.Sums(dst[i:i+3], records, size, slots[i:])
			}
		}
		for _, sums := range []func([]int32, []byte, int, []uint32){weights.Sums, byThrees, weights.sums} {
			got := make([]int32, len(slots))
			if sums(got, records, size, slots); !slices.Equal(got, want) {
				t.Errorf("%d groups: %v, want %v", groups, got, want)
			}
		}
	}
}

func TestEstimatesHaveThePortableBits(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 1))
	const size, count = 32, 50
	var records []byte
	for range count {
		records, _ = binary.Append(append(records, make([]byte, size-factorsSize)...), binary.LittleEndian, []float32{random.Float32(), random.Float32()})
		records = binary.LittleEndian.AppendUint64(records, random.Uint64N(4))
	}
	cosines, scales := []float32{0.1, -0.7, 0.9}, &Scales{Step: 0.01, Sum: 7, Margin: 0.3, Bar: 0.4}
	for length := range 65 {
		sums, slots := make([]int32, length), make([]uint32, length)
		for i := range length {
			sums[i], slots[i] = random.Int32N(100)-50, random.Uint32N(count+2)
		}
		var got, want [64]float32
		likely := Estimates(got[:], sums, slots, records, size, cosines, scales)
		if wantLikely := estimates(want[:], sums, slots, records, size, cosines, scales); got != want || likely != wantLikely {
			t.Fatalf("got %b and %v, want %b and %v", likely, got, wantLikely, want)
		}
	}
}
