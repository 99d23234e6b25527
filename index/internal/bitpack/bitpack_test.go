package bitpack

import (
	"math/rand/v2"
	"testing"
)

func TestEveryWidthReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for bits := range 65 {
		values := make([]uint64, 1+random.IntN(200))
		var all uint64
		for i := range values {
			values[i] = random.Uint64() >> (64 - bits)
			all |= values[i]
		}
		width := Width(all)
		packed := Append([]byte{0xff}, values, width)
		if packed[0] != 0xff || len(packed) != 1+Size(len(values), width) {
			t.Fatalf("width %d: %d values take %d bytes", width, len(values), len(packed)-1)
		}
		for range Slack {
			packed = append(packed, 0xff)
		}
		for i, want := range values {
			if got := At(packed[1:], width, i); got != want {
				t.Fatalf("width %d, value %d: got %d, want %d", width, i, got, want)
			}
		}
	}
}
