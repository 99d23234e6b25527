package queryfile

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "007\t原神 攻略\nq2\tsay \"hi\", ok\n"
	wide, err := xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{
		clean, wide, "\ufeff" + clean, strings.TrimSpace(clean), "Query ID\tText\n" + clean, "\n\t\n" + clean + " \n",
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", "\t\t\n"),
		"\"007\"\t 原神 攻略\n q2 \t\"say \"\"hi\"\", ok\"\n",
	} {
		queries, err := Read("q.tsv", iotest.OneByteReader(strings.NewReader(file)))
		got := ""
		for _, query := range queries {
			got += fmt.Sprintf("%s\t%s\n", query.ID, query.Text)
		}
		if got != clean || err != nil {
			t.Errorf("%q is read as %q (%v)", file, got, err)
		}
	}
}

func TestAHeaderMayPutTheTextFirst(t *testing.T) {
	queries, err := Read("q.tsv", strings.NewReader("Query\tID\nsofa\t7\n"))
	if err != nil || len(queries) != 1 || queries[0] != (Query{ID: "7", Text: "sofa", Line: 2}) {
		t.Errorf("got %+v, %v", queries, err)
	}
}

func TestWrongFilesNameTheLine(t *testing.T) {
	for file, want := range map[string]string{
		"1\ta\n2,b\n":         "q.tsv:2: there is no tab",
		"1\ta\r\n\r\n1\tb":    "q.tsv:3: the id 1 is also on line 1",
		"q 1\ta":              "q.tsv:1: the id \"q 1\" must be one word",
		"1\t\n":               "q.tsv:1: query 1 has no text",
		"1\t0\ta":             "q.tsv:1: there are more than two columns",
		"1\t\xd4\xad\xc9\xf1": "q.tsv:1: this is not UTF-8",
		"1\t" + strings.Repeat("a", maxLineBytes): "q.tsv:1: the line is longer",
		"id\tquery\n": "q.tsv has no queries",
	} {
		queries, err := Read("q.tsv", strings.NewReader(file))
		for _, query := range queries {
			if query.Err != nil {
				err = fmt.Errorf("q.tsv:%d: %w", query.Line, query.Err)
			}
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %s", file, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("qid\tquery\r\n1\t\"a \"\"b\"\"\"\r2\t猫\n")
	f.Add("\xff\xfe1\x00\t\x00a\x00")
	f.Fuzz(func(t *testing.T, file string) {
		queries, _ := Read("q.tsv", strings.NewReader(file))
		for _, query := range queries {
			if query.Err == nil && (query.ID == "" || query.Text == "" || strings.ContainsFunc(query.ID, unicode.IsSpace)) {
				t.Errorf("%+v cannot be run", query)
			}
		}
	})
}
