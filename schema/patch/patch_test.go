package patch_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storedRow is one row of a table with every kind of field, in two families.
type storedRow struct {
	table     *schema.Table
	mapping   *patch.Mapping
	converter *patch.Converter
	id        schema.ID
	payloads  [][]byte
}

func newRow(t testing.TB, declared *config.Table) *storedRow {
	t.Helper()
	if declared == nil {
		declared = &config.Table{ID: "id", Families: map[string][]string{
			"a": strings.Fields("title flag i32 s32 u32 f32 sf32 s64 u64 f64 sf64 single price color maybe time length wrapped extra"),
			"b": strings.Fields("data tag_list counts vector owner owners scores by_rank word person number"),
		}}
	}
	declared.Proto, declared.Message = "kinds.proto", "Row"
	table, err := schema.Compile(t.Context(), "testdata", "t", *declared)
	must(t, err)
	mapping, err := patch.NewMapping(table, patch.Options{Location: time.FixedZone("", 8*3600)})
	must(t, err)
	return &storedRow{table: table, mapping: mapping, converter: mapping.NewConverter(), payloads: make([][]byte, len(table.Families))}
}

func (r *storedRow) apply(change *patch.Patch, err error) error {
	if err != nil {
		return err
	}
	r.id = slices.Clone(change.ID)
	for i, family := range change.Families {
		if family != nil && err == nil {
			r.payloads[i], err = r.mapping.Apply(nil, i, r.payloads[i], family)
		}
	}
	return err
}

func (r *storedRow) String() string {
	text, err := r.mapping.AppendJSON(nil, r.id, slices.Concat(r.payloads...), []int{})
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// expect checks the row, or the error that a record gave, for a piece of text.
func (r *storedRow) expect(t *testing.T, input string, err error, want string) {
	t.Helper()
	got := r.String()
	if _, ok := errors.AsType[*record.Error](err); ok {
		got = "error: " + err.Error()
	} else {
		must(t, err)
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s\ngives %s\nwant  %s", input, got, want)
	}
}

func TestCells(t *testing.T) {
	for _, test := range [][3]string{
		{"标题", "007", `"title":"007"`},
		{"Tag List", "a, b,,c", `"tag_list":["a","b","c"]`},
		{"tagList", `["a,b"]`, `"tag_list":["a,b"]`},
		{"tag_list", "[draft],[final]", `"tag_list":["[draft]","[final]"]`},
		{"tag_list", `['a, b', "c's"]`, `"tag_list":["a, b","c's"]`},
		{"tag_list", `['a\x00']`, "error: column tag_list: not valid JSON"},
		{"OWNER.Boss.name", "Ann", `"boss":{"mid":0,"name":"Ann"`},
		{"owner.name", "", `"owner":{"mid":0,"name":""`},
		{"owner.mid", "", `{"id":"7"}`},
		{"owner", `{"mid": 2}`, `"owner":{"mid":2`},
		{"owner", "Ann", `error: column owner: "Ann" is not a JSON object`},
		{"scores", "b\x032,a\x031", `"scores":{"a":1,"b":2}`},
		{"i32", "283.4万", `"i32":2834000`},
		{"i32", "1.7", `error: column i32: "1.7" is not a whole number; correct it`},
		{"i32", "2147483648", "is out of range"},
		{"u64", "-1", "is out of range"},
		{"u64", "18446744073709551615", `"u64":"18446744073709551615"`},
		{"s64", "1.23457E+17", "may have lost its last digits"},
		{"price", "1,234.5", `"price":1234.5`},
		{"price", "1,234", "--decimal-mark"},
		{"price", "n/a", "--null-text"},
		{"single", "1e39", "is out of range"},
		{"flag", "Yes", `"flag":true`},
		{"color", "dark blue", `"color":"COLOR_DARK_BLUE"`},
		{"color", "COLOR_REED", `did you mean "COLOR_RED"`},
		{"maybe", "0", `"maybe":0`},
		{"length", "1.5s", `"length":"1.500s"`},
		{"time", "2024-01-31 08:00", `"time":"2024-01-31T00:00:00Z"`},
		{"time", "31/01/2024", `"time":"2024-01-30T16:00:00Z"`},
		{"time", "01/02/2024", "may have the day or the month first"},
		{"time", "1706659200.25", `"time":"2024-01-31T00:00:00.250Z"`},
		{"time", "1706659200000", `"time":"2024-01-31T00:00:00Z"`},
		{"time", "20240131", "is not clearly seconds or milliseconds"},
		{"title", "\xff", "not UTF-8"},
		{"ID", "8", "field id is given twice"},
	} {
		row := newRow(t, nil)
		err := row.apply(row.converter.Cells([]record.Column{{Name: "id"}, {Name: test[0]}}, []record.Cell{{Text: "7.0"}, {Text: test[1]}}))
		row.expect(t, test[0]+"="+test[1], err, test[2])
	}
}

func TestBadJSON(t *testing.T) {
	row := newRow(t, nil)
	for text, want := range map[string]string{
		`{"title":"a"}`:                       "error: column id: the id is missing",
		`{"id":-1}`:                           `"-1" is not an id from 0`,
		`{"id":1,"owners":[{},{"mid":true}]}`: `column owners.1.mid: "true" is not a number`,
		`{"id":1,"tag_list":"a"}`:             "is not a list",
		`{"id":1,"counts":[null]}`:            `column counts.0: "null" is not a single sint64`,
		`{"id":1,"word":"a","number":0}`:      "is in a oneof with word",
		`{"id":1,}`:                           "not valid JSON",
		`{"id":1} x`:                          "not valid JSON",
		`[1]`:                                 "is not a JSON object",
		`{"id":1,"owner":` + strings.Repeat(`{"boss":`, 100): "nests more than 64 deep",
	} {
		row.expect(t, text, row.apply(row.converter.JSON([]byte(text))), want)
	}
}

func TestRecordsFromFiles(t *testing.T) {
	row := newRow(t, nil)
	batch := &record.Batch{
		File:          "f.parquet",
		Columns:       []record.Column{{Name: "id", Kind: record.Plain}, {Name: "data", Kind: record.Binary}, {Name: "owner", Kind: record.JSON}, {Name: "mood"}},
		FolderColumns: []record.Column{{Name: "id"}, {Name: "i32"}},
		FolderCells:   []record.Cell{{Text: "5"}, {Text: "9"}},
		Rows: []record.Row{
			{Line: 1, Cells: []record.Cell{{Text: "0"}, {Text: "\xff"}, {Text: `{"name":{"$base64":"aGk="},"age":1}`}, {Text: "calm"}}},
			{Line: 2, Cells: []record.Cell{{Text: "x"}, {Null: true}, {Null: true}, {Null: true}}},
		},
	}
	row.expect(t, "row 1", row.apply(row.converter.Record(batch, 0)), `{"id":"0","data":"/w==","i32":9,"owner":{"mid":0,"name":"hi"`)
	row.expect(t, "row 2", row.apply(row.converter.Record(batch, 1)), `error: f.parquet, row 2: column id: "x" is not a number`)
	if unknown := row.converter.Unknown(); !maps.Equal(unknown, map[string]int64{"mood": 1, "owner.age": 1}) {
		t.Errorf("unknown columns: %v", unknown)
	}
}

func TestOnlyTouchedFamiliesArePatched(t *testing.T) {
	change, err := newRow(t, nil).converter.JSON([]byte(`{"id":1,"word":null}`))
	if must(t, err); change.Families[0] != nil || change.Families[1] == nil || len(patch.Payload(change.Families[1])) > 0 {
		t.Errorf("families: %q", change.Families)
	}
}

func TestIDFromOtherFields(t *testing.T) {
	row := newRow(t, &config.Table{ID: "title", IDFrom: []string{"word", "s32", "price", "time"}})
	for text, want := range map[string]string{
		`{"word":"a|b","s32":-5,"price":1.50,"time":"2024-01-31 08:00"}`: `a\|b|-5|1.5|2024-01-31T00:00:00Z`,
		`{"s32":0}`:               "|0||",
		`{"title":"own","s32":1}`: "own",
	} {
		if must(t, row.apply(row.converter.JSON([]byte(text)))); string(row.id) != want {
			t.Errorf("%s has the id %s, want %s", text, row.id, want)
		}
	}
	row.expect(t, "no part", row.apply(row.converter.JSON([]byte(`{"flag":true}`))), "the id is missing")
}

func TestApplyOrdersAForeignPayloadAndKeepsItsUnknownFields(t *testing.T) {
	varint := func(number protowire.Number, value byte) []byte {
		return append(protowire.AppendTag(nil, number, protowire.VarintType), value)
	}
	row := newRow(t, nil)
	row.payloads[0] = slices.Concat(varint(99, 1), varint(7, 2), varint(5, 3))
	must(t, row.apply(row.converter.JSON([]byte(`{"id":1,"u32":4}`))))
	if want := slices.Concat(varint(5, 3), varint(7, 4), varint(99, 1)); !slices.Equal(row.payloads[0], want) {
		t.Errorf("payload %x, want %x", row.payloads[0], want)
	}
	row.payloads[0] = []byte{0x0a, 9, 'x'}
	if err := row.apply(row.converter.JSON([]byte(`{"id":1,"u32":4}`))); !strings.Contains(fmt.Sprint(err), "malformed stored payload") {
		t.Errorf("a cut payload gives %v", err)
	}
}

func TestNullTextInJSON(t *testing.T) {
	row := newRow(t, nil)
	batch := &record.Batch{NullText: []string{"n/a"}, Rows: []record.Row{{Raw: []byte(`{"id":1,"i32":"n/a","title":"a","owner":{"name":"n/a"}}`)}}}
	row.expect(t, "n/a", row.apply(row.converter.Record(batch, 0)), `{"id":"1","title":"a","owner":{"mid":0,"name":"n/a"`)
}
