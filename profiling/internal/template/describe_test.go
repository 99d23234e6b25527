package template_test

import (
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/schema/config"
)

func described(t *testing.T, text string) *template.Template {
	t.Helper()
	parsed, err := template.Parse("t.sql", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestATagReadsAsASentence(t *testing.T) {
	const sql = "-- @param least int = 2\n-- @describe least How many orders\nSELECT a AS xxid FROM t WHERE b IN (${places}) AND c >= ${start} AND d >= ${least}"
	var params map[string]config.Param
	if err := yaml.Unmarshal([]byte("{places: [Chad, Mali, Peru], start: stat_date - 1w}"), &params); err != nil {
		t.Fatal(err)
	}
	for description, want := range map[string]string{
		"": "Those whom t selects, where least is 2 and places is Chad, Mali or Peru and start is 1 week before the run's day.",
		"-- @description Buyers in ${places}\n-- @description since ${start}.\n": "Buyers in Chad, Mali or Peru since 1 week before the run's day, where least is 2.",
	} {
		parsed := described(t, description+sql)
		if got := parsed.Sentence("t", params); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := parsed.Description("least"); got != "How many orders" {
			t.Errorf("least is described as %q", got)
		}
	}
}

func TestMatchedColumn(t *testing.T) {
	for condition, want := range map[string]string{
		"city = ${p}": "city", `o."Home town" = '${p}'`: "Home town", "city NOT IN (${p})": "city",
		"lower(city) = ${p}": "", "city >= ${p}": "", "city LIKE '%${p}%'": "",
	} {
		if got := described(t, "SELECT 1 FROM o WHERE "+condition).MatchedColumn("p"); got != want {
			t.Errorf("%s: got %q, want %q", condition, got, want)
		}
	}
}

func TestDependsOnName(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT a, ${tag} AS tag FROM t": false, "SELECT a, '${tag}' tag FROM t -- ${tag}": false,
		"SELECT a FROM t WHERE b = ${tag}": true, "SELECT a FROM t WHERE b LIKE '${tag}%'": true,
	} {
		if got := described(t, sql).DependsOnName(); got != want {
			t.Errorf("%s: got %t", sql, got)
		}
	}
}
