package sstio

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

func layoutTable(t testing.TB, layout config.Layout, rows int) *schema.Table {
	return testTable(t, func(c *config.Table) {
		if c.Layout, c.RangeRows = &layout, rows; layout.ID == "text" {
			c.ID = "name"
		}
	})
}

func stringField(number protowire.Number, text string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), text))
}

func intField(number protowire.Number, value uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value))
}

func TestLayoutsReadLikeAnExportOfTheSameRows(t *testing.T) {
	for name, spell := range map[string]func(id uint64) string{
		"decimal":         func(id uint64) string { return fmt.Sprint(id) },
		"decimal, padded": func(id uint64) string { return fmt.Sprintf("%020d", id) },
		"decimal, short":  func(id uint64) string { return fmt.Sprintf("%03d", id) },
		"big-endian":      func(id uint64) string { return string(schema.IntID(id)) },
		"text":            func(id uint64) string { return fmt.Sprint(id) },
	} {
		encoding, _, _ := strings.Cut(name, ",")
		table := layoutTable(t, config.Layout{Prefix: "item:", ID: encoding}, 150)
		random := rand.New(rand.NewPCG(5, 6))
		ids := []uint64{0, math.MaxInt64}
		for range 700 {
			ids = append(ids, random.Uint64N(1200), random.Uint64()>>(1+random.IntN(63)))
		}
		stored, cells := pairs{"item": "before", "item;": "after"}, pairs{}
		for _, number := range ids {
			id, err := table.IDKind.Parse(fmt.Sprint(number))
			must(t, err)
			title, tag, views := stringField(3, fmt.Sprint("title ", number)), stringField(5, "tag"), ""
			if number%2 == 0 {
				views = intField(4, number)
			}
			// The id field and an unknown field belong to no family.
			stored["item:"+spell(number)] = intField(table.IDField.Number(), number) + title + views + stringField(99, "unknown") + tag
			cells[string(table.IDKind.AppendKey(nil, id, "text"))] = liveCell(title + tag)
			cells[string(table.IDKind.AppendKey(nil, id, "stat"))] = liveCell(views)
		}
		db := openTestDB(t, "")
		db.put(stored)
		wantRows, wantRanges := mustRead(t, export(t, table, cells, fileBytes), table, "stat", "text")
		wantEqual(t, rowsOf(t, table, cells), wantRows)
		for _, url := range []string{foreignFile(t, stored), db.checkpoint()} {
			rows, ranges := mustRead(t, url, table, "stat", "text")
			wantEqual(t, wantRows, rows)
			wantEqual(t, describeRanges(wantRanges), describeRanges(ranges))
		}
	}
}

func TestJSONValues(t *testing.T) {
	table := layoutTable(t, config.Layout{Value: "json"}, 0)
	rows, _ := mustRead(t, foreignFile(t, pairs{
		"10": `{"id": 10, "tags": ["a", "b"], "views": 3, "title": "Ten", "unknown": {}}`,
		"9":  `{"views": 0}`,
	}), table, "stat", "text")
	wantEqual(t, []testRow{
		{"9", map[string]string{"stat": ""}},
		{"10", map[string]string{"stat": intField(4, 3), "text": stringField(3, "Ten") + stringField(5, "a") + stringField(5, "b")}},
	}, rows)
}

func TestJSONTimesAreInTheLayoutsZone(t *testing.T) {
	table, err := schema.Compile(t.Context(), testenv.WriteFiles(t, map[string]string{
		"event.proto": `syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Event { int64 id = 1; google.protobuf.Timestamp at = 2; }`,
	}), "event", config.Table{Proto: "event.proto", Message: "Event", ID: "id", Layout: &config.Layout{Value: "json"}})
	must(t, err)
	table.Spec.Layout.TimeZone = "Asia/Shanghai"
	rows, _ := mustRead(t, foreignFile(t, pairs{"1": `{"at": "1970-01-01 08:01:00"}`}), table, schema.DefaultFamily)
	wantEqual(t, stringField(2, intField(1, 60)), rows[0].Cells[schema.DefaultFamily])
}

func TestLayoutOverARealDatabase(t *testing.T) {
	dir := testenv.Data(t, "rocksdb", "rocksdb-cli-testdb")
	before := folderState(t, dir)
	table, err := schema.Compile(t.Context(), testenv.WriteFiles(t, map[string]string{
		"product.proto": `syntax = "proto3"; message Product { string id = 1; string name = 2; }`,
	}), "product", config.Table{
		Proto: "product.proto", Message: "Product", ID: "id", RangeRows: 2,
		Layout: &config.Layout{ColumnFamily: "products", Prefix: "prod:", Value: "json"},
	})
	must(t, err)
	var want []testRow
	for _, name := range []string{"Apple", "Banana", "Carrot", "Laptop", "Mouse"} {
		want = append(want, testRow{strings.ToLower(name), map[string]string{schema.DefaultFamily: stringField(2, name)}})
	}
	rows, _ := mustRead(t, dir, table, schema.DefaultFamily)
	wantEqual(t, want, rows)
	wantEqual(t, before, folderState(t, dir))
}

func TestLayoutMistakesAreNamed(t *testing.T) {
	for _, c := range []struct {
		layout config.Layout
		stored pairs
		want   []string
	}{
		{config.Layout{Prefix: "u:"}, pairs{"u:1": "", "u:1:posts": ""}, []string{`"u:1:posts"`, "not a decimal number"}},
		{config.Layout{}, pairs{"9223372036854775808": ""}, []string{"not a decimal number"}},
		{config.Layout{}, pairs{"7": "", "007": ""}, []string{`"007"`, "padded"}},
		{config.Layout{ID: "big-endian"}, pairs{"\x00\x01": ""}, []string{`"\x00\x01"`, "whole number"}},
		{config.Layout{ID: "text"}, pairs{"\xff": ""}, []string{"UTF-8"}},
		{config.Layout{}, pairs{"1": `{"title": "JSON"}`}, []string{`"1"`, "not a protobuf row"}},
		{config.Layout{Value: "json"}, pairs{"1": `{"views": "many"}`}, []string{`"1"`, "views", "many"}},
		{config.Layout{Value: "json"}, pairs{"1": `{"id": 2}`}, []string{`"1"`, "not the row's id"}},
		{config.Layout{Value: "json"}, pairs{"1": `{"title": `}, []string{`"1"`, "not a json row"}},
		{config.Layout{Prefix: "user/"}, pairs{"user:1": ""}, []string{"no rows", `"user/"`}},
		{config.Layout{ColumnFamily: "users"}, pairs{"1": ""}, []string{`unknown column family "users"`}},
	} {
		path := foreignFile(t, c.stored)
		wantError(t, readError(t, path, layoutTable(t, c.layout, 0)), append(c.want, path)...)
	}
	wantError(t, readError(t, foreignFile(t, pairs{"user:1": ""}), testTable(t, nil)), "give table item a layout")
}

func FuzzParseDecimal(f *testing.F) {
	for _, seed := range []string{"0", "007", "9223372036854775807", "9223372036854775808", "18446744073709551617", "-1", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, wantErr := strconv.ParseUint(text, 10, 63)
		if got, err := parseDecimal([]byte(text)); len(text) <= maxIDWidth && ((err == nil) != (wantErr == nil) || err == nil && got != want) {
			t.Errorf("got %d, %v; want %d, %v", got, err, want, wantErr)
		}
	})
}

func FuzzProtobufSplitter(f *testing.F) {
	split := newProtobufSplitter(testTable(f, nil))
	f.Add([]byte(stringField(3, "title") + intField(4, 7) + intField(1, 2)))
	f.Add([]byte("\x1a\xff"))
	f.Fuzz(func(t *testing.T, value []byte) {
		cellsOf := func(value []byte) (pairs, error) {
			cells := pairs{}
			return cells, split(nil, value, func(family, payload []byte) error { cells[string(family)] = string(payload); return nil })
		}
		if cells, err := cellsOf(value); err == nil {
			again, err := cellsOf([]byte(strings.Join(slices.Collect(maps.Values(cells)), "")))
			must(t, err)
			wantEqual(t, cells, again)
		}
	})
}
