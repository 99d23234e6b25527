package shard

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/schema"
)

func TestEveryKindOfUnionCountsTheWordsThatStartAlike(t *testing.T) {
	// The smaller shard comes second, and so finds whatever the first left in the working space.
	for _, count := range []int{5 * BlockSize, 70} {
		documents := randomDocuments(uint64(count), count, schema.IntIDs)
		data, listed := encode(t, newTestWriter(t, schema.IntIDs), documents)
		r, err := Open("test", bytes.NewReader(data), listed, testConfig)
		if err != nil {
			t.Fatal(err)
		}
		field := r.Field(textAt)
		prefixes := []string{"w", "w3", "wordwithalongstart20", "x"}
		for i := range 3 * len(prefixes) {
			prefix, kind := prefixes[i/3], UnionKind(i%3)
			var want, got Hits
			for doc, document := range documents {
				words := strings.Fields(string(bytes.Join(document.Fields[textAt].Texts, []byte(" "))))
				words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
				if len(words) > 0 {
					want.Docs, want.Frequencies = append(want.Docs, uint32(doc)), append(want.Frequencies, uint32(len(words)))
				}
			}
			var postings Postings
			field.Postings(&postings, field.Union(UnionKey{1: byte(i / 3)}, kind, func(yield func(Term, uint32) bool) {
				for text, term := range field.Terms().From([]byte(prefix)) {
					if !bytes.HasPrefix(text, []byte(prefix)) || !yield(term, 0) {
						return
					}
				}
			}))
			for block, end := postings.Blocks(0, End); block < end; block++ {
				postings.AppendBlock(&got, block, 0, End, true)
			}
			if !slices.Equal(got.Docs, want.Docs) || !slices.Equal(got.Frequencies, want.Frequencies) {
				t.Errorf("kind %d of %s in %d documents: got %v times %v, want %v times %v", kind, prefix, count, got.Docs, got.Frequencies, want.Docs, want.Frequencies)
			}
		}
	}
}
