package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow-project/winnow/internal/testenv"
)

// numbered joins n texts, each made from format and a number from 1.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1)
	}
	return text.String()
}

// expanding returns a small zstd file that holds start and then 8 GiB of filler.
func expanding(t *testing.T, start, filler string) string {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	mebibyte := encoder.EncodeAll([]byte(strings.Repeat(filler, 1<<20/len(filler))), nil)
	return string(encoder.EncodeAll([]byte(start), nil)) + strings.Repeat(string(mebibyte), 8<<10)
}

// Each case passes one limit of docs/limits.md, and must be refused within 1 GiB of memory and 20 s of CPU.
func TestInputPastALimitIsRefused(t *testing.T) {
	const (
		table   = "tables: {row: {proto: row.proto, message: Row, id: id}}\n"
		index   = table + "indexes: {rows: {table: row, fields: {text: {type: text, analyzer: chinese}}, "
		tag     = "sources: {rows: {path: rows.csv}}\ntags: {t: {template: t}}\n"
		load    = "table load row "
		message = `syntax = "proto3"; message Row { int64 id = 1; string text = 2; Row next = 3; `
	)
	repeat := strings.Repeat
	nested := func(opener, core, closer string) string { return repeat(opener, 5000) + core + repeat(closer, 5000) }
	aliases := "tags:\n  t:\n    params:\n      a0: &a0 [x, x]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("      a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	type files = map[string]string
	for _, c := range []struct {
		name, command, want string
		files               files
		// huge names a file to extend to 8 GiB, without using the disk.
		huge string
	}{
		{name: "project size", command: "check", want: "limit of 16 MiB", huge: "winnow.yaml"},
		{name: "project aliases", command: "check", want: "limit of 4000000 keys and values", files: files{"winnow.yaml": aliases}},
		{name: "project alias loop", command: "check", want: "contains itself", files: files{"winnow.yaml": "tags: &a {<<: *a}"}},
		{name: "project nesting", command: "check", want: "limit of 64 levels", files: files{"winnow.yaml": "tags: " + nested("[", "", "]")}},
		{name: "project keys", command: "check", want: "the limit is 10000", files: files{"winnow.yaml": "tables:\n" + numbered(10_001, " t%d: {}\n")}},
		{name: "project repeats", command: "check", want: "already defined at line 1", files: files{"winnow.yaml": repeat("timezone: UTC\n", 9000)}},
		{name: "name", command: "check", want: "at most 64", files: files{"winnow.yaml": "tables: {" + repeat("n", 65) + ": {}}"}},
		{name: "families", command: "check", want: "the limit is 4000", files: files{
			"winnow.yaml": "tables: {row: {proto: row.proto, message: Row, id: id, families: {" + numbered(4001, "f%d: [], ") + "}}}",
		}},
		{name: "proto size", command: "check", want: "limit of 2 MiB", huge: "row.proto"},
		{name: "proto nesting", command: "check", want: "less than 32", files: files{"row.proto": message + nested("message M {", "", "}") + "}"}},
		{name: "expression size", command: "check", want: "100000", files: files{"winnow.yaml": index + "where: id > 0" + repeat(" && true", 13_000) + "}}"}},
		{name: "expression nesting", command: "check", want: "250", files: files{"winnow.yaml": index + "where: " + nested("(", "true", ")") + "}}"}},
		{name: "dictionary size", command: "check", want: "limit of 64 MiB", huge: "words.txt", files: files{"winnow.yaml": index + "dictionary: words.txt}}"}},
		{name: "dictionary words", command: "check", want: "limit of 2000000", files: files{
			"winnow.yaml": index + "dictionary: words.txt}}", "words.txt": repeat("原神\n", 2_000_001),
		}},
		{name: "dictionary word", command: "check", want: "the limit is 31", files: files{
			"winnow.yaml": index + "dictionary: words.txt}}", "words.txt": repeat("原", 32),
		}},
		{name: "template size", command: "check", want: "limit of 1 MiB", huge: "templates/t.sql", files: files{"winnow.yaml": tag}},
		{name: "template nesting", command: "check", want: "1000", files: files{
			"winnow.yaml": tag, "templates/t.sql": "SELECT " + nested("abs(", "id", ")") + " AS xxid FROM rows",
		}},
		{name: "audience nesting", command: "check", want: "100", files: files{"winnow.yaml": tag + "audiences: {a: " + nested("(", "t", ")") + "}"}},
		{name: "CSV row", command: load + "a.csv.zst", want: "longer than 16 MiB", files: files{"a.csv.zst": expanding(t, "id,text\n1,a\n2,\"", "a")}},
		{name: "CSV row of separators", command: load + "a.csv.zst", want: "limit on columns is 10000", files: files{"a.csv.zst": expanding(t, "id,text\n1,a\n2", ",")}},
		{name: "unquoted empty lines", command: load + "a.csv.zst --no-quotes", want: "16 MiB", files: files{"a.csv.zst": expanding(t, "id,text\n1,a\n", "\r\r\r\r\r\r\r\n")}},
		{name: "JSON line", command: load + "a.jsonl.zst", want: "longer than 16 MiB", files: files{"a.jsonl.zst": expanding(t, `{"text": "`, "a")}},
		{name: "JSON item", command: load + "a.json.zst", want: "longer than 16 MiB", files: files{"a.json.zst": expanding(t, `[{"text": "`, "a")}},
		{name: "drafted row", command: "-C new init a.json.zst", want: "longer than 16 MiB", files: files{"a.json.zst": expanding(t, `[{"text": "`, "a")}},
		{name: "columns", command: load + "a.csv", want: "the limit is 10000", files: files{"a.csv": "id" + numbered(10_000, ",c%d") + "\n"}},
		{name: "drafted keys", command: "-C new init a.jsonl", want: "10000 different keys", files: files{"a.jsonl": numbered(10_001, "{\"k%d\": 1}\n")}},
		{name: "row nesting", command: load + "a.jsonl", want: "more than 64 deep", files: files{"a.jsonl": nested(`{"id": 1, "next": `, "{}", "}")}},
		{name: "drafted nesting", command: "-C new init a.jsonl", want: "more than 64 deep", files: files{"a.jsonl": nested(`{"next": `, "{}", "}")}},
		{name: "integer id", command: load + "a.csv", want: "range", files: files{"a.csv": "id,text\n9223372036854775808,a\n"}},
		{name: "text id", command: load + "a.csv", want: "1024", files: files{
			"row.proto": `syntax = "proto3"; message Row { string id = 1; string text = 2; }`, "a.csv": "id,text\n" + repeat("k", 1025) + ",a\n",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			project := files{
				"winnow.yaml": table, "row.proto": message + "}", "rows.csv": "id,text\n1,a\n",
				"words.txt": "", "templates/t.sql": "SELECT id AS xxid FROM rows",
			}
			maps.Copy(project, c.files)
			dir := testenv.WriteFiles(t, project)
			if c.huge != "" {
				if err := os.Truncate(filepath.Join(dir, c.huge), 8<<30); err != nil {
					t.Fatal(err)
				}
			}
			caps := "ulimit -t 20"
			if runtime.GOOS == "linux" {
				caps += "; ulimit -d 1048576; export GOMAXPROCS=2" // Each thread's stack counts too.
			}
			got := runAfter(t, dir, caps, strings.Fields(c.command)...)
			t.Logf("%.300s", got.stderr)
			got.wantFailure(t, c.want)
		})
	}
}
