package shard

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/schema"
)

func TestLookupAllFindsWhatAWalkDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// Few letters and shared starts make many equal keys. Zero bytes look like a key's padding.
	keyword := func() []byte {
		text := []byte([]string{"", "", "abcde", "https://example.com/", string(make([]byte, 200))}[random.IntN(5)])
		for range random.IntN(12) {
			text = append(text, "\x00\x01a\x7f"[random.IntN(4)])
		}
		return text
	}
	var fields []*Field
	var walks []map[string]Term
	for _, count := range []int{0, 1, 33, 480, 900, 20_000} {
		documents := make([]Document, count)
		for i := range documents {
			documents[i] = Document{ID: schema.IntID(uint64(i)), Fields: make([]Values, len(testConfig.Fields))}
			documents[i].Fields[keywordAt].Texts = [][]byte{keyword()}
		}
		data, listed := encode(t, newTestWriter(t, schema.IntIDs), documents)
		r, err := Open("test", bytes.NewReader(data), listed, testConfig)
		if err != nil {
			t.Fatal(err)
		}
		walk := map[string]Term{}
		for text, term := range r.Field(keywordAt).Terms().From(nil) {
			walk[string(text)] = term
		}
		fields, walks = append(fields, r.Field(keywordAt)), append(walks, walk)
	}
	var lookups []Lookup
	for _, text := range slices.Sorted(maps.Keys(walks[len(walks)-1])) {
		for _, field := range fields {
			lookups = append(lookups, Lookup{Field: field, Text: []byte(text), Term: new(Term)})
		}
		lookups = append(lookups, Lookup{Field: fields[len(fields)-1], Text: keyword(), Term: new(Term)})
	}
	LookupAll(lookups)
	absent, ruledOut := 0, 0
	for _, l := range lookups {
		lacking := int(Lacking([]*Field{l.Field}, 1, HashTerm(string(l.Text))))
		if possible := l.Field.Possible(nil, []TermHash{hashTerm(l.Text)}); len(possible) != 1-lacking {
			t.Fatalf("the two ways to ask a filter disagree about %q", l.Text)
		}
		if l.Term.Documents > 0 && lacking != 0 {
			t.Fatalf("the filter rules out %q, which is among %d terms", l.Text, l.Field.Terms().Len())
		} else if l.Term.Documents == 0 && l.Field.Terms().Len() > 0 {
			absent, ruledOut = absent+1, ruledOut+lacking
		}
	}
	if ruledOut < absent*95/100 {
		t.Errorf("the filters rule out only %d of %d absent terms", ruledOut, absent)
	}
	for _, l := range lookups {
		if want := walks[slices.Index(fields, l.Field)][string(l.Text)]; *l.Term != want {
			t.Fatalf("%q among %d terms is %+v, want %+v", l.Text, l.Field.Terms().Len(), *l.Term, want)
		}
	}
}
