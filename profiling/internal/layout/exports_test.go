package layout_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/profiling/internal/layout"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/spelling"
)

func TestZonesReadAlikeInLoadsAndSources(t *testing.T) {
	want := time.Date(2024, 1, 15, 23, 30, 0, 0, time.UTC)
	spellings := []string{
		"2024-01-15 23:30:00 UTC", "2024-01-15 23:30:00.000000 UTC", "2024-01-15 23:30 UTC", "2024-01-15T23:30:00Z", "2024-01-15 23:30:00 Z",
		"2024-01-15 18:30:00 -0500", "2024-01-16 05:00:00.0000000 +05:30", "2024-01-15 20:00:00 -03:30", "2024-01-16 07:30:00+08",
		"2024-01-15 23:30:00 +0000 UTC", "2024-01-16 07:30:00 +0800 CST", "2024-01-16 07:30:00 GMT+8", "2024-01-16 07:30 UTC+08:00",
		"2024-01-15 18:30:00.000 America/New_York", "2024-01-16T00:30:00+01:00[Europe/Paris]", "2024/01/16 08:30:00 JST",
		"Jan 15, 2024 3:30:00 PM PST", "1/15/2024 6:30 PM -05:00", "16.01.2024 00:30:00 CET", "15/Jan/2024:23:30:00 +0000",
		"Mon, 15 Jan 2024 23:30:00 GMT", "Tue Jan 16 2024 07:30:00 GMT+0800 (China Standard Time)",
	}
	for _, text := range spellings {
		if moment, err := new(spelling.Style).Time(text); err != nil || !moment.In(time.FixedZone("", 3600)).Equal(want) {
			t.Errorf("%s is %v, %v", text, moment.Time, err)
		}
	}
	// The first few need no cutting in SQL, unless others in their column do.
	for _, texts := range [][]string{spellings[:2], append(spellings, "2024-01-15 23:30:00", "1/15/2024 11:30 PM")} {
		path := write(t, "f.tsv", "k\tv\nk\t\nk\t"+strings.Join(texts, "\nk\t"))
		got, _, err := query(t, layout.Source{}, "SELECT DISTINCT v::VARCHAR AS v FROM src ORDER BY v", path)
		expect(t, got, err, `{"v":"2024-01-15 23:30:00+00"}`+"\n{}")
	}
	got, err := columnV(t, layout.Source{Columns: map[string]string{"v": "timestamp"}}, write(t, "f.csv", "v\n2024-01-15 23:30:00 CST\n"))
	expect(t, got, err, "error: names a zone that has several meanings")
}

func TestTypesOfExportedJSON(t *testing.T) {
	for values, want := range map[string]string{
		`"900"|""|1200`:                       "BIGINT 900|NULL|1200",
		`"19.90"|"5"`:                         "DOUBLE 19.9|5.0",
		`"10"|"12"|"14"|"one size"`:           "VARCHAR 12|14|one size",
		`"1e5"|"2e5"`:                         "VARCHAR 1e5|2e5",
		`"2024-01-05 23:30:02 UTC"|""`:        "TIMESTAMP WITH TIME ZONE 2024-01-05 23:30:02+00|NULL",
		`{"n":"7"}|{"n":""}`:                  "STRUCT(n VARCHAR) {'n': 7}|{'n': ''}",
		`{"t":"2024-01-05 23:30:02 UTC"}`:     "STRUCT(t TIMESTAMP WITH TIME ZONE) {'t': '2024-01-05 23:30:02+00'}",
		`{"$oid":"65a1b2c3d4e5f6a7b8c9d0e1"}`: "VARCHAR 65a1b2c3d4e5f6a7b8c9d0e1",
		`{"$numberLong":"9007199254740993"}|{ "$numberInt" : "7" }|8`:                             "BIGINT 9007199254740993|7|8",
		`{"$numberDecimal":"1.50"}|{"$numberDouble":"-2.0"}`:                                      "DOUBLE 1.5|-2.0",
		`{"$date":"2024-01-05T23:30:02.5Z"}|{"$date":{"$numberLong":"-1000"}}|{"$date":86400000}`: "TIMESTAMP WITH TIME ZONE 2024-01-05 23:30:02.5+00|1969-12-31 23:59:59+00|1970-01-02 00:00:00+00",
		`{"$binary":{"base64":"ASNFZ4mrze8BI0VniavN7w==","subType":"04"}}`:                        "VARCHAR 01234567-89ab-cdef-0123-456789abcdef",
		`[{"$numberLong":"1"},{"$numberLong":"2"}]`:                                               "BIGINT[] [1, 2]",
		`{"$oid":"a","b":1}`: `STRUCT("$oid" VARCHAR, b BIGINT) {'$oid': a, 'b': 1}`,
		`"{\"$oid\":\"a\"}"`: `VARCHAR {"$oid":"a"}`,
		`{"$oid":"a"`:        "error: not valid JSON",
	} {
		got, err := columnV(t, layout.Source{}, write(t, "f.jsonl", `{"v":`+strings.ReplaceAll(values, "|", "}\n{\"v\":")+"}\n"))
		expect(t, got, err, want)
	}
}

func TestDumps(t *testing.T) {
	for name, test := range map[string]struct {
		text, want string
		escapes    *bool
	}{
		"added columns":     {text: "1\x01x\n2\x01y\x01z\n", want: `{"a":"1","b":"x"} {"a":"2","b":"y","c":"z"}`},
		"escaped by":        {text: "1\x01C:\\\\dir\x01a\\\x01b\\nc\n2\x01\\N\x01\\\\N\n", want: `{"a":"1","b":"C:\\dir","c":"a\u0001b\nc"} {"a":"2","c":"\\N"}`},
		"only doubled":      {text: "1\x01C:\\\\dir\x01\n", want: `{"a":"1","b":"C:\\dir","c":""}`},
		"not escaped":       {text: "1\x01\\\\host\\share\x01\\N\n", want: `{"a":"1","b":"\\\\host\\share"}`},
		"JSON in Hive":      {text: "1\x01\"a\\\"\\n\\\\\"\x01\\N\n", want: `{"a":"1","b":"\"a\\\"\\n\\\\\""}`},
		"ends in backslash": {text: "1\x01C:\\\x01x\n2\x01y\x01D:\\\n", want: `{"a":"1","b":"C:\\","c":"x"} {"a":"2","b":"y","c":"D:\\"}`},
		"outfile":           {text: "1\ta\\\tb\\\nc\t\\N\n2\t\"Hi\" \\\\\t\\0\n", want: `{"a":"1","b":"a\tb\nc"} {"a":"2","b":"\"Hi\" \\","c":"\u0000"}`},
		"only nulls":        {text: "1\tx\t\\N\n", want: `{"a":"1","b":"x"}`},
		"enclosed":          {text: "1,\"a, \\\"b\\\"\\\nc\",\\N\r\n2,\"\",\"\\\\\"\r\n", want: `{"a":"1","b":"a, \"b\"\nc"} {"a":"2","c":"\\"}`},
		"Windows line ends": {text: "\"1\",\"a\nb\",\\N\r\n\"2\",\"\\\"\",\"c\\\r\nd\"\r\n", want: `{"a":"1","b":"a\nb"} {"a":"2","b":"\"","c":"c\r\nd"}`},
		"not enclosed":      {text: "1,\"Hi\"\\, she said,\\N\n", want: `{"a":"1","b":"\"Hi\", she said"}`},
		"ordinary CSV":      {text: "1,\"C:\\\",x\n2,\"a\"\"b\",y\n", want: `{"a":"1","b":"C:\\","c":"x"} {"a":"2","b":"a\"b","c":"y"}`},
		"said to be":        {text: "1\x01a\\nb\x01x\n", escapes: new(true), want: `{"a":"1","b":"a\nb","c":"x"}`},
		"said not to be":    {text: "1\x01a\\\\b\x01\\N\n", escapes: new(false), want: `{"a":"1","b":"a\\\\b"}`},

		"either":    {text: "1\x01C:\\new\x01x\n", want: "error: set escapes: true or false"},
		"too many":  {text: "1\x01a\x01b\x01c\n", want: "error: name every column"},
		"cut short": {text: "1\x01a\x01b\n2\x01a", want: "error: f:2: \"2\\x01a\" has too few cells and no line end"},
	} {
		t.Run(name, func(t *testing.T) {
			options := config.FileOptions{Names: []string{"a", "b", "c"}, Escapes: test.escapes}
			got, err := readBothWays(t, options, write(t, "f", test.text), "a", "b", "c")
			expect(t, strings.ReplaceAll(got, "\n", " "), err, test.want)
		})
	}
}

func TestALateBackslashDecidesForTheWholeDump(t *testing.T) {
	options := config.FileOptions{Names: []string{"a", "b"}}
	start := "1\x01x\\\\y\n" + strings.Repeat("2\x01"+strings.Repeat("z", 1000)+"\n", 300)
	for end, want := range map[string]string{"3\x01a\\\nb\n": `{"a":"1","b":"x\\y"}`, "3\x01C:\\Users\n": `{"a":"1","b":"x\\\\y"}`} {
		got, err := load(t, options, write(t, "f", gzipped(start+end)))
		first, _, _ := strings.Cut(got, "\n")
		expect(t, first, err, want)
	}
}

func TestRandomDumpsReadAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "猫", "\t", "\x01", ",", "\n", `\`, `\N`, `\n`, `"`, "x y"}
	for i := range 60 {
		delimiter, quote := []string{"\t", "\x01", ","}[i%3], []string{"", "", `"`}[i%3]
		escape := strings.NewReplacer(`\`, `\\`, "\n", "\\\n", cmp.Or(quote, delimiter), `\`+cmp.Or(quote, delimiter))
		text, want := "0"+delimiter+quote+"k"+quote+delimiter+`\N`+"\n", []string{`{"a":"0","b":"k"}`}
		for row := range 1 + random.IntN(10) {
			values := map[string]string{"a": fmt.Sprint(row)}
			text += values["a"]
			for _, name := range []string{"b", "c"} {
				values[name] = "k" + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
				text += delimiter + quote + escape.Replace(values[name]) + quote
			}
			text, want = text+"\n", append(want, toJSON(t, values))
		}
		got, err := load(t, config.FileOptions{Names: []string{"a", "b", "c"}}, write(t, "f", text))
		expect(t, got, err, strings.Join(want, "\n"))
	}
}

func TestRowsWithinJSON(t *testing.T) {
	const rows = `{"id":1}` + "\n" + `{"id":2}`
	for name, test := range map[string]struct{ text, at, want string }{
		"one answer":   {text: "{\"code\": 0,\n \"data\": {\"list\": [{\"id\":1},\n{\"id\":2}], \"more\": false}}", at: "data.list", want: rows},
		"one per line": {text: `{"code":0,"data":{"list":[{"id":1}]}}` + "\n" + `{"code":0,"data":{"list":null}}` + "\n" + `{"code":0,"data":{"list":[{"id":2}]}}`, at: "data.list", want: rows},
		"pages":        {text: `[{"next":"a","results":[{"id":1}]},{"next":null,"results":[{"id":2}]}]`, at: "results", want: rows},
		"one row each": {text: `{"status":"ok","data":{"id":1}}` + "\n" + `{"status":"ok","data":{"id":2}}`, at: "data", want: rows},
		"edges":        {text: `{"data":{"films":{"edges":[{"cursor":"a","node":{"id":1}},{"cursor":"b","node":{"id":2}}]}}}`, at: "data.films.edges.node", want: rows},
		"own name":     {text: `{"products":[{"id":1},{"id":2}]}`, at: "products", want: rows},
		"with a heading": {
			text: `{"code":0,"data":{"config":{"id":7,"name":"a"},"list":[{"id":1}]}}{"code":0,"data":{"config":{"id":8,"name":"b"},"list":[{"id":2}]}}`,
			at:   "data.list", want: rows,
		},
		"an error among them": {
			text: `{"code":0,"data":{"list":[{"id":1},{"id":2}]}}` + "\n" + `{"code":-412,"message":"slow down"}`,
			at:   "data.list", want: `error: f.json:2: "{\"code\":-412,\"message\":\"slow down\"}" has no rows at data.list`,
		},
		"cut short": {text: `{"data":[{"id":1},{"id":2},{"id"`, at: "data", want: "error: cut short"},

		"orders":    {text: `{"order":1,"items":[{"sku":1},{"sku":2}]}` + "\n" + `{"order":2,"items":[{"sku":3},{"sku":4}]}`},
		"one order": {text: `{"id":1,"lines":[{"sku":1},{"sku":2}]}`},
		"sessions":  {text: `{"user":{"n":1},"events":[{"a":1},{"a":2}]}` + "\n" + `{"user":{"n":2},"events":[{"a":3},{"a":4}]}`},
		"log":       {text: `{"ts":1,"payload":{"a":1,"b":2}}` + "\n" + `{"ts":2,"payload":{"a":3,"b":4}}`},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, "f.json", test.text)
			if at := filereader.FindRows([]filereader.File{{Path: path}}, filereader.Options{}); at != test.at {
				t.Fatalf("the rows are found at %q, want %q", at, test.at)
			}
			if test.at == "" {
				return
			}
			options := config.FileOptions{RowsAt: test.at}
			got, err := load(t, options, path)
			expect(t, got, err, test.want)
			got, _, err = query(t, layout.Source{FileOptions: options}, "FROM src", path)
			expect(t, got, err, test.want)
		})
	}
}

func TestAnAnswerMayBeLargerThanARow(t *testing.T) {
	row := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
	path := write(t, "f.json", `{"data":[`+strings.Repeat(row+",", filereader.MaxRowBytes>>20+1)+`{"id":1}]}`)
	got, err := load(t, config.FileOptions{RowsAt: filereader.FindRows([]filereader.File{{Path: path}}, filereader.Options{})}, path)
	expect(t, got[strings.LastIndexByte(got, '\n')+1:], err, `{"id":1}`)
}

func TestAnIcebergFileIsKnownWithoutItsLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.parquet")
	db, err := plainsql.Open(nil)
	must(t, err)
	defer db.Close()
	_, err = db.Exec("COPY (SELECT 1 AS id) TO " + duckdb.Quote(path) + " (KV_METADATA {'iceberg.schema': '{}'})")
	must(t, err)
	got, err := readBothWays(t, config.FileOptions{}, path)
	expect(t, got, err, "error: a table in Iceberg format")
}

func TestTheCopyOfAFileThatHasGoneIsRemoved(t *testing.T) {
	scratch := t.TempDir()
	relate := func(text string) {
		inferred, err := layout.Infer(t.Context(), []filereader.File{{Path: write(t, "f.csv", text)}}, layout.Source{}, nil)
		must(t, err)
		_, err = inferred.Relation(t.Context(), scratch)
		must(t, err)
	}
	relate("id\r1\r")
	copies, err := os.ReadDir(scratch)
	if must(t, err); len(copies) != 1 {
		t.Fatalf("copies: %v", copies)
	}
	must(t, os.Chtimes(filepath.Join(scratch, copies[0].Name()), time.Time{}, time.Now().AddDate(0, 0, -2)))
	relate("id\n2\n")
	if copies, err = os.ReadDir(scratch); err != nil || len(copies) > 0 {
		t.Errorf("copies: %v, %v", copies, err)
	}
}
