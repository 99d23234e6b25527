package shard

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// rates are the chances that a document is in only the earlier shard, in only the later, or has other texts there.
type rates struct{ removed, added, edited float64 }

func twoStates(seed uint64, count int, ids schema.IDKind, chance rates) (earlier, later []Document, keptTexts int64) {
	random := rand.New(rand.NewPCG(seed, 1))
	others := randomDocuments(seed+1000, count, ids)
	for i, document := range randomDocuments(seed, count, ids) {
		changed := Document{ID: document.ID, Fields: slices.Clone(others[i].Fields)}
		if random.Float64() >= chance.edited {
			changed.Fields[textAt] = document.Fields[textAt]
		}
		switch draw := random.Float64(); {
		case draw < chance.removed:
			earlier = append(earlier, document)
		case draw < chance.removed+chance.added:
			later = append(later, changed)
		default:
			earlier, later = append(earlier, document), append(later, changed)
			if texts := document.Fields[textAt].Texts; slices.EqualFunc(texts, changed.Fields[textAt].Texts, bytes.Equal) {
				keptTexts += int64(len(texts))
			}
		}
	}
	return earlier, later, keptTexts
}

// reopen encodes documents, and returns what Reuse takes.
func reopen(t testing.TB, w *Writer, documents []Document) *Reader {
	data, listed := encode(t, w, documents)
	r, err := Open("earlier", bytes.NewReader(data), listed, w.config)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func encodeReusing(t testing.TB, w *Writer, out io.Writer, documents []Document, earlier *Reader) {
	w.Start(out)
	w.Reuse(earlier)
	for i := range documents {
		if err := w.Add(&documents[i]); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := w.Finish(); err != nil {
		t.Fatal(err)
	}
}

func TestReusingAnEarlierShardChangesNoByte(t *testing.T) {
	unstored := proto.CloneOf(testConfig)
	unstored.Fields[textAt].Stored, unstored.Fields[textAt].Analyzer = false, "english"
	seed := uint64(0)
	for kind, config := range []*pb.IndexConfig{testConfig, testConfig, unstored} {
		ids := schema.IDKind(kind % 2)
		w, err := NewWriter(config, ids)
		if err != nil {
			t.Fatal(err)
		}
		for _, count := range []int{2500, 0, 1, 3, BlockSize + 1, 400} {
			for _, chance := range []rates{{}, {0, 0, 0.01}, {0.002, 0.002, 0.002}, {0.3, 0.3, 0.3}, {0, 0, 1}, {1, 0, 0}, {0, 0.9, 0}, {0.9, 0, 0}} {
				seed++
				earlier, later, keptTexts := twoStates(seed, count, ids, chance)
				want, _ := encode(t, w, later)
				r := reopen(t, w, earlier)
				var got bytes.Buffer
				encodeReusing(t, w, &got, later, r)
				if !bytes.Equal(got.Bytes(), want) || w.Origins.Reused != keptTexts {
					t.Fatalf("seed %d, %d documents, %+v: %d bytes for %d; %+v for %d kept texts", seed, count, chance, got.Len(), len(want), w.Origins, keptTexts)
				}
			}
		}
	}
}

func TestTextsThatMoveBetweenValuesOrFieldsAreChanges(t *testing.T) {
	config := &pb.IndexConfig{Fields: []*pb.IndexField{{Type: pb.IndexField_TEXT}, {Type: pb.IndexField_TEXT}}}
	seen := map[uint64]bool{}
	for _, fields := range [][2][]string{
		{}, {{""}}, {nil, {""}}, {{"", ""}}, {{"ab"}}, {nil, {"ab"}}, {{"a", "b"}}, {{"b", "a"}}, {{"a"}, {"b"}}, {{"b"}, {"a"}}, {{"a", "a"}}, {{"b", "b"}},
	} {
		document := Document{Fields: make([]Values, 2)}
		for i, texts := range fields {
			for _, text := range texts {
				document.Fields[i].Texts = append(document.Fields[i].Texts, []byte(text))
			}
		}
		hash := hashTexts(config, &document)
		if seen[hash] {
			t.Errorf("%q has the hash of another document", fields)
		}
		seen[hash] = true
	}
}

func TestMostStoredBlocksOutliveAFewChanges(t *testing.T) {
	w := newTestWriter(t, schema.IntIDs)
	earlier, later, _ := twoStates(1, 10_000, schema.IntIDs, rates{0.001, 0.001, 0.001})
	r := reopen(t, w, earlier)
	encodeReusing(t, w, io.Discard, later, r)
	firsts, copied := w.stored.firsts, 0
	for i, end := range firsts[1:] {
		if w.reuse.storedBlock(int(firsts[i]), int(end-firsts[i])) != nil {
			copied++
		}
	}
	// About 30 changes fall into about 120 blocks.
	if blocks := len(firsts) - 1; 2*copied < blocks {
		t.Errorf("%d of %d blocks were copied", copied, blocks)
	}
}

func BenchmarkWriterWithOnePercentEdited(b *testing.B) {
	w := newTestWriter(b, schema.IntIDs)
	earlier, later, _ := twoStates(1, 50_000, schema.IntIDs, rates{edited: 0.01})
	r := reopen(b, w, earlier)
	for b.Loop() {
		encodeReusing(b, w, io.Discard, later, r)
	}
}
