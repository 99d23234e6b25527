package mapping_test

import (
	"encoding/hex"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
)

const derivedIndex = `    fields:
      title: {type: text, analyzer: chinese}
      tags: {type: text, analyzer: chinese}
      meaning: {type: vector, embed: small, from: title}
      again: {type: vector, embed: small, from: title}
embeddings:
  small: {url: "http://127.0.0.1:9/v1", model: small}
`

const derivedRow = `{"title": "城市图书馆", "tags": ["周末", "RTX4090"]}`

var writeDerivedFixture = flag.Bool("write-derived-fixture", false, "write testdata/derived1.txt")

// mapWithDerived maps a row that has these payloads for its vector and its tokens.
func mapWithDerived(t testing.TB, plan *mapping.Plan, row string, vector, tokens []byte) (*mapping.Mapper, *shard.Document, error) {
	_, cells := cellsOf(t, plan, row)
	cells[len(cells)-2].Payload, cells[len(cells)-1].Payload = vector, tokens
	mapper := plan.NewMapper()
	document, err := mapper.Map(schema.IntID(1), cells)
	return mapper, document, err
}

func derivedCells(t testing.TB, plan *mapping.Plan) (vector, tokens []byte) {
	mapper, document, err := mapWithDerived(t, plan, derivedRow, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	ofVector, _ := mapper.Stale(0)
	ofTokens, _ := mapper.Stale(2)
	texts := slices.Concat(document.Fields[0].Texts, document.Fields[1].Texts)
	return mapping.AppendVectorCell(nil, ofVector, []float32{1, -0.5}),
		mapping.AppendTokensCell(nil, ofTokens, plan.Derivations[2].Analyzer.NewTokenizer(), texts)
}

// A change to a vector's family or fingerprint would make users pay for all their embeddings again.
func TestAVectorCellOfFormat1IsStillFresh(t *testing.T) {
	const path = "testdata/derived1.txt"
	plan := mustCompile(t, derivedIndex)
	if vector, _ := derivedCells(t, plan); *writeDerivedFixture {
		if err := os.WriteFile(path, []byte(plan.Derivations[0].Family+" "+hex.EncodeToString(vector)+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fixture, readErr := os.ReadFile(path)
	family, encoded, _ := strings.Cut(strings.TrimSpace(string(fixture)), " ")
	payload, hexErr := hex.DecodeString(encoded)
	_, document, err := mapWithDerived(t, plan, derivedRow, payload, nil)
	if err = errors.Join(readErr, hexErr, err); err != nil {
		t.Fatal(err)
	}
	if want := []string{"text", family}; !slices.Equal(plan.DecidingFamilies(), want) {
		t.Errorf("the families are %q; want %q", plan.DecidingFamilies(), want)
	}
	for _, values := range document.Fields[2:] {
		if !slices.Equal(values.Vector, []float32{1, -0.5}) {
			t.Errorf("the vector is %v", values.Vector)
		}
	}
	payload[0]++
	if _, _, err := mapWithDerived(t, plan, derivedRow, payload, nil); err == nil || !strings.Contains(err.Error(), "upgrade Winnow") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestDerivedCellsAreStaleWhenTheirTextsOrFunctionsChange(t *testing.T) {
	vector, tokens := derivedCells(t, mustCompile(t, derivedIndex))
	model := func(setting string) string {
		return strings.Replace(derivedIndex, "model: small", "model: small, "+setting, 1)
	}
	for _, c := range []struct {
		index, row               string
		staleVector, staleTokens bool
	}{
		{derivedIndex, derivedRow, false, false},
		{derivedIndex, strings.Replace(derivedRow, "城市", "国家", 1), true, true},
		{derivedIndex, strings.Replace(derivedRow, `", "RTX`, "RTX", 1), false, true},
		{derivedIndex, `{"title": " "}`, false, false},
		{model("batch: 3, query_prefix: q, key_env: KEY"), derivedRow, false, false},
		{model("revision: b"), derivedRow, true, false},
		{model("dimensions: 2"), derivedRow, true, false},
		{model("document_prefix: d"), derivedRow, true, false},
		{model("max_characters: 2"), derivedRow, true, false},
	} {
		mapper, document, err := mapWithDerived(t, mustCompile(t, c.index), c.row, vector, tokens)
		if err != nil {
			t.Fatal(err)
		}
		_, staleVector := mapper.Stale(0)
		_, staleTokens := mapper.Stale(2)
		if staleVector != c.staleVector || staleTokens != c.staleTokens || staleVector != (mapper.MissingVectors() == 2) ||
			staleVector && len(document.Fields[2].Vector) > 0 || staleTokens && len(document.Fields[0].Tokens) > 0 {
			t.Errorf("%+v: the vector is stale: %v; the tokens: %v", c, staleVector, staleTokens)
		}
	}
}

func FuzzDerivedCells(f *testing.F) {
	plan := mustCompile(f, derivedIndex)
	vector, tokens := derivedCells(f, plan)
	f.Add(vector, tokens)
	f.Add(vector[:len(vector)-1], tokens[:len(tokens)-1])
	f.Add(append(slices.Clone(vector), 0, 0, 0xc0, 0x7f), append(slices.Clone(tokens), 0xff))
	f.Fuzz(func(t *testing.T, vector, tokens []byte) {
		mapper, document, err := mapWithDerived(t, plan, derivedRow, vector, tokens)
		if err != nil {
			return
		}
		got := document.Fields[2].Vector
		if _, stale := mapper.Stale(0); stale != (len(got) == 0) || slices.ContainsFunc(got, func(value float32) bool { return value-value != 0 }) {
			t.Errorf("stale is %v with the vector %v", stale, got)
		}
	})
}
