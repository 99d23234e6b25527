package simd

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/index/internal/bitpack"
)

// The exported functions use assembly where the processor has it, and are compared with their portable twins.

func randomPacked(random *rand.Rand, count int, width uint) []byte {
	values := make([]uint32, count)
	for i := range values {
		values[i] = uint32(random.Uint64() & (1<<width - 1))
	}
	return append(bitpack.Append(nil, values, width), make([]byte, bitpack.Slack+random.IntN(32))...)
}

func ascending(random *rand.Rand, count, maxGap int) (values []uint32) {
	for next := uint32(random.IntN(maxGap)); len(values) < count; next += 1 + uint32(random.IntN(maxGap)) {
		values = append(values, next)
	}
	return values
}

func TestUnpackingAgreesWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range uint(32) {
		for count := 1; count <= BlockSize; count++ {
			packed, previous := randomPacked(random, count, width), random.Uint32()
			var got, want Block
			UnpackSums(&got, count, packed, width, previous)
			if unpackSums(want[:count], packed, width, previous); !slices.Equal(got[:count], want[:count]) {
				t.Fatalf("sums of width %d: %v, want %v", width, got[:count], want[:count])
			}
			UnpackCounts(&got, count, packed, width)
			if unpackCounts(want[:count], packed, width); !slices.Equal(got[:count], want[:count]) {
				t.Fatalf("counts of width %d: %v, want %v", width, got[:count], want[:count])
			}
			at := got[:random.IntN(BlockSize)]
			for i := range at {
				at[i] = uint32(random.IntN(count))
			}
			gather(want[:], at, packed, width, previous, 3)
			if Gather(at, at, packed, width, previous, 3); !slices.Equal(at, want[:len(at)]) {
				t.Fatalf("values of width %d: %v, want %v", width, at, want[:len(at)])
			}
		}
	}
}

func TestKeepAgreesWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 1))
	for width := range uint(33) {
		for range 100 {
			indexes := ascending(random, random.IntN(100), 4)
			packed := randomPacked(random, 500, width)
			x, y := bitpack.At(packed, width, random.IntN(20)), bitpack.At(packed, width, random.IntN(20))
			want := keep(make([]uint32, 0, len(indexes)), indexes, packed, width, min(x, y), max(x, y))
			if got := Keep(indexes, packed, width, min(x, y), max(x, y)); !slices.Equal(got, want) {
				t.Fatalf("width %d, between %d and %d: %v, want %v", width, x, y, got, want)
			}
		}
	}
}

func TestLocateAgreesWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for range 5000 {
		var block Block
		targets := ascending(random, 1+random.IntN(200), 1+random.IntN(9))
		for i := range block { // What follows the count must not be found.
			block[i] = targets[random.IntN(len(targets))]
		}
		count, from := copy(block[:], ascending(random, 1+random.IntN(BlockSize), 1+random.IntN(9))), random.IntN(len(targets))
		var which, places, wantWhich, wantPlaces [200]uint32
		next, found := Locate(&block, count, targets, from, which[:], places[:])
		wantNext, want := locate(&block, count, targets, from, wantWhich[:], wantPlaces[:])
		if next != wantNext || !slices.Equal(which[:found], wantWhich[:want]) || !slices.Equal(places[:found], wantPlaces[:want]) {
			t.Fatalf("%v in %v: found %v up to %d, want %v up to %d", targets[from:], block[:count], places[:found], next, wantPlaces[:want], wantNext)
		}
	}
}

func TestScoresHaveThePortableBits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for range 2000 {
		curve := Curve{Weight: random.Float32() * (1 << 30), Base: 0.3, Slope: random.Float32()}
		got := ascending(random, random.IntN(70), 500)
		want, frequencies := slices.Clone(got), ascending(random, len(got), 3)
		curve.Score(got, frequencies)
		if curve.score(want, frequencies); !slices.Equal(got, want) {
			t.Fatalf("%+v gives %v, want %v", curve, got, want)
		}
	}
}

func TestProductsHaveThePortableBits(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 1))
	for dimensions := 1; dimensions < 800; dimensions++ {
		var query []float32
		var stored []byte
		var exactDot, exactSquare float64
		for i := range dimensions {
			value := float32(random.NormFloat64())
			query, stored = append(query, float32(random.NormFloat64())), binary.LittleEndian.AppendUint32(stored, math.Float32bits(value))
			exactDot, exactSquare = exactDot+float64(query[i]*value), exactSquare+float64(value*value)
		}
		dot, square := Products(query, stored, 0)
		if math.Abs(float64(dot)-exactDot)+math.Abs(float64(square)-exactSquare) > 1e-3 {
			t.Fatalf("%d dimensions: %v and %v, want about %v and %v", dimensions, dot, square, exactDot, exactSquare)
		}
		if wantDot, wantSquare := products(query, stored); dimensions%productLanes == 0 && (dot != wantDot || square != wantSquare) {
			t.Fatalf("%d dimensions: %v and %v, want exactly %v and %v", dimensions, dot, square, wantDot, wantSquare)
		}
	}
}

func TestMergeGivesTheUnion(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	for range 5000 {
		x, y := ascending(random, random.IntN(150), 1+random.IntN(9)), ascending(random, random.IntN(50), 1+random.IntN(60))
		want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y))))
		dst := make([]uint32, len(x)+len(y)+1)
		if got := Merge(dst[:len(dst)-1], x, y); !slices.Equal(got, want) || dst[len(dst)-1] != 0 {
			t.Fatalf("%v and %v: got %v", x, y, dst)
		}
	}
}
