package store_test

import (
	"fmt"
	"testing"

	"github.com/winnow-project/winnow/table/store"
)

func ExampleTrimLimit() {
	end, _ := store.ParsePosition("s1:90:70")
	limit, _ := store.TrimLimit(end, map[string][]byte{"pin/index": []byte("s1:40:70")})
	fmt.Println(limit, "keeps", end.Since(limit), "changes")
	// Output: s1:40:70 keeps 50 changes
}

func FuzzParsePosition(f *testing.F) {
	for _, seed := range []string{"", "s:0", "s:1:18446744073709551615", "s", ":1", "s:-1", "s:1:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		position, err := store.ParsePosition(text)
		if err != nil {
			return
		}
		if again, err := store.ParsePosition(position.String()); err != nil || !again.Equal(position) {
			t.Fatalf("%q became %v, then %v (%v)", text, position, again, err)
		}
	})
}
