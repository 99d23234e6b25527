package profiling_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
)

var twinSeeds = flag.Int("seeds", 1, "how many random projects the twin test tries")

// twinTemplates have each form that merging takes apart, and those that it must leave alone.
// A parameter's name, less any digit, says what values it takes.
var twinTemplates = map[string]string{
	"equal":     "SELECT u AS xxid, ${tag} AS tag FROM e WHERE kind = ${kind} AND n > ${int}",
	"flipped":   "SELECT u AS xxid FROM e WHERE ${int} >= n AND ${real} < x",
	"list":      "SELECT DISTINCT u AS xxid FROM e WHERE kind IN (${kinds}) AND n IN (${ints})",
	"days":      "SELECT u AS xxid FROM e WHERE ts::DATE BETWEEN ${day1} AND ${day2}",
	"instants":  "SELECT u AS xxid FROM e WHERE ts::TIMESTAMPTZ < ${day} AND ts >= '${day2}'",
	"inexact":   "SELECT u AS xxid FROM e WHERE n >= ${real} AND price <= ${real2}",
	"quoted":    "SELECT u AS xxid FROM e WHERE n >= '${real}' AND price < '${real2}' AND x <= '${real3}'",
	"prices":    "SELECT u AS xxid FROM e WHERE price >= ${int1} AND price < ${int2} AND kind <> 'c'",
	"either":    "SELECT u AS xxid FROM e WHERE kind = ${kind} OR n = ${int} AND x > 0",
	"negated":   "SELECT u AS xxid FROM e WHERE NOT n < ${int} AND kind NOT IN (${kinds})",
	"words":     "SELECT u AS xxid FROM e WHERE kind >= ${kind} AND kind LIKE '%${kind2}%'",
	"texts":     "SELECT 'u' || u AS xxid FROM e WHERE n + ${int1} > ${int2}",
	"frequent":  "SELECT u AS xxid FROM e WHERE n > -4 GROUP BY u HAVING count(*) >= ${count}",
	"seldom":    "SELECT u AS xxid FROM e GROUP BY u HAVING count(*) <= ${count}",
	"fan":       "SELECT u AS xxid FROM e WHERE kind = ${kind} GROUP BY u HAVING count(*) BETWEEN ${count1} AND ${count2}",
	"sums":      "SELECT u AS xxid, sum(price) AS p FROM e WHERE kind = ${kind} GROUP BY ALL HAVING sum(n) > ${int}",
	"recent":    "SELECT u AS xxid, count(*) AS p FROM e WHERE ts >= ${day} GROUP BY 1 HAVING p > ${count}",
	"shadowed":  "SELECT u AS xxid, max(n) AS n FROM e WHERE n = ${int} GROUP BY u HAVING n >= ${int2}",
	"values":    "SELECT u AS xxid, kind AS p FROM e WHERE n = ${int}",
	"joined":    "SELECT a.u AS xxid FROM e a LEFT JOIN k ON a.kind = k.kind WHERE k.weight >= ${int} AND a.n < ${int2}",
	"nested":    "WITH t AS (FROM e WHERE n > ${int}) SELECT u AS xxid FROM t WHERE u IN (SELECT u FROM e WHERE kind = ${kind})",
	"one":       "SELECT max(u) AS xxid FROM e WHERE n = ${int}",
	"top":       "SELECT u AS xxid FROM e WHERE kind = ${kind} GROUP BY u ORDER BY sum(price) DESC, u LIMIT ${count}",
	"window":    "SELECT u AS xxid FROM e WHERE n >= ${int} QUALIFY row_number() OVER (PARTITION BY kind ORDER BY ts, u) <= ${count}",
	"ranked":    "SELECT u AS xxid, rank() OVER (ORDER BY price) AS p FROM e WHERE n = ${int}",
	"first":     "SELECT DISTINCT ON (kind) u AS xxid FROM e WHERE n >= ${int} ORDER BY kind, ts, u",
	"split":     "-- @per_entity\nSELECT u AS xxid FROM e WHERE kind = ${kind} GROUP BY u HAVING count(*) > ${count}",
	"split_top": "-- @per_entity\nSELECT u AS xxid, n AS p FROM e WHERE n < ${int} QUALIFY rank() OVER (PARTITION BY u ORDER BY ts) = 1",
}

var twinParam = regexp.MustCompile(`\$\{(([a-z]+)\d?)\}`)

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// value returns YAML for a parameter or a cell.
func (d dice) value(kind string) string {
	switch kind {
	case "kind":
		return d.pick("a", "b", "c", "ab", "O'x")
	case "int":
		return fmt.Sprint(d.IntN(11) - 5)
	case "count":
		return fmt.Sprint(d.IntN(9))
	case "real":
		return fmt.Sprintf("%.3f", float64(d.IntN(81)-40)/8)
	case "day":
		return fmt.Sprintf("2024-03-%02d", 7+d.IntN(6)) // New York's clocks change on the 10th
	}
	items := make([]string, d.IntN(4))
	for i := range items {
		items[i] = d.value(strings.TrimSuffix(kind, "s"))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (d dice) events() string {
	rows := []string{"u,kind,n,x,price,ts"}
	for range 2500 { // more than one of DuckDB's chunks
		cells := []string{
			fmt.Sprint(d.IntN(1+d.IntN(400)) - 3), d.value("kind"), d.value("int"), d.value("real"), fmt.Sprintf("%.2f", float64(d.IntN(25))/4),
			d.value("day") + d.pick(" 00:00:00", " 02:30:00", " 12:00:00", " 23:59:59"),
		}
		if at := d.IntN(30); at < len(cells) {
			cells[at] = ""
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return strings.Join(rows, "\n") + "\n"
}

func twinProject(t *testing.T, d dice) *testProject {
	content := files{"e.csv": d.events(), "k.csv": "kind,weight\na,1\na,3\nb,-2\nz,5\n"}
	definitions := `
timezone: America/New_York
runs: {partitions: 1}
sources: {e: {path: e.csv, decimal_mark: ".", columns: {price: "decimal(9,2)"}}, k: {path: k.csv}}
tags:
`
	for _, name := range slices.Sorted(maps.Keys(twinTemplates)) {
		content["templates/"+name+".sql"] = twinTemplates[name]
		tags := 3
		if name == "equal" {
			tags = 66 // more than one mask holds
		}
		for i := range tags {
			var params []string
			for _, m := range twinParam.FindAllStringSubmatch(twinTemplates[name], -1) {
				if m[1] != "tag" {
					params = append(params, m[1]+": "+d.value(m[2]))
				}
			}
			definitions += fmt.Sprintf("  %s%d: {template: %[1]s, params: {%[3]s}}\n", name, i, strings.Join(params, ", "))
		}
	}
	content["winnow.yaml"] = definitions
	return newProject(t, content)
}

// plainSQL returns each tag's ids and values as DuckDB alone gives them, in the form of project.members but sorted as text.
func (p *testProject) plainSQL() map[string][]string {
	definitions := p.definitions()
	session := openSession(p.Context(), definitions)
	defer session.Close()
	answers := map[string][]string{}
	for name, tag := range definitions.Project.Tags {
		sql := must(must(definitions.Template(tag.Template)).Bind(name, march10, tag.Params)).SQL()
		row := "xxid::VARCHAR"
		if strings.Contains(sql, "AS p ") {
			row += " || '=' || coalesce(string_agg(DISTINCT p::VARCHAR, '+' ORDER BY p::VARCHAR), '')"
		}
		rows := must(session.Preview(p.Context(), fmt.Sprintf(
			"SELECT to_json(coalesce(list(r ORDER BY r), [])) FROM (SELECT %s AS r FROM (%s) WHERE xxid IS NOT NULL GROUP BY xxid)", row, sql), 1))
		var list []string
		if err := json.Unmarshal([]byte(*rows.Rows[0][0]), &list); err != nil {
			p.Fatal(err)
		}
		answers[name] = list
	}
	return answers
}

func TestEveryPlanAgreesWithPlainSQL(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*twinSeeds) {
		p := twinProject(t, dice{rand.New(rand.NewPCG(seed, 0))})
		want, queries := p.plainSQL(), map[string]int{}
		compare := func(plan string, options profiling.Options) {
			options.Force = true
			run := p.runWith(options)
			queries[plan] = run.Queries
			for _, name := range run.Names(runs.Tag) {
				var values []string
				if run.Sets[name].Output {
					values = []string{name}
				}
				got := slices.Sorted(slices.Values(p.members(run, name, values...)))
				if !slices.Equal(got, want[name]) || run.Sets[name].Count != uint64(len(got)) {
					t.Errorf("seed %d, %s: %s %v has\n%v, want\n%v", seed, plan, name, p.definitions().Project.Tags[name].Params, got, want[name])
				}
			}
		}
		compare("unmerged", profiling.Options{Unmerged: true})
		compare("merged", profiling.Options{Cores: 2})
		p.edit("winnow.yaml", "partitions: 1", "partitions: 7")
		compare("merged and split", profiling.Options{Splits: 3})
		// Without this the test would pass if every merged query failed and its tags ran alone.
		if queries["unmerged"] != len(want) || queries["merged and split"] > len(want)/2 || queries["merged"] > len(want)/3 {
			t.Errorf("seed %d: %d tags took these numbers of queries: %v", seed, len(want), queries)
		}
	}
}

func TestGroupWithManyMembers(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"templates/g.sql": "-- @per_entity\nSELECT i % 1000 AS xxid, i % 301 AS p FROM range(3000) t(i)",
		"winnow.yaml":     "tags: {g: {template: g, group: true}}\nruns: {partitions: 3}",
	})
	run := p.runWith(profiling.Options{Splits: 2})
	for member := range 301 {
		var want []string
		for id := range 1000 {
			if id%301 == member || (id+1000)%301 == member || (id+2000)%301 == member {
				want = append(want, fmt.Sprint(id))
			}
		}
		p.want(run, fmt.Sprintf("g[%d]", member), strings.Join(want, " "))
	}
}

// Each of these would mean something else if its condition were simply moved to the select list.
func TestMergingKeepsWhatNamesAndValuesMean(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ template, first, second, wantFirst, wantSecond string }{
		"an alias with a column's name": {"SELECT u AS xxid, sum(n) AS n FROM e GROUP BY ALL HAVING n > ${v}", "2", "4", "1 2", "1"},
		"the same under OR":             {"SELECT u AS xxid, sum(n) AS n FROM e GROUP BY ALL HAVING n > ${v} OR n < 0", "2", "4", "1 2", "1"},
		"a collation in clean":          {"SELECT u AS xxid FROM folded WHERE kind = ${v}", "tea", "POT", "1 2", "1 3"},
		"a fraction in quotes":          {"SELECT u AS xxid FROM e WHERE n BETWEEN '${v}' AND 9.0", "2.4", "1.4", "1", "1 2"},
		"a time of day in quotes":       {"SELECT u AS xxid FROM e WHERE day BETWEEN '${v} 12:00:00' AND ${stat_date} + INTERVAL 1 DAY", "2024-03-08", "2024-03-09", "2 3", "3"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{
				"e.csv":           "u,kind,n,day\n1,Tea,2,2024-03-08\n1,pot,3,2024-03-08\n2,tea,2,2024-03-09\n2,cup,1,2024-03-09\n3,Pot,1,2024-03-10\n",
				"templates/t.sql": c.template,
				"winnow.yaml": fmt.Sprintf(`
runs: {partitions: 1}
sources: {e: {path: e.csv}, folded: {path: e.csv, clean: {kind: kind COLLATE NOCASE}}}
tags: {first: {template: t, params: {v: %s}}, second: {template: t, params: {v: %s}}}`, c.first, c.second),
			})
			run := p.run()
			p.want(run, "first", c.wantFirst)
			p.want(run, "second", c.wantSecond)
		})
	}
}
