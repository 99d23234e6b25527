package index

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zeebo/xxh3"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/pb"
)

// releasedPackage was written by `winnow index build` and `index update` from the project in its folder.
const releasedPackage = Dir("testdata/format1/package")

func releasedManifest(t testing.TB) []byte {
	t.Helper()
	name, err := currentManifest(releasedPackage)
	if err != nil {
		t.Fatal(err)
	}
	data, err := releasedPackage.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAPackageOfFormat1OpensWhole(t *testing.T) {
	p, err := OpenStorage(releasedPackage)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Verify(); err != nil {
		t.Fatal(err)
	}
	var dump strings.Builder
	for document, err := range p.Documents() {
		if err == nil {
			err = json.NewEncoder(&dump).Encode(document)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile("testdata/format1/dump.jsonl")
	if diff := cmp.Diff(string(want), dump.String()); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for query, want := range map[string]int64{
		`"running dogs"`: 1, "图书馆": 1, "common": 139, "edited": 1, "removed": 0, "tags:red": 2, "views:>100": 39, "day:2024": 2,
	} {
		if result, err := p.Search(t.Context(), Request{Query: query}); err != nil || result.Total != want {
			t.Errorf("%s: got %+v, %v; want %d", query, result, err, want)
		}
	}
}

func TestAPackageOfFormat1IsSearchedForgivingly(t *testing.T) {
	p, err := OpenStorage(releasedPackage)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	// Its delta has edited one document and removed another.
	for query, want := range map[string]string{
		"runing dgos": "0 typo", "running do": "0 unfinished", "runningdogs": "0 split", "tushuguan": "0 pinyin", "图书管": "0 homophone",
		"comon editted": "1 typo", "edited xyzzy": "1 ignored", "removde": "",
	} {
		result, err := p.Search(t.Context(), Request{Query: query, Match: MatchBest})
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if len(result.Hits) > 0 {
			got = result.Hits[0].ID + " " + strings.Join(result.Hits[0].Forgiven, ",")
		}
		if got != want {
			t.Errorf("%s finds %q first, want %q", query, got, want)
		}
	}
	for typed, want := range map[string]string{"running d": "Running dogs", "edi": "common edited"} {
		answer, err := p.Suggest(t.Context(), SuggestRequest{Query: typed})
		if err != nil || len(answer.Suggestions) == 0 || answer.Suggestions[0].Text != want {
			t.Errorf("%s suggests %+v, %v; want %s", typed, answer, err, want)
		}
	}
}

func TestADamagedManifestIsRefused(t *testing.T) {
	data := releasedManifest(t)
	for at := range data {
		_, cutErr := ParseManifest("m", data[:at])
		data[at] ^= 1
		_, flipErr := ParseManifest("m", data)
		data[at] ^= 1
		if !errors.Is(cutErr, ErrDamaged) || !errors.Is(flipErr, ErrDamaged) {
			t.Fatalf("byte %d: %v; %v", at, cutErr, flipErr)
		}
	}
}

func TestDeletionsOutOfOrderAreRefused(t *testing.T) {
	manifest, err := ParseManifest("m", releasedManifest(t))
	if err != nil {
		t.Fatal(err)
	}
	// The bitmap ends with its two values, of 16 bits each. The last no longer shows how high they go.
	deleted := manifest.Shards[0].Deleted
	deleted[len(deleted)-3] = 0xff
	if _, err := OpenManifest(releasedPackage, manifest); err == nil || !strings.Contains(err.Error(), "deletions") {
		t.Errorf("got %v", err)
	}
}

func TestNewerFormatsAreRefused(t *testing.T) {
	_, err := catalog.Parse("c", []byte(`{"format": 2, "versions": "of another shape"}`))
	refusals := []error{err}
	for _, change := range []func(*pb.IndexManifest){
		func(m *pb.IndexManifest) { m.Format = ManifestFormat + 1 },
		func(m *pb.IndexManifest) { m.Config.AnalysisVersion = analysis.Version + 1 },
	} {
		manifest, err := ParseManifest("m", releasedManifest(t))
		if err != nil {
			t.Fatal(err)
		}
		change(manifest)
		data, _ := MarshalManifest(manifest)
		_, err = ParseManifest("m", data)
		refusals = append(refusals, err)
	}
	for i, err := range refusals {
		if err == nil || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

// FuzzManifest gives its input a valid checksum. Whatever opens must answer a search or fail it, without a panic.
func FuzzManifest(f *testing.F) {
	data := releasedManifest(f)
	f.Add(data[:len(data)-manifestChecksumSize])
	f.Fuzz(func(t *testing.T, message []byte) {
		manifest, err := ParseManifest("m", binary.LittleEndian.AppendUint64(slices.Clip(message), xxh3.Hash(message)))
		if err != nil {
			return
		}
		p, err := OpenManifest(releasedPackage, manifest)
		if err != nil {
			return
		}
		defer p.Close()
		if result, err := p.Search(t.Context(), Request{Query: "common views:>1"}); err == nil && result.Total > p.Count() {
			t.Errorf("%d matches among %d documents", result.Total, p.Count())
		}
	})
}
