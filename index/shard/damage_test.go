package shard

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

func openAndVerify(data []byte, listed *pb.ShardFile) error {
	r, err := Open("the-file", bytes.NewReader(data), listed, testConfig)
	if err != nil {
		return err
	}
	return r.Verify()
}

func TestEveryFlippedBitAndEveryCutNamesTheFile(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under the race detector")
	}
	data, listed := encode(t, newTestWriter(t, schema.IntIDs), randomDocuments(1, 20, schema.IntIDs))
	if err := openAndVerify(data, listed); err != nil {
		t.Fatal(err)
	}
	for at := range data {
		flipped := bytes.Clone(data)
		flipped[at] ^= 1 << (at % 8)
		for how, damaged := range map[string][]byte{"flipped": flipped, "cut": data[:at]} {
			if err := openAndVerify(damaged, listed); err == nil || !strings.Contains(err.Error(), "the-file") {
				t.Fatalf("%s at %d of %d: %v", how, at, len(data), err)
			}
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	data, listed := encode(t, newTestWriter(t, schema.IntIDs), nil)
	binary.LittleEndian.PutUint32(data[len(data)-footerSize+footerFormatAt:], Format+1)
	if err := openAndVerify(data, listed); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// readSome touches each kind of section. It stops early, as a damaged count may be huge.
func readSome(r *Reader) (err error) {
	defer r.Recover(&err)
	const enough = 40
	var fetcher Fetcher
	for doc := range min(r.Documents(), enough) {
		r.Find(fetcher.Fetch(r, doc).ID)
		r.Field(textAt).Lengths().At(int(doc))
	}
	for _, field := range []*Field{r.Field(textAt), r.Field(keywordAt)} {
		var postings Postings
		for text, term := range field.Terms().From(nil) {
			field.Terms().Lookup(text)
			Lacking([]*Field{field}, 1, hashTerm(text))
			field.Possible(nil, []TermHash{hashTerm(text)})
			LookupAll([]Lookup{{Field: field, Text: text, Term: new(Term)}})
			field.Postings(&postings, term)
			postings.AppendOccurrences(nil, postings.AppendDocs(nil, 0, enough), 0, &Hits{})
			field.Union(UnionKey{1: byte(term.Ordinal)}, UnionKind(term.Ordinal%3), func(yield func(Term, uint32) bool) { yield(term, 0) })
			if term.Ordinal > enough {
				break
			}
		}
	}
	return nil
}

// FuzzReader gives its input valid checksums, so that it reaches the parsers behind them.
func FuzzReader(f *testing.F) {
	for seed, count := range []int{3, 8, BlockSize + 2} {
		ids := schema.IDKind(seed % 2)
		documents := randomDocuments(uint64(seed), count, ids)
		for i := range documents[min(count, 8):] {
			documents[8+i].Fields = []Values{textAt: {Texts: [][]byte{[]byte("a a")}}, vectorAt: {}}
		}
		data, listed := encode(f, newTestWriter(f, ids), documents)
		file, contents, err := openFile("seed", bytes.NewReader(data), listed)
		if err != nil {
			f.Fatal(err)
		}
		encoded, _ := proto.Marshal(contents)
		f.Add(data[:len(file.data)-slack], encoded)
	}
	f.Fuzz(func(t *testing.T, sections, encoded []byte) {
		contents := &pb.ShardContents{}
		if proto.Unmarshal(encoded, contents) != nil {
			return
		}
		var out bytes.Buffer
		w := fileWriter{out: &out}
		w.write(sections)
		listed, err := w.finish(contents)
		if err != nil {
			t.Fatal(err)
		}
		r, err := Open("the-file", bytes.NewReader(out.Bytes()), listed, testConfig)
		if err == nil {
			err = readSome(r)
		}
		if _, corrupt := errors.AsType[*CorruptError](err); err != nil && !corrupt {
			t.Errorf("got %v", err)
		}
	})
}
