package layout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/profiling/internal/layout"
	"github.com/winnow-project/winnow/schema/config"
)

// columnV returns the type of a source's column v, and its last values.
func columnV(t *testing.T, source layout.Source, path string) (string, error) {
	t.Helper()
	got, inferred, err := query(t, source,
		"SELECT any_value(typeof(v)) || ' ' || array_to_string(list(coalesce(v::VARCHAR, 'NULL'))[-3:], '|') AS v FROM src", path)
	got = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(got, `{"v":"`), `"}`), `\"`, `"`)
	if err == nil && !strings.Contains(strings.ReplaceAll(toJSON(t, inferred.Columns), `\"`, ""), got[:3]) {
		t.Errorf("the layout has %v, but the query %s", inferred.Columns, got)
	}
	return got, err
}

func TestColumnTypes(t *testing.T) {
	late := strings.Repeat("1|", 50_000)
	for _, test := range []struct{ values, declared, dates, mark, want string }{
		{values: "1|-2|", want: "BIGINT 1|-2|NULL"},
		{values: late + "1.7", want: "DOUBLE 1.0|1.0|1.7"},
		{values: late + "007", want: "VARCHAR 1|1|007"},
		{values: late + "1.7", declared: "int", want: `error: f.csv:50002: column v: "1.7" is not a whole number`},
		{values: "12345678901234567890|12345678901234567891", want: "VARCHAR 12345678901234567890|12345678901234567891"},
		{values: "9007199254740993|1.5", want: "VARCHAR 9007199254740993|1.5"},
		{values: "9007199254740993|1", want: "BIGINT 9007199254740993|1"},
		{values: "+8613800000000", want: "VARCHAR +8613800000000"},
		{values: "NaN|1", want: `error: f.csv:2: column v: "NaN" is text, in a column of BIGINT`},
		{values: "1.5|2|about 3", want: `error: f.csv:4: column v: "about 3" is text, in a column of DOUBLE`},
		{values: "1|2|C3", want: "VARCHAR 1|2|C3"},
		{values: "1917|The Thing|Big Fish", want: "VARCHAR 1917|The Thing|Big Fish"},
		{values: "17850.0|1.2E+2|007", declared: "int", want: "BIGINT 17850|120|7"},
		{values: "1.23457E+17", declared: "int", want: "error: lost its last digits"},
		{values: "283.4万|1.2亿|−9", want: "BIGINT 2834000|120000000|-9"},
		{values: "1,234.5|1,234", want: "DOUBLE 1234.5|1234.0"},
		{values: "12,5|1.234|1\u00a0000,5", want: "DOUBLE 12.5|1234.0|1000.5"},
		{values: "1.234|7", want: `error: f.csv:2: column v: "1.234" depends on whether the decimal mark`},
		{values: "1.234|7", mark: ",", want: "BIGINT 1234|7"},
		{values: "1.50|2", declared: "decimal(3,1)", want: "DECIMAL(3,1) 1.5|2.0"},
		{values: "1.55", declared: "decimal(3,1)", want: "error: more digits than"},
		{values: "TRUE|false", want: "BOOLEAN true|false"},
		{values: "Y|no|1", declared: "bool", want: "BOOLEAN true|false|true"},
		{values: "2024-01-31|2024-2-1", want: "DATE 2024-01-31|2024-02-01"},
		{values: "2024-01-31|2024-01-31T08:05|2024-01-31 8:05:01.5", want: "TIMESTAMP 2024-01-31 00:00:00|2024-01-31 08:05:00|2024-01-31 08:05:01.5"},
		{values: "2024-01-31T08:00:00Z|2024-01-31 08:00+0530", want: "TIMESTAMP WITH TIME ZONE 2024-01-31 08:00:00+00|2024-01-31 02:30:00+00"},
		{values: "01/02/2024|31/01/2024", want: "DATE 2024-02-01|2024-01-31"},
		{values: "1/2/2024 3:04 PM|1/31/2024 8:00:01.25", want: "TIMESTAMP 2024-01-02 15:04:00|2024-01-31 08:00:01.25"},
		{values: "01.02.2024|2024年2月1日|1 Feb 2024", want: "DATE 2024-02-01|2024-02-01|2024-02-01"},
		{values: "01/02/2024", want: `error: f.csv:2: column v: "01/02/2024" may have the day or the month first`},
		{values: "31/01/2024|01/31/2024", want: "error: some dates have the day first"},
		{values: "01/02/2024|2024-03-04", dates: "MM/dd/yyyy", want: "DATE 2024-01-02|2024-03-04"},
		{values: "31/01/2024", declared: "date", dates: "MM/dd/yyyy", want: "error: is not a date"},
		{values: "20240131", declared: "date", dates: "yyyyMMdd", want: "DATE 2024-01-31"},
		{values: "1511658000", declared: "timestamp", dates: "epoch", want: "TIMESTAMP WITH TIME ZONE 2017-11-26 01:00:00+00"},
		{values: "2024-02-30", declared: "date", want: "error: is not a date"},
		{values: "2024-02-01 10:00", declared: "date", want: "error: has a time of day"},
		{values: "1, 2|3", declared: "int[]", want: "BIGINT[] [1, 2]|[3]"},
		{values: "1", declared: "number", want: `error: type "number" is not`},
	} {
		source := layout.Source{FileOptions: config.FileOptions{DateFormat: test.dates, DecimalMark: test.mark}}
		if test.declared != "" {
			source.Columns = map[string]string{"V": test.declared}
		}
		got, err := columnV(t, source, write(t, "f.csv", "k;v\nk;"+strings.ReplaceAll(test.values, "|", "\nk;")+"\n"))
		expect(t, got, err, test.want)
	}
}

func TestJSONColumnTypes(t *testing.T) {
	for _, test := range []struct{ values, declared, want string }{
		{values: `1|null|2.5`, want: "DOUBLE 1.0|NULL|2.5"},
		{values: `12345678901234567890123|1`, want: "VARCHAR 12345678901234567890123|1"},
		{values: `"007"|7`, want: "VARCHAR 007|7"},
		{values: `1|"n/a"`, want: `error: "n/a" is text, in a column of BIGINT`},
		{values: `"2024-01-31"`, want: "DATE 2024-01-31"},
		{values: `{"a":[1]}|{"b":"x"}`, want: "STRUCT(a BIGINT[], b VARCHAR) {'a': [1], 'b': NULL}|{'a': NULL, 'b': x}"},
		{values: `[1]|{"a":1}`, want: `JSON [1]|{"a":1}`},
		{values: `"12"|13.0`, declared: "int", want: "BIGINT 12|13"},
		{values: `["1",2]`, declared: "int[]", want: "BIGINT[] [1, 2]"},
		{values: `1|1.7`, declared: "int", want: `error: f.jsonl:2: column v: "1.7" is not a whole number`},
		{values: `1|NaN`, want: `error: f.jsonl:2: not valid JSON`},
		{values: strings.Repeat("[", 100) + strings.Repeat("]", 100), want: "error: nests more than 64 deep"},
	} {
		var source layout.Source
		if test.declared != "" {
			source.Columns = map[string]string{"v": test.declared}
		}
		got, err := columnV(t, source, write(t, "f.jsonl", `{"v":`+strings.ReplaceAll(test.values, "|", "}\n{\"v\":")+"}\n"))
		expect(t, got, err, test.want)
	}
}

func TestFilesJoinByColumnName(t *testing.T) {
	dir := testenv.WriteFiles(t, map[string]string{
		"1.csv": "id,day\n1,01/02/2024\n", "2.csv": "DAY;note;ID\n13/02/2024;x;2.5\n", "3.csv": "", "4.jsonl": `{"id":3}`,
	})
	got, inferred, err := query(t, layout.Source{}, allAsText+" ORDER BY id", dir)
	expect(t, got, err, `{"day":"2024-02-01","id":"1.0"}`+"\n"+`{"day":"2024-02-13","id":"2.5","note":"x"}`+"\n"+`{"id":"3.0"}`)
	if notices := strings.Join(inferred.Notices, "\n"); !strings.Contains(notices, "column note") || !strings.Contains(notices, "1 of the 4 files are empty") {
		t.Errorf("notices: %s", notices)
	}
	got, _, err = query(t, layout.Source{Columns: map[string]string{"uid": "text"}}, allAsText, dir)
	expect(t, got, err, "error: has no column uid")
}

func TestPartitions(t *testing.T) {
	dir := testenv.WriteFiles(t, map[string]string{
		"id=5/dt=2024-01-01/city=New%20York/a.csv":                   "id\n1\n",
		"id=5/dt=2024-01-02/city=__HIVE_DEFAULT_PARTITION__/a.csv":   "id\n2\n",
		"id=5/dt=2024-01-03/city=O'Fallon%2FMO/needs a [copy] 1.csv": "id\r3\r",
	})
	got, _, err := query(t, layout.Source{}, allAsText+" ORDER BY id", dir)
	expect(t, got, err, `{"city":"New York","dt":"2024-01-01","id":"1"}
{"dt":"2024-01-02","id":"2"}
{"city":"O'Fallon/MO","dt":"2024-01-03","id":"3"}`)
	got, _, err = query(t, layout.Source{}, "EXPLAIN SELECT id FROM src WHERE dt = '2024-01-02'", filepath.Join(dir, "*/dt=2024-01-0[12]"))
	if must(t, err); !strings.Contains(got, "Scanning Files: 1/2") {
		t.Errorf("files are not pruned: %s", got)
	}
}

func TestOnlyChangedFilesAreReadAgain(t *testing.T) {
	dir := testenv.WriteFiles(t, map[string]string{"1.csv": "v\n1\n", "2.csv": "v\n2\n"})
	files, err := filereader.Expand(dir)
	must(t, err)
	first, err := layout.Infer(t.Context(), files, layout.Source{}, nil)
	must(t, err)
	must(t, os.WriteFile(files[1].Path, []byte("v\nC2\n"), 0o644))
	files, err = filereader.Expand(dir)
	must(t, err)
	must(t, os.Remove(files[0].Path))
	second, err := layout.Infer(t.Context(), files, layout.Source{}, first)
	must(t, err)
	if first.Columns[0].Type != "BIGINT" || second.Columns[0].Type != "VARCHAR" {
		t.Errorf("columns: %v, then %v", first.Columns, second.Columns)
	}
	if _, err = layout.Infer(t.Context(), files, layout.Source{Columns: map[string]string{"v": "text"}}, second); err == nil {
		t.Error("new options did not have the files read again")
	}
}

func TestOnlineRetail(t *testing.T) {
	got, _, err := query(t, layout.Source{Columns: map[string]string{"CustomerID": "text"}},
		"SELECT count(*) AS lines, count(DISTINCT CustomerID) AS customers, count(*) - count(CustomerID) AS nameless, typeof(max(InvoiceDate)) AS t FROM src",
		testenv.Data(t, "online-retail", "by-day"))
	expect(t, got, err, `{"customers":4372,"lines":541909,"nameless":135080,"t":"TIMESTAMP"}`)
}

func TestNullTextInJSON(t *testing.T) {
	got, err := columnV(t, layout.Source{FileOptions: config.FileOptions{NullText: config.Texts{"NULL", "n/a"}}}, write(t, "f.json", `[{"v":"n/a"},{"v":2}]`))
	expect(t, got, err, "BIGINT NULL|2")
}

func BenchmarkInfer(b *testing.B) {
	for _, name := range []string{"online-retail", "bilibili-popular-daily"} {
		b.Run(name, func(b *testing.B) {
			files, err := filereader.Expand(testenv.Data(b, name))
			must(b, err)
			var size int64
			for _, file := range files {
				size += file.Size
			}
			b.SetBytes(size)
			for b.Loop() {
				_, err := layout.Infer(b.Context(), files, layout.Source{}, nil)
				must(b, err)
			}
		})
	}
}
