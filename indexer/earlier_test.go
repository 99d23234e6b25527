package indexer

import "testing"

func TestShareWithin(t *testing.T) {
	for _, c := range []struct {
		first, last, from, to string
		want                  float64
	}{
		{"b", "e", "a", "z", 1}, {"b", "e", "d", "z", 0.5}, {"b", "e", "c", "c", 0.25}, {"b", "e", "f", "z", 0}, {"b", "b", "b", "b", 1},
		{"a", "b\xff", "b", "c", 0.5}, {"e", "b", "a", "z", 0}, {"", "", "a", "b", 0},
	} {
		if got := shareWithin([]byte(c.first), []byte(c.last), []byte(c.from), []byte(c.to)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
