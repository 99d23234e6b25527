package spelling_test

import (
	"math/big"
	"testing"

	"github.com/winnow-project/winnow/schema/spelling"
)

func FuzzIntIsExact(f *testing.F) {
	for _, seed := range []string{"0", "-9223372036854775808", "9223372036854775808", "1.20e1", "283.4万", "−1,234,567", ".5e1", "1e-1", "1-", "1..2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, mark := range []byte{0, '.', ','} {
			style := spelling.Style{DecimalMark: mark}
			plain, err := style.Number(text)
			got, intErr := style.Int(text)
			if err != nil {
				if intErr == nil {
					t.Fatalf("%q is no number, but is the integer %d", text, got)
				}
				continue
			}
			want, ok := new(big.Rat).SetString(plain)
			small := ok && want.IsInt() && want.Num().BitLen() < 32
			if !ok || intErr == nil && want.Cmp(new(big.Rat).SetInt64(got)) != 0 || intErr != nil && small && len(plain) < 10 {
				t.Fatalf("%q (%s) gives %d, %v; want %v", text, plain, got, intErr, want)
			}
		}
	})
}

func FuzzDateFormat(f *testing.F) {
	f.Add("dd/MM/yyyy", "01/02/2024 3:04 PM")
	f.Add("yyyy-MM-dd'T'HH:mm:ss.SSS", "2024-01-31T10:00:00.123")
	f.Add("epoch_ms", "-1")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		format, _ := spelling.ParseDateFormat(pattern) // nil reads the usual spellings
		style := spelling.Style{Dates: format}
		readings := style.AppendReadings(nil, text)
		if len(readings) > 2 || len(readings) == 2 && readings[0].Order == readings[1].Order {
			t.Fatalf("%q has the readings %v", text, readings)
		}
	})
}

func TestBadDateFormats(t *testing.T) {
	for _, pattern := range []string{"%d/%m/%Y", "DD/MM/YYYY", "M-d", "yyyy-MM-DD", "yyyy-MM-01"} {
		if _, err := spelling.ParseDateFormat(pattern); err == nil {
			t.Errorf("%s is accepted", pattern)
		}
	}
}
