package shard

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

const (
	textAt = iota
	keywordAt
	numberAt
	vectorAt
)

var testConfig = &pb.IndexConfig{Fields: []*pb.IndexField{
	textAt:    {Name: "text", Type: pb.IndexField_TEXT, Analyzer: "standard", Stored: true},
	keywordAt: {Name: "keyword", Type: pb.IndexField_KEYWORD, Stored: true},
	numberAt:  {Name: "number", Type: pb.IndexField_INT, Stored: true},
	vectorAt:  {Name: "vector", Type: pb.IndexField_VECTOR, Stored: true},
}}

// randomDocuments has words that the standard analyzer keeps as they are: frequent and rare ones, short ones
// that are their own keys, and long ones that share their first bytes.
func randomDocuments(seed uint64, count int, ids schema.IDKind) []Document {
	random := rand.New(rand.NewPCG(seed, 0))
	word := func() string {
		n := random.IntN(1 << random.IntN(12))
		return []string{"w", "wordwit", "wordwithalongstart"}[n%3] + fmt.Sprint(n)
	}
	documents := make([]Document, count)
	var id uint64
	for i := range documents {
		id += 1 + random.Uint64N(1<<40)
		d := Document{ID: schema.IntID(id), Fields: make([]Values, len(testConfig.Fields))}
		if ids == schema.TextIDs {
			d.ID = fmt.Appendf(nil, "%020d", id)
		}
		for range random.IntN(3) {
			words := make([]string, random.IntN(1<<random.IntN(8)))
			for j := range words {
				words[j] = word()
			}
			d.Fields[textAt].Texts = append(d.Fields[textAt].Texts, []byte(strings.Join(words, " ")))
		}
		for range random.IntN(3) {
			d.Fields[keywordAt].Texts = append(d.Fields[keywordAt].Texts, []byte(word()))
			d.Fields[numberAt].Numbers = append(d.Fields[numberAt].Numbers, FromInt(int64(random.Uint64())>>(seed*7%64)/10*10))
		}
		if random.IntN(2) == 0 {
			d.Fields[vectorAt].Vector = []float32{random.Float32(), -1, 0}
		}
		documents[i] = d
	}
	return documents
}

func encode(t testing.TB, w *Writer, documents []Document) ([]byte, *pb.ShardFile) {
	t.Helper()
	var out bytes.Buffer
	w.Start(&out)
	for i := range documents {
		if err := w.Add(&documents[i]); err != nil {
			t.Fatal(err)
		}
	}
	listed, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), listed
}

func newTestWriter(t testing.TB, ids schema.IDKind) *Writer {
	t.Helper()
	w, err := NewWriter(testConfig, ids)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// naiveOccurrences maps each word to its documents and positions.
func naiveOccurrences(documents []Document) map[string][]uint64 {
	occurrences := map[string][]uint64{}
	for doc, d := range documents {
		position := 0
		for _, text := range d.Fields[textAt].Texts {
			for word := range strings.FieldsSeq(string(text)) {
				occurrences[word] = append(occurrences[word], uint64(doc)<<32|uint64(position))
				position++
			}
			position += ValueGap
		}
	}
	return occurrences
}

func readOccurrences(r *Reader) (occurrences map[string][]uint64, order []string) {
	occurrences = map[string][]uint64{}
	field := r.Field(textAt)
	var postings Postings
	for text, term := range field.Terms().From(nil) {
		field.Postings(&postings, term)
		order = append(order, string(text))
		occurrences[string(text)] = postings.AppendOccurrences(nil, postings.AppendDocs(nil, 0, End), 0, &Hits{})
	}
	return occurrences, order
}

func TestAShardHoldsWhatANaiveIndexDoes(t *testing.T) {
	for seed, count := range []int{0, 1, 2, BlockSize, BlockSize + 1, 700, 3000, 5} {
		ids := schema.IDKind(seed % 2)
		documents := randomDocuments(uint64(seed), count, ids)
		data, listed := encode(t, newTestWriter(t, ids), documents)
		r, err := Open("test", bytes.NewReader(data), listed, testConfig)
		if err != nil {
			t.Fatal(err)
		}
		want := naiveOccurrences(documents)
		got, order := readOccurrences(r)
		if !maps.EqualFunc(want, got, slices.Equal) || !slices.IsSorted(order) {
			t.Fatalf("seed %d: terms sorted: %v; postings: %s", seed, slices.IsSorted(order), cmp.Diff(want, got))
		}
		for ordinal, text := range order {
			if term, found := r.Field(textAt).Terms().Lookup([]byte(text)); !found || int(term.Ordinal) != ordinal {
				t.Fatalf("seed %d: %s is at %d, found %v", seed, text, term.Ordinal, found)
			}
			if _, found := r.Field(textAt).Terms().Lookup([]byte(text + "x")); found {
				t.Fatalf("seed %d: found %sx", seed, text)
			}
		}
		var fetcher Fetcher
		for _, doc := range rand.New(rand.NewPCG(1, 1)).Perm(count)[:min(count, 200)] {
			if diff := cmp.Diff(&documents[doc], fetcher.Fetch(r, uint32(doc)), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("seed %d, document %d: %s", seed, doc, diff)
			}
			if found, ok := r.Find(documents[doc].ID); !ok || int(found) != doc {
				t.Fatalf("seed %d: document %d is found at %d, %v", seed, doc, found, ok)
			}
		}
	}
}

func TestBytesDoNotDependOnAWritersEarlierShards(t *testing.T) {
	used := newTestWriter(t, schema.IntIDs)
	for seed, count := range []int{2000, 3, 500, 0, 900} {
		documents := randomDocuments(uint64(seed), count, schema.IntIDs)
		want, _ := encode(t, newTestWriter(t, schema.IntIDs), documents)
		if got, _ := encode(t, used, documents); !bytes.Equal(got, want) {
			t.Errorf("shard %d differs", seed)
		}
	}
}

func TestDocumentsOutOfOrderAreRefused(t *testing.T) {
	w, documents := newTestWriter(t, schema.IntIDs), randomDocuments(1, 2, schema.IntIDs)
	w.Start(io.Discard)
	if err := w.Add(&documents[1]); err != nil {
		t.Fatal(err)
	}
	if w.Add(&documents[0]) == nil {
		t.Error("accepted a smaller id")
	}
	if _, err := w.Finish(); err == nil {
		t.Error("finished the shard")
	}
}

func BenchmarkWriter(b *testing.B) {
	w, documents := newTestWriter(b, schema.IntIDs), randomDocuments(1, 50_000, schema.IntIDs)
	for b.Loop() {
		encode(b, w, documents)
	}
}
