package profiling_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling"
)

func TestAPurchaseInTheAfternoonOfTheLastDayCounts(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"orders.csv":          "id,ts\n1,2024-03-10 15:00:00\n2,2024-03-11 00:00:00\n3,2024-03-01 00:00:00\n4,2024-02-29 23:59:59\n",
		"templates/since.sql": "SELECT id AS xxid FROM orders WHERE ts BETWEEN ${start} AND ${stat_date}",
		"winnow.yaml": `
sources: {orders: {path: orders.csv}}
entities: {user: {universe: "SELECT id AS xxid FROM orders WHERE ts <= '${stat_date_s}'"}}
tags: {march: {template: since, params: {start: 2024-03-01}}}`,
	})
	run := p.run()
	p.want(run, "march", "1 3")
	p.want(run, "!march", "4")
}

func TestTagsWithDaysAndWithTimesShareAScan(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"e.csv":               "id,ts\n1,2024-03-10 00:00:00\n2,2024-03-10 12:00:00\n3,2024-03-10 15:00:00\n4,2024-03-11 00:00:00\n",
		"templates/until.sql": "SELECT id AS xxid FROM e WHERE ts <= ${end}",
		"winnow.yaml": "sources: {e: {path: e.csv}}\n" +
			"tags: {day: {template: until, params: {end: '2024-03-10'}}, noon: {template: until, params: {end: 2024-03-10 12:00:00}}}",
	})
	run := p.run()
	p.want(run, "day", "1 2 3")
	p.want(run, "noon", "1 2")
	if run.Queries != 1 {
		t.Errorf("the tags took %d queries, want 1", run.Queries)
	}
}

// dayConditions pairs SQL with what it means for the day of ts. ${a} is a tag's day, and ${b} the day after.
var dayConditions = []struct {
	sql   string
	holds func(day, a, b string) bool
}{
	{"ts <= ${a}", func(day, a, _ string) bool { return day <= a }},
	{"ts < ${a}", func(day, a, _ string) bool { return day < a }},
	{"${a} < (ts)", func(day, a, _ string) bool { return day > a }},
	{"ts >= '${a}'", func(day, a, _ string) bool { return day >= a }},
	{"ts = ${a}", func(day, a, _ string) bool { return day == a }},
	{"ts <> (${a:yyyy/M/d})", func(day, a, _ string) bool { return day != a }},
	{"ts\u00a0BETWEEN ${a}\nAND ${b}", func(day, a, b string) bool { return day >= a && day <= b }},
	{"((ts)) NOT BETWEEN ${a} AND (${b})", func(day, a, b string) bool { return day < a || day > b }},
	{"ts BETWEEN DATE '2000-01-01' + INTERVAL 1 DAY AND ${a}", func(day, a, _ string) bool { return day <= a }},
	{"${a} BETWEEN ts AND ts", func(day, a, _ string) bool { return day == a }},
	{"ts IN (${both})", func(day, a, b string) bool { return day == a || day == b }},
	{"(ts) NOT IN (${a}, TIMESTAMP '2000-01-01 12:00:00')", func(day, a, _ string) bool { return day != a }},
	{"ts = ANY(${both}) AND ts IN ${both}", func(day, a, b string) bool { return day == a || day == b }},
	{"ts IS DISTINCT FROM ${a} AND NOT ts IS NOT DISTINCT FROM ${b}", func(day, a, b string) bool { return day != a && day != b }},
	{"true GROUP BY id HAVING max(ts) > ${a}", func(day, a, _ string) bool { return day > a }},
	{"(SELECT max(i.ts) FROM e i WHERE i.id = e.id AND i.ts <= ${b}) > ${a}", func(day, _, b string) bool { return day == b }},
	{"CASE ts WHEN ${a} THEN true WHEN '${b}' THEN (false) END OR (false)", func(day, a, _ string) bool { return day == a }},
	{"${a} IN (SELECT i.ts FROM e i WHERE i.id = e.id)", func(day, a, _ string) bool { return day == a }},
	{"'${a}' NOT IN (SELECT i.ts FROM e i WHERE i.id = e.id AND i.ts <= ${b})", func(day, a, _ string) bool { return day != a }},
	// Each id has two rows, at different times of one day.
	{"ts = ${a} GROUP BY id HAVING count(*) = 2", func(day, a, _ string) bool { return day == a }},
	{"ts = ${a} GROUP BY id HAVING min(ts) < max(ts)", func(day, a, _ string) bool { return day == a }},
}

func TestADayStandsForAllItsTimes(t *testing.T) {
	for _, c := range []struct{ zone, day, column string }{
		{"America/Havana", "2024-11-03", "TIMESTAMPTZ"},   // Midnight occurs twice.
		{"America/Santiago", "2024-09-08", "TIMESTAMPTZ"}, // There is no midnight.
		{"America/Nuuk", "2024-03-31", "TIMESTAMPTZ"},     // The day before has no last hour.
		{"Europe/London", "2024-03-31", "TIMESTAMP"},
		{"Asia/Tokyo", "2024-03-31", "TIMESTAMP_NS"},
	} {
		t.Run(c.zone, func(t *testing.T) {
			t.Parallel()
			zone, middle := must(time.LoadLocation(c.zone)), must(time.Parse(time.DateOnly, c.day))
			layout, tick := "2006-01-02 15:04:05.999999999", time.Microsecond
			switch c.column {
			case "TIMESTAMPTZ":
				layout += "-07:00"
			case "TIMESTAMP_NS":
				tick = time.Nanosecond
			}
			rows, days := "id,ts\n", []string{}
			for hour := -60; hour < 84; hour++ { // An id has an hour's first and last moments.
				first := middle.Add(time.Duration(hour) * time.Hour).In(zone)
				rows += fmt.Sprintf("%d,%s\n%[1]d,%[3]s\n", len(days), first.Format(layout), first.Add(time.Hour-tick).Format(layout))
				days = append(days, first.Format(time.DateOnly))
			}
			p := newProject(t, files{"e.csv": rows})
			project := fmt.Sprintf("timezone: %s\nruns: {partitions: 1}\nsources: {e: {path: e.csv, columns: {ts: text}, clean: {ts: 'CAST(ts AS %s)'}}}\ntags:\n", c.zone, c.column)
			want := map[string][]string{}
			for i, condition := range dayConditions {
				p.write(fmt.Sprintf("templates/t%d.sql", i), "-- @param a date\n-- @param b date\n-- @param both date[]\nSELECT id AS xxid FROM e WHERE "+condition.sql)
				for back := range 2 {
					name := fmt.Sprintf("t%d_%d", i, back)
					a, b := middle.AddDate(0, 0, -back).Format(time.DateOnly), middle.AddDate(0, 0, 1-back).Format(time.DateOnly)
					project += fmt.Sprintf("  %s: {template: t%d, params: {a: %s, b: %s, both: [%[3]s, %[4]s]}}\n", name, i, a, b)
					for id, day := range days {
						if condition.holds(day, a, b) {
							want[name] = append(want[name], fmt.Sprint(id))
						}
					}
				}
			}
			p.write("winnow.yaml", project)
			for _, unmerged := range []bool{false, true} {
				run := p.runWith(profiling.Options{Cores: 2, Unmerged: unmerged, Force: true})
				if !unmerged && run.Queries > len(dayConditions)+3 { // Only the tags with a subquery run alone.
					t.Errorf("%d templates took %d queries", len(dayConditions), run.Queries)
				}
				for name, members := range want {
					if got := p.members(run, name); !slices.Equal(got, members) {
						t.Errorf("unmerged %t: %s has %v, want %v", unmerged, name, got, members)
					}
				}
			}
		})
	}
}

func TestOtherComparisonsWithADayKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"e.csv": "id,ts,day,text\n1,2024-03-10 00:00:00,2024-03-10,2024-03-10\n2,2024-03-10 15:00:00,2024-03-10,2024-03-10 15:00\n"})
	cases := [][2]string{
		{"day = ${stat_date} AND day IN (${stat_date_s})", "1 2"},
		{"text < ${stat_date_s} OR id = 2", "2"},
		{"CASE day WHEN ${stat_date} THEN true END AND ${stat_date_s} IN (SELECT text FROM e)", "1 2"},
		{"text IN ('${stat_date_s}')", "1"},
		{"ts <= DATE '2024-03-10' AND ts <= ${stat_date}", "1"},
		{"ts <= DATE '${stat_date_s}'", "1"},
		{"ts <= ${stat_date}::TIMESTAMP", "1"},
		{"ts <= ${stat_date} + 0", "1"},
		{"ts <= '${stat_date_s} 12:00:00'", "1"},
		{"NULL = ${stat_date} OR id = 2", "2"},
		{"text = '/*whole day*/' OR id = 1", "1"},
	}
	project := "sources: {e: {path: e.csv, columns: {text: text}}}\ntags:\n"
	for i, c := range cases {
		p.write(fmt.Sprintf("templates/t%d.sql", i), "SELECT id AS xxid FROM e WHERE "+c[0])
		project += fmt.Sprintf("  t%d: {template: t%[1]d}\n", i)
	}
	p.write("winnow.yaml", project)
	run := p.run()
	for i, c := range cases {
		p.want(run, fmt.Sprint("t", i), c[1])
	}
}

func TestAFilterOnADayStillSkipsPartitions(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"e/dt=2024-03-09/a.csv": "id\nbad\n",
		"e/dt=2024-03-10/a.csv": "id\n1\n",
		"templates/t.sql":       "SELECT id AS xxid FROM e WHERE CAST(id AS INT) > 0 AND dt BETWEEN ${stat_date_s} AND ${stat_date_s}",
		"winnow.yaml":           "sources: {e: {path: e}}\ntags: {t: {template: t}}",
	})
	p.want(p.run(), "t", "1")
}

func TestAFaultAfterAComparisonWithADayKeepsItsLine(t *testing.T) {
	p := newShop(t, "tags:\n  t: {template: t}")
	p.write("templates/t.sql", "SELECT user_id AS xxid FROM orders WHERE (\nday\n) <=\n${stat_date}\nAND colour = 'red'")
	_, err := p.check()
	p.wantError(err, "templates/t.sql:5: ")
}

func TestARangeOfTimesInTextTakesTheWholeLastDay(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"e.csv":               "id,ts\n1,2024-03-09 15:00:00\n2,2024-03-10\n3,2024-03-10 15:00:00\n4,2024-03-10T23:59:59\n5,2024-03-11\n",
		"templates/since.sql": "SELECT id AS xxid FROM e WHERE ts BETWEEN '${start}' AND '${stat_date_s}'",
		"templates/after.sql": "SELECT id AS xxid FROM e WHERE ${stat_date_s} < ts",
		"winnow.yaml": `
sources: {e: {path: e.csv, columns: {ts: text}}}
tags:
  today: {template: since, params: {start: stat_date}}
  week: {template: since, params: {start: stat_date - 6d}}
  after: {template: after}`,
	})
	run := p.run()
	p.want(run, "today", "2 3 4")
	p.want(run, "week", "1 2 3 4")
	p.want(run, "after", "5")
}
