package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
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
	return compressed(t, start, filler, 8<<10)
}

func compressed(t *testing.T, start, filler string, mebibytes int) string {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	mebibyte := encoder.EncodeAll([]byte(strings.Repeat(filler, 1<<20/len(filler))), nil)
	return string(encoder.EncodeAll([]byte(start), nil)) + strings.Repeat(string(mebibyte), mebibytes)
}

// parquet returns a file that holds a query's result.
func parquet(t *testing.T, query string) string {
	db, err := plainsql.Open(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	path := filepath.Join(t.TempDir(), "a.parquet")
	_, err = db.Exec("COPY (" + query + ") TO " + duckdb.Quote(path) + " (COMPRESSION zstd)")
	data, readErr := os.ReadFile(path)
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return string(data)
}

type files = map[string]string

// pastLimit is input that passes one limit of docs/limits.md.
type pastLimit struct {
	// command may start with others that must succeed, each followed by " && ".
	name, command, want string
	files               files
	// huge names a file to extend to 8 GiB, without using the disk.
	huge string
}

const (
	rowTable = "tables: {row: {proto: row.proto, message: Row, id: id}}\n"
	rowProto = `syntax = "proto3"; message Row { int64 id = 1; string text = 2; Row next = 3; `
)

func inputsPastLimits(t *testing.T) []pastLimit {
	const (
		index  = rowTable + "indexes: {rows: {table: row, fields: {text: {type: text, analyzer: chinese}}, "
		tag    = "sources: {rows: {path: rows.csv}}\ntags: {t: {template: t}}\n"
		load   = "table load row "
		build  = load + "rows.csv && index build rows"
		search = build + " && index search rows "
		run    = "audience run --date 2024-01-01"
		step   = "{template: t}"
		events = "SELECT id AS xxid, DATE '2024-01-01' AS time FROM rows"
	)
	repeat := strings.Repeat
	nested := func(opener, core, closer string) string { return repeat(opener, 5000) + core + repeat(closer, 5000) }
	aliases := "tags:\n  t:\n    params:\n      a0: &a0 [x, x]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("      a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	project := func(yaml string) files { return files{"winnow.yaml": yaml} }
	indexing := func(fields, text string) files {
		return files{"winnow.yaml": rowTable + "indexes: {rows: {table: row, fields: {" + fields + "}}}", "rows.csv": "id,text\n1," + text + "\n"}
	}
	searched := indexing("text: {type: text}, n: {type: int, from: id}", "a")
	querying := func(yaml, template string) files {
		return files{"winnow.yaml": tag + yaml, "templates/t.sql": template}
	}
	journey := func(yaml, template string) files {
		return files{"winnow.yaml": "sources: {rows: {path: rows.csv}}\n" + yaml, "templates/t.sql": template}
	}
	embedding := func(key string) files {
		return project("embeddings: {e: {url: 'http://127.0.0.1:9', model: m, " + key + "}}")
	}
	webhook := func(key string) files {
		return project(tag + "deliveries: {d: {audience: t, webhook: {url: 'http://127.0.0.1:9', " + key + "}}}")
	}
	chain := "audiences:\n  a0: t\n"
	for i := range 101 {
		chain += fmt.Sprintf("  a%d: a%d\n", i+1, i)
	}
	return []pastLimit{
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
		{name: "proto nesting", command: "check", want: "less than 32", files: files{"row.proto": rowProto + nested("message M {", "", "}") + "}"}},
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
		{name: "JSON beside the rows", command: load + "a.json.zst --rows-at data", want: "16 MiB", files: files{"a.json.zst": expanding(t, `{"note": "`, "a")}},
		{name: "init row", command: "-C new init a.json.zst", want: "longer than 16 MiB", files: files{"a.json.zst": expanding(t, `[{"text": "`, "a")}},
		{name: "columns", command: load + "a.csv", want: "the limit is 10000", files: files{"a.csv": "id" + numbered(10_000, ",c%d") + "\n"}},
		{name: "init keys", command: "-C new init a.jsonl", want: "10000 different keys", files: files{"a.jsonl": numbered(10_001, "{\"k%d\": 1}\n")}},
		{name: "row nesting", command: load + "a.jsonl", want: "more than 64 deep", files: files{"a.jsonl": nested(`{"id": 1, "next": `, "{}", "}")}},
		{name: "init nesting", command: "-C new init a.jsonl", want: "more than 64 deep", files: files{"a.jsonl": nested(`{"next": `, "{}", "}")}},
		{name: "integer id", command: load + "a.csv", want: "range", files: files{"a.csv": "id,text\n9223372036854775808,a\n"}},
		{name: "text id", command: load + "a.csv", want: "1024", files: files{
			"row.proto": `syntax = "proto3"; message Row { string id = 1; string text = 2; }`, "a.csv": "id,text\n" + repeat("k", 1025) + ",a\n",
		}},
		{name: "Parquet row", command: load + "a.parquet", want: "longer than 16 MiB", files: files{
			"a.parquet": parquet(t, "SELECT 1 AS id, repeat('a', 40_000_000) AS text"),
		}},
		{name: "rows for one id", command: load + "a.csv.zst", want: "128 MiB", files: files{
			"a.csv.zst": compressed(t, "id,text\n", "1,"+repeat("a", 1<<20-3)+"\n", 129),
		}},
		{name: "Kvrocks partitions", command: "check", want: "1024", files: project(
			"tables: {row: {proto: row.proto, message: Row, id: id, kvrocks: {addresses: ['127.0.0.1:9'], partitions: 1025}}}")},

		{name: "document text", command: build, want: "32 MiB", files: indexing(numbered(33, "t%d: {type: text, from: text}, "), repeat("a", 1<<20))},
		{name: "keyword", command: build, want: "32768", files: indexing("text: {type: keyword}", repeat("a", 32<<10+1))},
		{name: "time", command: build, want: "9999", files: indexing("t: {type: time, from: int(text)}", "253402387200")},
		{name: "query", command: search + repeat("a", 50_001), want: "the limit is 50000", files: searched},
		{name: "filter", command: search + "a --filter " + repeat("a", 50_001), want: "the limit is 50000", files: searched},
		{name: "query terms", command: search + repeat("(a,a,a,a,a,a,a,a,a,a)", 5001), want: "too many values and terms", files: searched},
		{name: "parentheses", command: search + repeat("(", 33) + "a" + repeat(")", 33), want: "more than 32 deep", files: searched},
		{name: "offset", command: search + "a --offset 9991", want: "10000", files: searched},
		{name: "sort keys", command: search + "a --sort n" + repeat(",n", 16), want: "at most 16", files: searched},
		{name: "facets", command: search + "a" + repeat(" --facet n", 17), want: "16", files: searched},
		{name: "boosts", command: search + "a" + repeat(" --boost n", 17), want: "16", files: searched},
		{name: "facet values", command: search + "a --facet n=1001", want: "1000", files: searched},
		{name: "facet ranges", command: search + "a --facet n:0" + numbered(1000, ",%d"), want: "1000", files: searched},
		{name: "boost weight", command: search + "a --boost n:1000001", want: "weight", files: searched},
		{name: "query line", command: search + "--queries words.txt", want: "longer than 16 MiB", huge: "words.txt", files: searched},
		{name: "embedding batch", command: "check", want: "1 to 2048", files: embedding("batch: 2049")},
		{name: "embedding concurrency", command: "check", want: "1 to 64", files: embedding("concurrency: 65")},
		{name: "embedding dimensions", command: "check", want: "1 to 16384", files: embedding("dimensions: 16385")},

		{name: "audience size", command: "check", want: "longer than", files: project(tag + "audiences: {a: t" + repeat("|t", 128<<10) + "}")},
		{name: "audiences in audiences", command: "check", want: "100", files: project(tag + chain)},
		{name: "group members", command: run, want: "100000", files: journey(
			"tags: {t: {template: t, group: true}}", "SELECT 1 AS xxid, i AS p FROM range(100001) r(i)")},
		{name: "entity partitions", command: "check", want: "4096", files: project(tag + "runs: {partitions: 4097}")},
		{name: "backfill days", command: "audience run --from 2004-01-01 --to 2024-01-01", want: "3660 days", files: project(tag)},
		{name: "query time", command: run, want: "runs.timeout", files: querying(
			"runs: {timeout: 100ms}", "SELECT i AS xxid FROM range(10_000_000_000_000) r(i) WHERE hash(i) = 1")},
		{name: "query memory", command: run, want: "runs.memory", files: querying(
			"runs: {memory: 50MB}", "SELECT len(list(i)) AS xxid FROM range(1_000_000_000) r(i)")},
		{name: "Roaring id", command: run + " && audience export t --format roaring", want: "4294967296", files: querying("", "SELECT 4294967296 AS xxid")},
		{name: "funnel steps", command: "check", want: "2 to 32", files: journey("funnels: {f: {window: 1d, steps: ["+repeat(step+", ", 33)+"]}}", events)},
		{name: "funnel window", command: "check", want: "100 years", files: journey("funnels: {f: {window: 36526d, steps: ["+step+", "+step+"]}}", events)},
		{name: "event time", command: "funnel f", want: "9999", files: journey(
			"funnels: {f: {window: 1d, steps: ["+step+", "+step+"]}}", strings.Replace(events, "2024", "10000", 1))},
		{name: "tag of a narrowed funnel", command: "check", want: "limited to an audience", files: journey(
			"funnels: {f: {window: 1d, audience: t, steps: [{name: a, template: t}, "+step+"]}}\ntags: {t: {template: t}, u: {funnel: f, reached: a}}", events)},
		{name: "webhook batch", command: "check", want: "1000000", files: webhook("batch: 1000001")},
		{name: "webhook attempts", command: "check", want: "100", files: webhook("attempts: 101")},
	}
}

// Each must be refused within 1 GiB of memory and 20 s of CPU.
func TestInputPastALimitIsRefused(t *testing.T) {
	for _, c := range inputsPastLimits(t) {
		t.Run(c.name, func(t *testing.T) {
			project := files{
				"winnow.yaml": rowTable, "row.proto": rowProto + "}", "rows.csv": "id,text\n1,a\n",
				"words.txt": "", "templates/t.sql": "SELECT id AS xxid FROM rows",
			}
			maps.Copy(project, c.files)
			dir := testenv.WriteFiles(t, project)
			if c.huge != "" {
				if err := os.Truncate(filepath.Join(dir, c.huge), 8<<30); err != nil {
					t.Fatal(err)
				}
			}
			commands := strings.Split(c.command, " && ")
			for _, command := range commands[:len(commands)-1] {
				mustRun(t, dir, strings.Fields(command)...)
			}
			caps := "ulimit -t 20"
			if runtime.GOOS == "linux" {
				caps += "; ulimit -d 1048576; export GOMAXPROCS=2" // Each thread's stack counts too.
			}
			got := runAfter(t, dir, caps, strings.Fields(commands[len(commands)-1])...)
			t.Logf("%.300s", got.stderr)
			if got.code == exitUsage && strings.Contains(c.command, "index search") { // A wrong request is wrong usage.
				got.code = exitFailure
			}
			got.wantFailure(t, c.want)
		})
	}
}
