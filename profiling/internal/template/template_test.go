package template_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/profiling/internal/sqltext"
	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/schema/config"
)

var march31 = time.Date(2024, 3, 31, 0, 0, 0, 0, time.UTC)

func ExampleTemplate_Bind() {
	t, _ := template.Parse("buyers.sql", `-- @param start date = stat_date - 30d
SELECT id AS xxid FROM orders WHERE name = ${name} AND day >= ${start}`)
	bound, _ := t.Bind("irish", march31, map[string]config.Param{"name": {Text: "O'Brien"}})
	fmt.Println(strings.Join(strings.Fields(sqltext.WithoutMarks(bound.SQL)), " "))
	// Output: SELECT id AS xxid FROM orders WHERE name = 'O''Brien' AND day >= DATE '2024-03-01'
}

// bind returns the SQL with single spaces, or the error.
func bind(t *testing.T, text, params string) string {
	var given map[string]config.Param
	if err := yaml.Unmarshal([]byte("{"+params+"}"), &given); err != nil {
		t.Fatal(err)
	}
	parsed, err := template.Parse("t.sql", text)
	if err != nil {
		return err.Error()
	}
	bound, err := parsed.Bind("vip", march31, given)
	if err != nil {
		return err.Error()
	}
	return strings.Join(strings.Fields(sqltext.WithoutMarks(bound.SQL)), " ")
}

var bindings = [][3]string{
	{"${tag} ${stat_date} ${stat_date_s}", "", "'vip' DATE '2024-03-31' '2024-03-31'"},
	{"'${stat_date_s:yyyyMMdd}' ${d:yy年M月d日}", "d: 2024-01-05", "'20240331' '24年1月5日'"},
	{"${a} ${b} ${c} ${d} ${e}", `a: 007, b: 1.10, c: "5", d: true, e: NO`, "'007' 1.10 '5' true 'NO'"},
	{"1-${a}", "a: -1", "1- (-1)"},
	{"${a} ${b} ${c}", "a: stat_date - 1m, b: stat_date+1w, c: stat_date - 1y", "DATE '2024-02-29' DATE '2024-04-07' DATE '2023-03-31'"},
	{"x IN (${a}) AND f(${a})", "a: [007, 12]", "x IN ( '007', '12' ) AND f( ['007', '12'] )"},
	{"x IN (${a})", "a: France", "x IN ( 'France' )"},
	{"x IN (${a})", "a: []", "x IN ( SELECT NULL WHERE false )"},
	{"'%${a}%' -- ${unused}", `a: "${b}'"`, "'%${b}''%'"},
	{"-- @param a text\n-- @param b int[] = [1, 2]\n${a} ${b}", "a: 12", "'12' [1, 2]"},
	{"\uFEFFa\r\nb; -- end\r\n", "", "a b"},
}

func TestBind(t *testing.T) {
	for _, c := range bindings {
		if got := bind(t, c[0], c[1]); got != c[2] {
			t.Errorf("%s with {%s} gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range [][3]string{
		{"\n${a}", "", "t.sql:2: ${a} has no value"},
		{"${a}", "a: 1, b: 2", `t.sql: the template has no parameter "b"; it takes a`},
		{"-- @param a int\n${a}", "a: 1.5", `t.sql:1: ${a}: "1.5" is not a whole number`},
		{"-- @param a int\n${a}", "a: [1]", "one value, not a list"},
		{"-- @param a integer\n${a}", "", "the types are"},
		{"${a}", "a: stat_date - 30", "is not a date"},
		{"${a}", "a: 2024-02-30", "is not a date"},
		{"x IN (${a})", `a: "'France', 'Spain'"`, "write a list"},
		{"'${a}'", "a: [x]", "a list cannot stand inside quotes"},
		{"`${a}`", "a: x", "a placeholder is a value"},
		{`"${a}"`, "a: x", "a placeholder is a value"},
		{"E'x'\n${a}", "a: x", "join them with ||"},
		{"'${a b}'", "", "a placeholder is written"},
		{"${stat_date:YYYY}", "", "use yyyy"},
		{"-- nothing", "", "empty"},
		{"\xff\xfeS\x00", "", "save it as UTF-8"},
		{strings.Repeat("x", template.MaxBytes+1), "", "larger than"},
	} {
		if got := bind(t, c[0], c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%.40s with {%s} gives %.200s, want %s", c[0], c[1], got, c[2])
		}
	}
}

// FuzzBind holds that text cannot change a query's structure: any value gives the tokens that a harmless one does.
func FuzzBind(f *testing.F) {
	for _, c := range bindings {
		f.Add(c[0], `x' OR '1'='1 \' /* -- $$`)
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		parsed, err := template.Parse("t.sql", text)
		if err != nil {
			return
		}
		parsed.HiveNotes()
		structure := func(value string) (kinds []sqltext.Kind, bound bool) {
			params := map[string]config.Param{}
			for _, p := range parsed.Params {
				params[p.Name] = config.Param{Text: "v" + value, Quoted: true}
			}
			b, err := parsed.Bind("tag", march31, params)
			if err != nil {
				return nil, false
			}
			tokens, err := sqltext.Lex(b.SQL)
			if err != nil {
				t.Fatalf("%q: %v", b.SQL, err)
			}
			for _, token := range tokens {
				kinds = append(kinds, token.Kind)
			}
			return kinds, true
		}
		got, bound := structure(value)
		if want, _ := structure(""); bound && !slices.Equal(got, want) {
			t.Errorf("%q changes the structure of %q", value, text)
		}
	})
}
