package profiling_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheckNamesFileAndLine(t *testing.T) {
	p := newShop(t, "tags:\n  t: {template: t}")
	for sql, want := range map[string]string{
		"SELECT id AS xxid\nFROM users\nWHERE name = ${who}":                 "winnow.yaml:10: tags.t: templates/t.sql:3: ${who} has no value",
		"/* two\nlines */ SELECT id AS xxid\nFROM users WHERE surname = 'x'": `templates/t.sql:3: Binder Error: Referenced column "surname"`,
		"SELECT id FROM users":                       "templates/t.sql:1: the query returns id but no xxid",
		"SELECT id AS xxid\nFROM user":               `templates/t.sql:2: unknown source "user"; did you mean "users"`,
		"SELECT id AS xxid\nFROM users\nWHERE WHERE": "templates/t.sql:3: syntax error",
		"-- 用户名字很长很长很长很长\nSELECT '用户名字很长很长' AS xxid\nFROM\nnobody": `templates/t.sql:4: unknown source "nobody"`,
		"SELECT 1.5 AS xxid":        "templates/t.sql:1: xxid is a DECIMAL",
		"SELECT 1 AS xxid;\nFROM t": "only one SELECT",
	} {
		p.write("templates/t.sql", sql)
		_, err := p.check()
		p.wantError(err, want)
	}
	p.write("templates/t.sql", "SELECT id AS xxid FROM users;\n")
	if notices, err := p.check(); err != nil || notices != "" {
		t.Errorf("a valid project gives %v and the notices %q", err, notices)
	}
}

func TestCheckFindsOneWrongTypeAmongManyTags(t *testing.T) {
	tags := "tags:\n"
	for i := range 100 {
		tags += fmt.Sprintf("  a%d: {template: since, params: {start: stat_date - %[1]dd}}\n", i)
	}
	p := newShop(t, tags+"  last: {template: since, params: {start: 30}}")
	_, err := p.check()
	p.wantError(err, "tags.last: templates/since.sql")
}

func TestCheckPointsOutHive(t *testing.T) {
	p := newShop(t, "")
	differing := [][2]string{
		{"[1, 2][1] = 1", "lists count from 1"},
		{"CAST(3.5 AS INT) = 3", "trunc"},
		{"concat(name, country) = 'a'", "a || b"},
		{"greatest(id, NULL) = 1", "greatest and least skip NULL"},
		{"regexp_replace(name, 'a', 'b') = ''", "add 'g'"},
		{"regexp_extract(name, '(a)b') = ''", "add 1 as a third argument"},
		{"len(split(name, '.')) = 1", "regexp_split_to_array"},
		{`regexp_matches(name, '\\d')`, "backslash"},
		{`name = "country"`, "single quotes"},
		{"name = `country`", "backticks"},
		{"1 / id = 1", "nullif"},
		{"id ^ 2 = 1", "xor"},
		{"dayofweek(${stat_date}) = 1", "Sunday is day 0"},
		{"id = (SELECT id FROM users ORDER BY country LIMIT 1)", "NULLS FIRST"},
		{"date_add(${stat_date}, 1) > ${stat_date}", "date_add keeps"},
		{"substr(name, 0, 3) = ''", "start at 1"},
		{`name LIKE 'a\_b'`, "ESCAPE"},
	}
	sql := "SELECT id AS xxid FROM users WHERE true"
	for _, construct := range differing {
		sql += "\nOR " + construct[0]
	}
	p.write("templates/t.sql", sql)
	notices, err := p.check()
	lines := strings.Split(strings.TrimSpace(notices), "\n")
	if err != nil || len(lines) != len(differing) {
		t.Fatalf("got %v and the notices\n%s", err, notices)
	}
	for i, construct := range differing {
		if !strings.HasPrefix(lines[i], fmt.Sprintf("templates/t.sql:%d: ", i+2)) || !strings.Contains(lines[i], construct[1]) {
			t.Errorf("%s gives %q, want its line and %q", construct[0], lines[i], construct[1])
		}
	}

	// Each rewrite that is advised must itself be valid, and draw no notice.
	for _, c := range []struct{ hive, advice, rewritten string }{
		{"LATERAL VIEW explode([1]) t AS x", "unnest(xs) AS t(x)", ", unnest([1]) AS t(x)"},
		{"WHERE name RLIKE 'a'", "regexp_matches(s, pattern)", "WHERE regexp_matches(name, 'a')"},
		{"GROUP BY id HAVING count(DISTINCT name, country) > 1", "count(DISTINCT (a, b))",
			"GROUP BY id HAVING count(DISTINCT (name, country)) FILTER (name IS NOT NULL AND country IS NOT NULL) > 1"},
		{"WHERE name <=> country", "IS NOT DISTINCT FROM", "WHERE name IS NOT DISTINCT FROM country"},
	} {
		p.write("templates/t.sql", "SELECT id AS xxid FROM users\n"+c.hive)
		_, err := p.check()
		p.wantError(err, "templates/t.sql:2: for Hive's", c.advice)
		p.write("templates/t.sql", "SELECT id AS xxid FROM users\n"+c.rewritten)
		if notices, err := p.check(); err != nil || notices != "" {
			t.Errorf("%s gives %v and the notices %q", c.rewritten, err, notices)
		}
	}
}
