package pages

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/winnow-project/winnow/internal/duckdb"
)

func TestBothDecodersOfSnappyAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		var plain []byte
		for range 1 + random.IntN(500) {
			plain = fmt.Appendf(plain, "u%010x", random.Uint64N(1<<(round%40)))
		}
		page, into := snappy.Encode(nil, plain), make([]byte, len(plain))
		if !duckdb.Unsnappy(into, page) || !bytes.Equal(into, plain) || duckdb.Unsnappy(into[1:], page) {
			t.Fatalf("round %d: the page is decoded wrongly, or into too little room", round)
		}
		page[random.IntN(len(page))]++
		got, err := snappyCodec{}.DecodeWithError(into, page)
		if want, wantErr := snappy.Decode(nil, page); (err == nil) != (wantErr == nil) || !bytes.Equal(got, want) {
			t.Fatalf("round %d: a damaged page gives %v, and the library %v", round, err, wantErr)
		}
	}
}
