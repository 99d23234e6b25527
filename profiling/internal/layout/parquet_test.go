package layout_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/profiling/internal/layout"
	"github.com/winnow-project/winnow/schema/config"
)

// writeParquet writes each query's result to a file of its own, and returns their folder.
func writeParquet(t testing.TB, queries ...string) string {
	t.Helper()
	db, err := plainsql.Open(nil)
	must(t, err)
	defer db.Close()
	dir := t.TempDir()
	for i, query := range queries {
		_, err := db.Exec(fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet)", query, duckdb.Quote(filepath.Join(dir, fmt.Sprint(i)))))
		must(t, err)
	}
	return dir
}

func TestParquetValues(t *testing.T) {
	got, err := load(t, config.FileOptions{}, writeParquet(t,
		`SELECT 9007199254740993 a, 12345678901234567890.12 b, 'raw'::BLOB c, [{'x': 'hi'::BLOB, 'y': 1}, NULL] d, NULL::INT e, MAP {'k': 'hi'::BLOB} f`))
	expect(t, got, err, `{"a":"9007199254740993","b":"12345678901234567890.12","c":"raw",`+
		`"d":"[{\"x\":{\"$base64\":\"aGk=\"},\"y\":1},null]","f":"{\"k\":{\"$base64\":\"aGk=\"}}"}`)
}

func TestParquetColumnTypes(t *testing.T) {
	for _, test := range []struct{ first, second, declared, want string }{
		{first: "1::INT", second: "2::BIGINT", want: "BIGINT 1|2"},
		{first: "{'a': 1}", second: "{'a': 2, 'b': 3}", want: "STRUCT(a INTEGER, b INTEGER) {'a': 1, 'b': NULL}|{'a': 2, 'b': 3}"},
		{first: "1::BIGINT", second: "2::DOUBLE", want: "error: column v is BIGINT in"},
		{first: "1::BIGINT", second: "2::DOUBLE", declared: "int", want: "BIGINT 1|2"},
		{first: "1", second: "1.7::DOUBLE", declared: "int", want: `error: 1, row 1: column v: "1.7" is not a whole number`},
		{first: "7", second: "'007'::BLOB", declared: "text", want: "VARCHAR 7|007"},
		{first: "'31/01/2024'", second: "DATE '2024-02-01'", declared: "date", want: "DATE 2024-01-31|2024-02-01"},
	} {
		var source layout.Source
		if test.declared != "" {
			source.Columns = map[string]string{"v": test.declared}
		}
		got, err := columnV(t, source, writeParquet(t, "SELECT "+test.first+" v", "SELECT "+test.second+" v"))
		expect(t, got, err, test.want)
	}
}

func TestParquetRowsPastTheLimit(t *testing.T) {
	const half = filereader.MaxRowBytes / 2
	for query, want := range map[string]string{
		fmt.Sprintf("SELECT repeat('a', %d) a, repeat('b', %[1]d) b", half):                            "",
		fmt.Sprintf("SELECT repeat('a', if(i = 2500, %d, 1)) a, [a] b FROM range(1, 3000) r(i)", half): "error: 0, row 2500: a row is longer than 16 MiB",
		fmt.Sprintf("SELECT repeat('a', %d * i) a FROM (VALUES (0), (9)) r(i)", half):                  "error: 0, rows 1 to 2: a row is longer than 16 MiB",
		fmt.Sprintf("SELECT repeat('a', %d * i + 1)::BLOB a FROM range(3) r(i)", half):                 "error: 0, row 1 or soon after: a row is longer than 16 MiB",
	} {
		_, err := load(t, config.FileOptions{}, writeParquet(t, query))
		expect(t, "", err, want)
	}
}

func TestDamagedParquet(t *testing.T) {
	path := filepath.Join(writeParquet(t, "SELECT md5(i::VARCHAR) v FROM range(400000) r(i)"), "0")
	data, err := os.ReadFile(path)
	must(t, err)
	got, err := load(t, config.FileOptions{}, write(t, "cut.parquet", string(data[:len(data)/2])))
	expect(t, got, err, "error: cut.parquet: not a whole Parquet file")
	clear(data[len(data)/2 : len(data)*7/8])
	_, err = load(t, config.FileOptions{}, write(t, "holed.parquet", string(data)))
	expect(t, "", err, "error: holed.parquet: cannot read past row")
}

func TestParquetTestingFiles(t *testing.T) {
	files, err := filereader.Expand(testenv.Data(t, "parquet-testing", "*.parquet"))
	must(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file.Path), func(t *testing.T) {
			loaded, err := load(t, config.FileOptions{}, file.Path)
			must(t, err)
			got, _, err := query(t, layout.Source{}, "SELECT count(r::VARCHAR) AS n FROM src r", file.Path)
			expect(t, got, err, fmt.Sprintf(`{"n":%d}`, strings.Count(loaded, "\n")+1))
			published := strings.TrimSuffix(file.Path, ".parquet") + "_expect.csv"
			if _, err := os.Stat(published); err == nil {
				want, err := load(t, config.FileOptions{KeepSpaces: true}, published)
				must(t, err)
				expect(t, loaded, nil, want)
				got, _, err := query(t, layout.Source{}, allAsText, file.Path)
				expect(t, got, err, want)
			}
		})
	}
}
