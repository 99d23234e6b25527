package extsort_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/table/internal/extsort"
)

func TestAgreesWithAStableSort(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		sorter := extsort.New(t.TempDir(), 1<<(8+seed))
		// Short keys, and keys that agree in their first eight bytes.
		format := []string{"%d.", "a long shared prefix %d."}[seed%2]
		newKey := func() []byte { return fmt.Appendf(nil, format, random.IntN(700)) }
		type pair struct{ key, value []byte }
		var want []pair
		writers := []*extsort.Writer{sorter.NewWriter(), sorter.NewWriter()}
		for i := range uint64(3000) {
			p := pair{newKey(), fmt.Appendf(nil, "%*d", random.IntN(600), i)}
			want = append(want, p)
			if err := writers[random.IntN(2)].Add(p.key, i, p.value); err != nil {
				t.Fatal(err)
			}
		}
		for _, w := range writers {
			if err := w.Flush(); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(a, b pair) int { return bytes.Compare(a.key, b.key) })

		r := sorter.NewReader()
		for len(want) > 0 {
			if seed >= 4 && random.IntN(20) == 0 {
				target := want[min(random.IntN(400), len(want)-1)].key
				r.SkipTo(target)
				want = want[slices.IndexFunc(want, func(p pair) bool { return bytes.Equal(p.key, target) }):]
			}
			if !r.Valid() || !bytes.Equal(r.Key(), want[0].key) || !bytes.Equal(r.Value(), want[0].value) {
				t.Fatalf("seed %d: wrong record where %q is due (error %v)", seed, want[0].key, r.Err())
			}
			r.Next()
			want = want[1:]
		}
		if r.Valid() || r.Err() != nil {
			t.Fatalf("seed %d: the reader did not end cleanly: %v", seed, r.Err())
		}
		if err := sorter.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
