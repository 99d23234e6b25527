package shard

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/winnow-project/winnow/schema"
)

// writtenBy returns documents of up to two values of about 200 bytes.
func writtenBy(count int, word func(random *rand.Rand, doc int) string) []Document {
	random, documents := rand.New(rand.NewPCG(1, 1)), make([]Document, count)
	for doc := range documents {
		var texts [][]byte
		for range random.IntN(3) {
			var text []byte
			for size := random.IntN(400); len(text) < size; {
				text = append(text, word(random, doc)...)
			}
			texts = append(texts, text)
		}
		documents[doc] = Document{ID: schema.IntID(uint64(doc)), Fields: []Values{textAt: {Texts: texts}, vectorAt: {}}}
	}
	return documents
}

func proseWord(random *rand.Rand, _ int) string {
	return fmt.Sprintf(" %x", uint32(random.IntN(1<<random.IntN(13)))*2654435761>>8)
}

// newHastyWriter learns its table from the start of a shard, so that small ones have further batches.
func newHastyWriter(t *testing.T) *Writer {
	w := newTestWriter(t, schema.IntIDs)
	w.stored.blocks.firstBatchBytes = sampleBytes
	return w
}

func TestTheTableIsLearntFromAllOfTheFirstBatch(t *testing.T) {
	r := reopen(t, newTestWriter(t, schema.IntIDs), writtenBy(8000, func(random *rand.Rand, doc int) string {
		return proseWord(random, doc) + []string{" early", " late"}[doc/7000]
	}))
	if !bytes.Contains(r.pieces(), []byte(" late")) {
		t.Error("the table lacks a common word of the last documents")
	}
}

func TestStoredTextIsCodedWhereThatIsAsSmall(t *testing.T) {
	const count = 8000
	for name, c := range map[string]struct {
		documents             []Document
		firstCoded, lastCoded bool
	}{
		"prose":       {writtenBy(count, proseWord), true, true},
		"little":      {writtenBy(count/10, proseWord), false, false},
		"boilerplate": {writtenBy(count, func(*rand.Rand, int) string { return "All rights are reserved. " }), false, false},
		"a change of language": {writtenBy(count, func(random *rand.Rand, doc int) string {
			if doc > count*9/10 {
				return string('一' + random.Int32N(500))
			}
			return proseWord(random, doc)
		}), true, false},
	} {
		r := reopen(t, newHastyWriter(t), c.documents)
		first, _, _ := r.storedBlock(0)
		last, _, _ := r.storedBlock(r.Documents() - 1)
		if (first[0] == codedBlock) != c.firstCoded || (last[0] == codedBlock) != c.lastCoded {
			t.Errorf("%s: the first block starts with %d, and the last with %d", name, first[0], last[0])
		}
		var fetcher Fetcher
		for _, doc := range rand.New(rand.NewPCG(1, 1)).Perm(len(c.documents))[:800] {
			if diff := cmp.Diff(&c.documents[doc], fetcher.Fetch(r, uint32(doc)), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%s, document %d: %s", name, doc, diff)
			}
		}
	}
}

func TestCodedBlocksAreCopiedWhileTheTableStays(t *testing.T) {
	w, earlier := newHastyWriter(t), writtenBy(8000, proseWord)
	r := reopen(t, w, earlier)
	for edited, copies := range map[int]bool{10: false, 7500: true} {
		later := slices.Clone(earlier)
		later[edited].Fields = []Values{textAt: {Texts: [][]byte{[]byte("new words")}}, vectorAt: {}}
		want, _ := encode(t, w, later)
		var got bytes.Buffer
		encodeReusing(t, w, &got, later, r)
		if !bytes.Equal(got.Bytes(), want) || w.stored.blocks.copies != copies {
			t.Errorf("after an edit of %d: %d bytes for %d, copying: %v", edited, got.Len(), len(want), w.stored.blocks.copies)
		}
	}
}

func FuzzCodedBlock(f *testing.F) {
	r := reopen(f, newTestWriter(f, schema.IntIDs), nil)
	f.Add([]byte("\x00\x01\x06\x02\x03a\x01\x03b\x00"), uint8(2))
	f.Fuzz(func(_ *testing.T, block []byte, documents uint8) {
		fetcher := Fetcher{document: Document{Fields: make([]Values, 1)}}
		_ = r.Read(func() { // Any other panic than one for damage goes on.
			fetcher.loadCoded(r, block, int(documents))
			for doc := range uint32(documents) {
				fetcher.fetchCoded(r, doc)
			}
		})
	})
}

func TestACodedBlockOfFormat2IsRead(t *testing.T) {
	r := reopen(t, newTestWriter(t, schema.IntIDs), nil)
	fetcher := Fetcher{document: Document{Fields: make([]Values, 1)}}
	fetcher.loadCoded(r, []byte("\x00\x01\x09"+"\x02"+"\x0b\xbf\x01\x01\x04a!\x0b\x00"), 2)
	fetcher.table = slices.Concat([]byte("你\x00\x00\x00\x00\x00"), make([]byte, 180*8), []byte(" charact"))
	fetcher.fetchCoded(r, 0)
	fetcher.fetchCoded(r, 1)
	if got := fmt.Sprintf("%q", fetcher.document.Fields[0].Texts); got != `["你 charact" "a!你"]` {
		t.Errorf("got %s", got)
	}
}
