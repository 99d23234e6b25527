package jsontext_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/winnow-project/winnow/internal/jsontext"
)

func TestValuesAreWrittenAsTheLibraryWritesThem(t *testing.T) {
	check := func(value any, got []byte, err error) {
		t.Helper()
		want := bytes.NewBufferString("[")
		encoder := json.NewEncoder(want)
		encoder.SetEscapeHTML(false)
		if wantErr := encoder.Encode(value); (err == nil) != (wantErr == nil) || err == nil && string(got)+"\n" != want.String() {
			t.Fatalf("%#v: got %s, %v; want %s, %v", value, got, err, want, wantErr)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text []byte
		for range random.IntN(4) {
			text = append(text, []string{"", "a<& and more words", "原🐱", "\u2028", "\u2029", "\ufffd"}[random.IntN(6)]...)
			text = append(text, []byte{byte(random.Uint32())}[:random.IntN(2)]...)
		}
		check(string(text), jsontext.AppendString([]byte("["), text), nil)

		number := []float64{0, -1, random.NormFloat64(), random.NormFloat64(), math.NaN(), math.Inf(1)}[random.IntN(6)] * math.Pow10(random.IntN(40)-12)
		got, err := jsontext.AppendFloat([]byte("["), number, 64)
		check(number, got, err)
		got, err = jsontext.AppendFloat([]byte("["), float32(number), 32)
		check(float32(number), got, err)
	}
}
