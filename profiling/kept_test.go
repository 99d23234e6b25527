package profiling_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

// keptTemplates are those that kept days answer.
var keptTemplates = map[string]string{
	"seen":     "SELECT u AS xxid, ${tag} AS tag FROM e WHERE kind = ${kind} AND WINDOW(ts)",
	"folder":   "SELECT DISTINCT u AS xxid FROM e WHERE dt >= ${start} AND kind IN (${kinds}) AND n <> 0",
	"spelled":  "SELECT u AS xxid FROM e WHERE WINDOW(text) AND kind < ${kind}",
	"either":   "SELECT u AS xxid FROM e WHERE (kind LIKE '%' || ${kind} OR x > ${real}) AND dt > ${start}",
	"frequent": "SELECT u AS xxid FROM e WHERE kind = ${kind} AND WINDOW(ts) GROUP BY u HAVING count(*) >= ${count}",
	"spent":    "SELECT u AS xxid, sum(price) AS p FROM e WHERE n >= ${int} AND WINDOW(ts) GROUP BY 1 HAVING p > ${count} AND count(x) < 9",
	"floats":   "SELECT u AS xxid, sum(x) AS p FROM e WHERE dt >= ${start} GROUP BY ALL HAVING sum(x) >= ${real}",
	"mean":     "SELECT u AS xxid, avg(n) AS p FROM e WHERE dt >= ${start} GROUP BY xxid HAVING avg(n) <= ${real} AND avg(x) > -3",
	"dear":     "SELECT u AS xxid FROM e WHERE dt >= ${start} GROUP BY u HAVING avg(round(price)::DECIMAL(9, 2)) >= ${count}",
	"latest":   "SELECT u AS xxid, max(dt) AS p FROM e WHERE dt >= ${start} GROUP BY u HAVING min(n) < ${int} AND max(ts) >= ${start}",
	"least":    "SELECT u AS xxid, min(price - 3) AS p FROM e WHERE dt >= ${start} AND x < ${real} GROUP BY u",
	"numbers":  "SELECT n * 1000 + hour(ts) AS xxid FROM e WHERE ts::DATE BETWEEN ${start} AND ${stat_date} AND price <= ${count}",
	"joined":   "SELECT e.u AS xxid FROM k JOIN e USING (kind) WHERE weight >= ${int} AND dt >= ${start} GROUP BY e.u HAVING sum(weight * n) > 0",
	"unknown":  "SELECT a.u AS xxid FROM e a LEFT JOIN k ON a.kind = k.kind WHERE k.weight IS NULL AND a.dt >= ${start}",
}

// A window compares a time with whole days, which plain SQL does by a cast.
var (
	windows      = strings.NewReplacer("WINDOW(ts)", "ts BETWEEN ${start} AND ${stat_date}", "WINDOW(text)", "ts::VARCHAR BETWEEN '${start}' AND '${stat_date_s}'")
	plainWindows = strings.NewReplacer("WINDOW(ts)", "ts::DATE BETWEEN ${start} AND ${stat_date}", "WINDOW(text)", "ts::DATE BETWEEN ${start} AND ${stat_date}")
)

// history is a source's rows in a database of their own, from which the project's files are written.
type history struct {
	*testProject
	dice
	db      *duckdb.DB
	layout  string
	day     time.Time
	damaged bool
	params  map[string]map[string]string // by tag
}

func (h *history) exec(format string, args ...any) {
	h.Helper()
	if err := h.db.Exec(h.Context(), fmt.Sprintf(format, args...)); err != nil {
		h.Fatal(err)
	}
}

func newHistory(t *testing.T, d dice, layout string) *history {
	content := files{}
	for name, sql := range keptTemplates {
		content["templates/"+name+".sql"] = windows.Replace(sql)
	}
	h := &history{testProject: newProject(t, content), dice: d, db: must(duckdb.Open(map[string]string{"threads": "1"})), layout: layout}
	t.Cleanup(h.db.Close)
	h.exec("SET GLOBAL TimeZone = 'America/New_York'") // Its clocks change on the 10th of March.
	h.exec("CREATE TABLE e (u VARCHAR, kind VARCHAR, n INTEGER, x DOUBLE, price DECIMAL(9, 2), ts TIMESTAMPTZ, dt DATE)")
	h.params = map[string]map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(keptTemplates)) {
		for i := range 3 {
			h.changeTag(fmt.Sprint(name, i))
		}
	}
	h.changeWeights()
	h.day = time.Date(2024, 3, 8, 0, 0, 0, 0, time.UTC)
	for back := range 8 {
		h.fill(h.day.AddDate(0, 0, back-7))
	}
	return h
}

func (h *history) changeTag(name string) {
	h.params[name] = map[string]string{}
	for _, m := range twinParam.FindAllStringSubmatch(strings.ReplaceAll(keptTemplates[name[:len(name)-1]], "WINDOW", "${start}"), -1) {
		if m[1] == "start" {
			h.params[name][m[1]] = fmt.Sprint(h.IntN(6))
		} else if m[1] != "tag" {
			h.params[name][m[1]] = h.value(m[1])
		}
	}
	if h.params[name]["kinds"] == "[]" {
		h.params[name]["kinds"] = "[b]"
	}
	definitions := `
timezone: America/New_York
runs: {partitions: 3, path: runs}
sources:
  e: {path: e, date: ts, decimal_mark: ".", columns: {u: text, price: "decimal(9,2)", x: double}}
  k: {path: k.csv}
tags:
`
	for tag, params := range h.params {
		definitions += fmt.Sprintf("  %s:\n    template: %s\n    params:\n", tag, tag[:len(tag)-1])
		for param, value := range params {
			if param == "start" {
				value = "stat_date - " + value + "d"
			}
			definitions += fmt.Sprintf("      %s: %s\n", param, value)
		}
	}
	h.write("winnow.yaml", definitions)
}

func (h *history) changeWeights() {
	h.exec("CREATE OR REPLACE TABLE k AS FROM (VALUES ('a', 1), ('a', %s), ('b', %s), ('z', 5)) AS k(kind, weight)", h.value("int"), h.value("int"))
	h.exec("COPY k TO '%s/k.csv'", h.dir)
}

// fill replaces a partition, whose day is that of its times in UTC.
func (h *history) fill(day time.Time) {
	h.remove(day)
	dt := day.Format(time.DateOnly)
	h.exec(`INSERT INTO e SELECT
			['', NULL, (r %% 50)::VARCHAR, '0' || r %% 9, 'u' || r %% 70, 'visitor-from-far-away-' || r %% 60][1 + (least(r // 100 %% 40, 5 + r // 9 %% 4 - 3))::INT],
			['a', 'b', 'c', 'ab', 'O''x', NULL][1 + (r // 7000 %% 6)::INT], nullif((r // 50000 %% 12)::INT - 5, 6), nullif((r // 700000 %% 82)::INT - 40, 41) / 8,
			nullif(r // 90000000 %% 700, 0) / 100, TIMESTAMPTZ '%s 00:00:00+00' + to_minutes((r // 100000000000 %% 1440)::INT), '%[1]s'
		FROM (SELECT hash(i, %d) AS r FROM range(%d) AS t(i))`, dt, h.Uint32(), 600+h.IntN(200))
	if h.layout != "file" {
		h.write("e/dt="+dt+"/.keep", "")
		h.exec("COPY (SELECT * EXCLUDE (dt) FROM e WHERE dt = '%s') TO '%s/e/dt=%[1]s/rows.%[3]s'", dt, h.dir, h.layout)
	}
}

func (h *history) remove(day time.Time) {
	h.exec("DELETE FROM e WHERE dt = '%s'", day.Format(time.DateOnly))
	if err := os.RemoveAll(filepath.Join(h.dir, "e", "dt="+day.Format(time.DateOnly))); err != nil {
		h.Fatal(err)
	}
}

func (h *history) save() {
	if h.layout == "file" {
		h.write("e/.keep", "")
		h.exec("COPY (FROM e ORDER BY dt, ts, u, kind, n, x, price) TO '%s/e/all.parquet' (ROW_GROUP_SIZE 2048)", h.dir)
	}
}

// plain returns a tag's members as a database that Winnow has never touched gives them.
func (h *history) plain(tag string) (members []string) {
	sql := plainWindows.Replace(keptTemplates[tag[:len(tag)-1]])
	sql = strings.NewReplacer("${tag}", "''", "${stat_date}", h.day.Format("DATE '2006-01-02'")).Replace(sql)
	for param, value := range h.params[tag] {
		switch param {
		case "start":
			value = h.day.AddDate(0, 0, -must(strconv.Atoi(value))).Format("DATE '2006-01-02'")
		case "kind", "kinds":
			value = strings.ReplaceAll(duckdb.Quote(strings.Trim(value, "[]")), ", ", "', '")
		}
		sql = strings.ReplaceAll(sql, "${"+param+"}", value)
	}
	row := "xxid::VARCHAR"
	if strings.Contains(sql, "AS p ") {
		row += " || '=' || coalesce(p::VARCHAR, '')"
	}
	query := fmt.Sprintf("SELECT to_json(coalesce(list(DISTINCT %s), []))::VARCHAR FROM (%s) WHERE xxid::VARCHAR <> ''", row, sql)
	if err := h.db.Stream(h.Context(), query, func(chunk *duckdb.Chunk) error { return json.Unmarshal(chunk.Columns[0].Text(0), &members) }); err != nil {
		h.Fatal(err)
	}
	slices.Sort(members)
	return members
}

func (h *history) check(after string) *runs.Run {
	h.Helper()
	h.save()
	run := h.runWith(profiling.Options{Day: h.day, Cores: 2})
	for tag := range h.params {
		var values []string
		if run.Sets[tag].Output {
			values = []string{tag}
		}
		if got, want := slices.Sorted(slices.Values(h.members(run, tag, values...))), h.plain(tag); !slices.Equal(got, want) {
			h.Fatalf("%s, after %s: %s %v has\n%v, want\n%v", run.Day, after, tag, h.params[tag], got, want)
		}
	}
	h.checkWatch(run)
	for name := range keptTemplates { // Or else the test would pass on SQL alone.
		if reading := run.Readings[name]; reading.Whole != "" && (!h.damaged || !strings.Contains(reading.Whole, "damaged")) {
			h.Fatalf("%s, after %s: %s was read whole, as %s", run.Day, after, name, reading.Whole)
		}
	}
	return run
}

// checkWatch compares the run's rows by day, most of which it has taken from the run before.
func (h *history) checkWatch(run *runs.Run) {
	h.Helper()
	want, got := map[string]int64{}, maps.Clone(run.Sources["e"].Days["ts"])
	query := "SELECT ts::DATE::VARCHAR, count(*) FROM e WHERE ts::DATE <= '" + run.Day + "' GROUP BY ALL"
	err := h.db.Stream(h.Context(), query, func(chunk *duckdb.Chunk) error {
		for row, rows := range chunk.Columns[1].Int64s() {
			want[string(chunk.Columns[0].Text(row))] = rows
		}
		return nil
	})
	if maps.DeleteFunc(got, func(_ string, rows int64) bool { return rows == 0 }); err != nil || !maps.Equal(got, want) {
		h.Fatalf("%s: the rows by day are\n%v, want\n%v: %v", run.Day, got, want, err)
	}
	if h.layout != "csv" && run.Sources["e"].Spans["ts"] == nil {
		h.Errorf("%s: the parts' days are not recorded", run.Day)
	}
}

func (p *testProject) keptFiles() []string {
	return must(filepath.Glob(filepath.Join(p.dir, "runs/days/tags/*")))
}

func (h *history) earlier() time.Time { return h.day.AddDate(0, 0, -1-h.IntN(6)) }

func (h *history) mishaps() map[string]func() {
	return map[string]func(){
		"a late or corrected day": func() { h.fill(h.earlier()) },
		"a deleted day":           func() { h.remove(h.earlier()) },
		"a changed tag":           func() { h.changeTag(slices.Sorted(maps.Keys(h.params))[h.IntN(len(h.params))]) },
		"a changed small table":   h.changeWeights,
		"a deleted file":          func() { _ = os.Remove(h.pick(h.keptFiles()...)) },
		"pruning": func() {
			h.fill(h.earlier())
			h.save()
			h.prune(1)
		},
		"damage": func() {
			h.damaged = true
			for _, path := range h.keptFiles() {
				data := must(os.ReadFile(path))
				if data[h.IntN(len(data))] ^= 1; h.IntN(2) == 0 {
					h.write(must(filepath.Rel(h.dir, path)), string(data))
				}
			}
		},
		"a kill": h.kill,
		"a month without runs": func() {
			h.day = h.day.AddDate(0, 1, 0)
			h.fill(h.day)
		},
	}
}

func TestManyDaysAgreeWithPlainSQL(t *testing.T) {
	t.Parallel()
	layouts := []string{"parquet", "csv", "file"}
	if testing.Short() {
		layouts = layouts[:1]
	}
	for i, layout := range layouts {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(*twinSeeds) {
				h := newHistory(t, dice{rand.New(rand.NewPCG(seed, uint64(i)))}, layout)
				h.check("a cold start")
				h.day = h.day.AddDate(0, 0, 1)
				h.fill(h.day)
				if next := h.check("a new day").Readings["seen"]; next.Read == 0 || next.Read > 2 || next.Read == next.Parts {
					t.Errorf("a new day read %d of %d parts", next.Read, next.Parts)
				}
				mishaps := h.mishaps()
				names := slices.Sorted(maps.Keys(mishaps))
				order := h.Perm(len(names))
				if testing.Short() {
					order = order[:1]
				} else if layout != "parquet" && *twinSeeds == 1 { // The mishaps take most of the time, and one layout meets them all.
					order = order[:2]
				}
				for _, at := range order {
					h.day = h.day.AddDate(0, 0, 1)
					h.fill(h.day)
					mishaps[names[at]]()
					h.check(names[at])
				}
				if kept := len(h.keptFiles()); kept > 60 {
					t.Errorf("four tables have %d files", kept)
				}
			}
		})
	}
}

// newDays has a template over a partition for each of some texts, from the first of March on.
func newDays(t *testing.T, template, tags string, partitions ...string) *testProject {
	content := files{"templates/t.sql": template, "winnow.yaml": "runs: {path: runs}\nsources: {e: {path: e, date: none}}\ntags: " + tags}
	for i, rows := range partitions {
		content[fmt.Sprintf("e/dt=2024-03-%02d/rows.csv", i+1)] = rows
	}
	return newProject(t, content)
}

func TestASumOfFloatsDoesNotDependOnItsParts(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	var rows []string
	exact := map[int]*big.Float{}
	for range 600 {
		id, x := random.IntN(9), random.NormFloat64()*[]float64{1e-30, 0.01, 1, 1e9, 1e40}[random.IntN(5)]
		rows = append(rows, fmt.Sprintf("%d,%.17e\n", id, x))
		if exact[id] == nil {
			exact[id] = new(big.Float).SetPrec(1000)
		}
		if exact[id].Add(exact[id], big.NewFloat(x)); random.IntN(2) == 0 || x > 1e20 || x < -1e20 {
			rows = append(rows, fmt.Sprintf("%d,%.17e\n", id, -x))
			exact[id].Sub(exact[id], big.NewFloat(x))
		}
	}
	for _, size := range []int{40, 500} {
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		var partitions []string
		for some := range slices.Chunk(rows, size) {
			partitions = append(partitions, "u,x\n"+strings.Join(some, ""))
		}
		p := newDays(t, "SELECT u AS xxid, sum(x::DOUBLE) AS p FROM e GROUP BY u", "{sums: {template: t}}", partitions...)
		for _, unmerged := range []bool{false, true} {
			members := p.members(p.runWith(profiling.Options{Force: true, Unmerged: unmerged}), "sums", "sums")
			for _, member := range members {
				id, sum, _ := strings.Cut(member, "=")
				if want, _ := exact[must(strconv.Atoi(id))].Float64(); must(strconv.ParseFloat(sum, 64)) != want || len(members) != len(exact) {
					t.Errorf("in %d parts, unmerged %t: %s is not %v", len(partitions), unmerged, member, want)
				}
			}
		}
	}
}

// Refunds leave some customers with a total that is 0 but for rounding.
func TestRealTotalsAreTheSameHoweverTheyAreComputed(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads a year of orders")
	}
	t.Parallel()
	p := newProject(t, files{
		"templates/t.sql": "SELECT CustomerID AS xxid FROM orders GROUP BY CustomerID HAVING sum(Quantity * UnitPrice) >= ${least}",
		"winnow.yaml": fmt.Sprintf("sources: {orders: {path: %q, columns: {CustomerID: text}}}\ntags: {even: {template: t, params: {least: 0}}}",
			testenv.Data(t, "online-retail", "by-day")),
	})
	kept := p.run()
	if whole := kept.Readings["t"].Whole; whole != "" {
		t.Fatal(whole)
	}
	want := p.members(kept, "even")
	for range 2 {
		if got := p.members(p.runWith(profiling.Options{Force: true, Unmerged: true}), "even"); !slices.Equal(got, want) {
			t.Errorf("SQL gives %d customers, and kept days %d", len(got), len(want))
		}
	}
}

func TestWhatKeptDaysCannotAnswerRunsAsSQL(t *testing.T) {
	t.Parallel()
	for template, c := range map[string]struct{ want, reason string }{
		"SELECT u AS xxid FROM e GROUP BY u HAVING count(DISTINCT dt) > ${v}":                {"1", "its HAVING does more"},
		"SELECT u AS xxid FROM e GROUP BY u HAVING sum(n) > ${v} * 2 * count(*)":             {"3", "something other than constants"},
		"SELECT u AS xxid FROM e GROUP BY u, dt HAVING sum(n) > ${v} + 1":                    {"3", "groups by more"},
		"SELECT u AS xxid, sum(n) AS n FROM e GROUP BY u HAVING n > ${v} + 2":                {"1 3", "names both"},
		"SELECT a.u AS xxid FROM e a JOIN e b ON a.u = b.u AND a.dt < b.dt WHERE a.n > ${v}": {"1", "not a small table"},
		"SELECT u AS xxid FROM e WHERE n > (SELECT avg(n) FROM e) * ${v}":                    {"3", "subquery"},
		"SELECT 'x' AS xxid FROM e WHERE n > 100 * ${v} ORDER BY count(*)":                   {"x", "more than SELECT"},
		"SELECT max(u) AS xxid FROM e WHERE n > ${v}":                                        {"3", "stand alone"},
		"SELECT u AS xxid FROM e WHERE len(json_keys(to_json(e))) = 4 AND n > ${v}":          {"1 3", "as one value"},
		"SELECT u AS xxid FROM e WHERE note <> 'none' AND u < 3 AND note::INT > ${v} + n":    {"2", ""},
		"SELECT u AS xxid FROM e GROUP BY u HAVING sum(n * 1000000000000000000) > ${v}":      {"1 2 3", "may be too large"},
	} {
		p := newDays(t, template, "{a: {template: t, params: {v: 1}}, b: {template: t, params: {v: 100}}}",
			"u,n,note\n1,2,none\n2,1,7\n", "u,n,note\n1,2,none\n3,9,none\n")
		p.write("winnow.yaml", strings.Replace(string(must(os.ReadFile(filepath.Join(p.dir, "winnow.yaml")))), "date: none", "date: none, columns: {note: text}", 1))
		run := p.run()
		p.want(run, "a", c.want)
		if whole := run.Readings["t"].Whole; !strings.Contains(whole, c.reason) {
			t.Errorf("%s is read whole as %q", template, whole)
		}
	}
}

func TestTooManyConditionsOrTooLargeAJoinRunAsSQL(t *testing.T) {
	t.Parallel()
	for count, reason := range map[int]string{16: "", 17: "more than 16 conditions"} {
		var tags []string
		for i := range count {
			tags = append(tags, fmt.Sprintf("t%d: {template: t, params: {v: %d}}", i, i))
		}
		p := newDays(t, "SELECT u AS xxid FROM e WHERE u = ${v} OR n = ${v}", "{"+strings.Join(tags, ", ")+"}", "u,n\n1,2\n", "u,n\n2,3\n")
		run := p.run()
		p.want(run, "t2", "1 2")
		if whole := run.Readings["t"].Whole; !strings.Contains(whole, reason) || (whole == "") != (reason == "") {
			t.Errorf("%d tags are read whole as %q", count, whole)
		}
	}
	if testing.Short() {
		return
	}
	note := strings.Repeat("x", 1<<10) + "\n"
	p := newDays(t, "SELECT u AS xxid FROM e JOIN large USING (n)", "{a: {template: t}}", "u,n,note\n"+strings.Repeat("1,2,"+note, 65<<10), "u,n,note\n2,3,x\n")
	p.edit("winnow.yaml", "sources: {", "sources: {large: {path: large.csv}, ")
	p.write("large.csv", "n,note\n"+strings.Repeat("3,"+note, 64<<10))
	run := p.run()
	p.want(run, "a", "2")
	if whole := run.Readings["t"].Whole; !strings.Contains(whole, "not a small table") {
		t.Errorf("a join to over 64 MiB is read whole as %q", whole)
	}
}

func TestALayerThatOutgrowsItsMemoryIsDivided(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs 40 MB of ids")
	}
	t.Parallel()
	const days, idsADay = 4, 30_000
	p := newDays(t, "SELECT repeat(u, 40) AS xxid FROM e GROUP BY 1 HAVING count(*) >= ${v}", "{a: {template: t, params: {v: 1}}}")
	p.edit("winnow.yaml", "path: runs", "path: runs, memory: 160MB")
	for day := range days {
		var rows strings.Builder
		for id := range idsADay {
			fmt.Fprintf(&rows, "u%d-%d\n", day, id)
		}
		p.write(fmt.Sprintf("e/day=%d/rows.csv", day), "u\n"+rows.String())
	}
	run := p.runWith(profiling.Options{Cores: 1})
	if layers := len(p.keptFiles()) / 2; run.Sets["a"].Count != days*idsADay || layers < 2 || run.Readings["t"].Whole != "" {
		t.Errorf("%d layers gave %d ids, by %+v", layers, run.Sets["a"].Count, run.Readings["t"])
	}
}

func TestKeptDaysCountRowsWithNoID(t *testing.T) {
	t.Parallel()
	p := newDays(t, "SELECT u AS xxid FROM e WHERE n > ${v}", "{a: {template: t, params: {v: 0}}, b: {template: t, params: {v: 1}}}", "u,n\n,1\nx,1\n", "u,n\n\"\",2\n,2\n")
	if run := p.run(); run.Sets["a"].Dropped != 3 || run.Sets["b"].Dropped != 2 || run.Readings["t"].Whole != "" {
		t.Errorf("%d and %d rows were dropped, by %+v", run.Sets["a"].Dropped, run.Sets["b"].Dropped, run.Readings["t"])
	}
}

func TestPruningTakesFromKeptDaysWhatTheSourceHasLost(t *testing.T) {
	t.Parallel()
	partitions := slices.Repeat([]string{"u,kind\nstays,tea\n"}, 9)
	partitions[0] = "u,kind\nleaves,secret\n"
	p := newDays(t, "SELECT u AS xxid FROM e WHERE kind = ${v}", "{a: {template: t, params: {v: tea}}}", partitions...)
	p.run()
	if kept := onDisk(t, p.dir+"/runs"); !strings.Contains(kept, "leaves") || !strings.Contains(kept, "secret") {
		t.Fatal("the test cannot see what is kept")
	}
	p.write("e/dt=2024-03-01/rows.csv", "u,kind\nstays,tea\n")
	p.prune(1)
	if kept := onDisk(t, p.dir+"/runs"); strings.Contains(kept, "leaves") || strings.Contains(kept, "secret") {
		t.Error("the row that left is still kept")
	}
	if reading := p.run().Readings["t"]; reading.Read != 1 || reading.Whole != "" {
		t.Errorf("pruning cost the other days: %+v", reading)
	}
}

func TestDraftsReadKeptDaysAndLeaveThem(t *testing.T) {
	t.Parallel()
	p := newDays(t, "SELECT u AS xxid FROM e WHERE kind = ${v}", "{a: {template: t, params: {v: tea}}}", "u,kind\n1,tea\n", "u,kind\n2,pot\n")
	p.run()
	kept := p.keptFiles()
	p.edit("winnow.yaml", "v: tea", "v: pot")
	p.write("e/dt=2024-03-03/rows.csv", "u,kind\n3,pot\n")
	draft := must(p.definitions().Draft(t.Context(), must(runs.OpenStore(t.Context(), t.TempDir())), expr.Named("a"), march10))
	p.want(draft, "a", "2 3")
	if reading := draft.Readings["t"]; reading.Read != 1 || reading.Whole != "" || !slices.Equal(kept, p.keptFiles()) {
		t.Errorf("the draft read %+v, and left %v of %v", reading, p.keptFiles(), kept)
	}
}
