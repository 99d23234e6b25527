package profiling_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

func daysBefore(back int) time.Time { return march10.AddDate(0, 0, -back) }

// visits returns rows of id and time for the days up to March 10, a Sunday.
func visits(days int, spell func(time.Time) string, rowsOn func(back int) int) string {
	var text strings.Builder
	for back := range days {
		for id := range rowsOn(back) {
			fmt.Fprintf(&text, "%d,%s\n", id, spell(daysBefore(back)))
		}
	}
	return "id,at_time\n" + text.String()
}

func asDate(day time.Time) string { return day.Format(time.DateOnly) }

// allBut gives every day the usual rows, and the listed ones none.
func allBut(usual int, empty ...int) func(int) int {
	return func(back int) int {
		if slices.Contains(empty, back) {
			return 0
		}
		return usual
	}
}

func newVisits(t *testing.T, options, condition, rows string) *testProject {
	t.Helper()
	return newProject(t, files{
		"visits.csv":           rows,
		"templates/active.sql": "SELECT id AS xxid FROM visits " + condition,
		"winnow.yaml": `
timezone: Asia/Shanghai
runs: {partitions: 1}
sources: {visits: {path: visits.csv, ` + options + `}}
tags: {active: {template: active}}`,
	})
}

// wantFlag checks that the flags of an expression hold the text, or for "" that there are none.
func (p *testProject) wantFlag(run *runs.Run, expression, want string) {
	p.Helper()
	got := strings.Join(must(run.Guard(must(expr.Parse(expression)))), "; ")
	if !strings.Contains(got, want) || want == "" && got != "" {
		p.Errorf("for %s, %s has the flags %q, want %q", run.Day, expression, got, want)
	}
}

func TestMissingDays(t *testing.T) {
	const declared = "date: at_time"
	byWeekday := func(rows ...int) func(int) int { return func(back int) int { return rows[back%7] } }
	except := func(day, rows int) func(int) int {
		return func(back int) int { return map[bool]int{true: rows, false: 40}[back == day] }
	}
	for name, c := range map[string]struct {
		options, extra, flag, fault string
		rowsOn                      func(back int) int
	}{
		"complete":                  {options: declared, rowsOn: allBut(20)},
		"only later rows":           {options: declared, rowsOn: allBut(20, 0, 1), extra: "1,2024-03-11\n1,2099-01-01\n", fault: "is 2024-03-08"},
		"a hole":                    {options: declared, rowsOn: allBut(20, 1, 2), flag: "no rows with at_time on 2024-03-08, 2024-03-09"},
		"a hole before last week":   {options: declared, rowsOn: allBut(20, 7, 8)},
		"recorded gaps":             {options: declared + ", gaps: [2024-03-05, 2024-03-09..2024-03-10]", rowsOn: allBut(20, 0, 1, 5)},
		"another gap":               {options: declared + ", gaps: [2024-03-10]", rowsOn: allBut(20, 0, 1), flag: "on 2024-03-09 ("},
		"a misspelled gap":          {options: declared + ", gaps: [2024-3-10]", rowsOn: allBut(20), fault: "sources.visits.gaps"},
		"closed at weekends":        {options: declared, rowsOn: byWeekday(0, 0, 20, 20, 20, 20, 20)},
		"quiet at weekends":         {options: declared, rowsOn: byWeekday(1, 1, 40, 40, 40, 40, 40)},
		"often empty at weekends":   {options: declared, rowsOn: func(back int) int { return byWeekday(back%3, back%2, 40, 40, 40, 40, 40)(back) }},
		"two Sundays are missing":   {options: declared, rowsOn: allBut(20, 0, 7), fault: "does not reach"},
		"a thin day":                {options: declared, rowsOn: except(0, 3), flag: "on 2024-03-10: 3, where 40 are usual"},
		"a slow day":                {options: declared, rowsOn: except(0, 4)},
		"a peak":                    {options: declared, rowsOn: except(7, 1000)},
		"undeclared":                {rowsOn: allBut(20)},
		"undeclared and late":       {rowsOn: allBut(20, 0, 1), extra: "1,2099-01-01\n", flag: "on 2024-03-09, 2024-03-10"},
		"undeclared, small, late":   {rowsOn: allBut(1, 0), flag: "date: none"},
		"undeclared and thin":       {rowsOn: except(1, 1), flag: "few rows"},
		"undeclared and long ended": {rowsOn: func(back int) int { return back / 70 * 20 }, flag: "no rows"},
		"undeclared and resumed":    {rowsOn: func(back int) int { return map[bool]int{true: 20}[back < 2 || back > 60] }, flag: "2024-03-08 ("},
		"turned off":                {options: "date: none", rowsOn: allBut(20, 0, 1)},
		"sparse":                    {rowsOn: func(back int) int { return back * back % 11 % 3 }},
		"weekly":                    {rowsOn: byWeekday(0, 0, 0, 50, 0, 0, 0)},
		"birthdays":                 {rowsOn: allBut(0), extra: "1,2001-01-01\n1,2001-01-02\n1,2001-01-03\n1,2001-01-04\n1,2001-01-05\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newVisits(t, c.options, "WHERE at_time <= ${stat_date}", visits(80, asDate, c.rowsOn)+c.extra)
			if c.fault != "" {
				p.runFails(c.fault)
				return
			}
			for range 2 { // the second run reuses everything
				p.wantFlag(p.run(), "active", c.flag)
			}
		})
	}
}

func TestColumnsComparedWithTheDayAreWatched(t *testing.T) {
	early := func(day time.Time) time.Time { return day.Add(-7 * time.Hour) } // 01:00 in Shanghai, and the day before in UTC
	for name, c := range map[string]struct {
		condition string
		spell     func(time.Time) string
		ignored   bool
	}{
		"a parameter":     {condition: "v WHERE v.at_time > ${start}\n-- @param start date = stat_date - 30d"},
		"a function":      {condition: "WHERE id >= 0 AND date_diff('day', at_time, '${stat_date_s}'::DATE) < 30"},
		"an alias":        {condition: "WHERE id IN (SELECT id FROM (SELECT id, max(at_time) seen FROM visits GROUP BY id) WHERE seen BETWEEN '2020-01-01' AND ${stat_date})"},
		"a cast's alias":  {condition: "WHERE id IN (SELECT id FROM (SELECT id, at_time::DATE seen FROM visits) WHERE seen <= ${stat_date})"},
		"a named day":     {condition: ", (SELECT ${stat_date} - 30 AS since) WHERE at_time > since"},
		"a time":          {condition: "WHERE at_time::DATE <= ${stat_date}", spell: func(day time.Time) string { return asDate(day) + " 23:59:00" }},
		"a zoned time":    {condition: "WHERE at_time::DATE <= ${stat_date}", spell: func(day time.Time) string { return early(day).Format(time.RFC3339) }},
		"digits":          {condition: "WHERE at_time <= '${stat_date_s:yyyyMMdd}'", spell: func(day time.Time) string { return day.Format("20060102") }},
		"seconds":         {condition: "WHERE to_timestamp(at_time)::DATE <= ${stat_date}", spell: func(day time.Time) string { return fmt.Sprint(early(day).Unix()) }},
		"milliseconds":    {condition: "WHERE epoch_ms(at_time)::DATE <= ${stat_date}", spell: func(day time.Time) string { return fmt.Sprint(early(day).UnixMilli()) }},
		"microseconds":    {condition: "WHERE make_timestamp(at_time) <= ${stat_date}", spell: func(day time.Time) string { return fmt.Sprint(early(day).UnixMicro()) }},
		"a fraction":      {condition: "WHERE to_timestamp(at_time) <= ${stat_date}", spell: func(day time.Time) string { return fmt.Sprint(early(day).Unix(), ".25") }},
		"an hour":         {condition: "WHERE at_time // 100 <= '${stat_date_s:yyyyMMdd}'", spell: func(day time.Time) string { return day.Format("20060102") + "23" }},
		"an hour in text": {condition: "WHERE at_time <= ${stat_date_s}", spell: func(day time.Time) string { return asDate(day) + "-23" }},
		"a fixed day":     {condition: "WHERE at_time > ${start} AND ${stat_date} IS NOT NULL\n-- @param start date = 2024-01-01", ignored: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.spell == nil {
				c.spell = asDate
			}
			p := newVisits(t, "", c.condition, visits(12, c.spell, allBut(5, 0, 1)))
			p.wantFlag(p.run(), "active", map[bool]string{false: "at_time on 2024-03-09, 2024-03-10 ("}[c.ignored])
		})
	}
}

func TestDaysAreCountedInEveryTypeOfColumn(t *testing.T) {
	for _, cast := range strings.Fields("TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS TIMESTAMPTZ VARCHAR") {
		t.Run(cast, func(t *testing.T) {
			t.Parallel()
			p := newVisits(t, "date: at_time, clean: {at_time: 'at_time::"+cast+"'}", "", visits(12, asDate, allBut(5, 1)))
			p.wantFlag(p.run(), "active", "at_time on 2024-03-09 (")
		})
	}
}

func TestATimeWithinAStructIsWatched(t *testing.T) {
	t.Parallel()
	p := newVisits(t, "clean: {at_time: '{sent: {at_utc: at_time}}'}", "WHERE at_time.sent.at_utc <= ${stat_date}", visits(12, asDate, allBut(5, 0)))
	p.wantFlag(p.run(), "active", "at_utc on 2024-03-10 (")
}

func TestDatesThatAreSplitOverFoldersAreWatched(t *testing.T) {
	for _, layout := range []string{"year=2006/month=01/day=02", "year=2006/month=1/day=2", "year=2006/month=01/day=20060102"} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{
				"templates/active.sql": "SELECT id AS xxid FROM visits WHERE make_date(year::INT, month::INT, day::INT % 100) <= ${stat_date}",
				"winnow.yaml":          "runs: {partitions: 1}\nsources: {visits: {path: visits}}\ntags: {active: {template: active}}",
			})
			for back := 1; back < 13; back++ {
				p.write("visits/"+daysBefore(back).Format(layout)+"/part.csv", "id,n\n1,1\n")
			}
			p.wantFlag(p.run(), "active", "day on 2024-03-10 (")
			p.write("visits/"+march10.Format(layout)+"/part.csv", "id,n\n1,1\n")
			p.wantFlag(p.run(), "active", "")
		})
	}
}

func TestOnlyChangedPartitionsAreCountedAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"users.csv":            "id,n\n1,1\n2,1\n",
		"templates/active.sql": "SELECT id AS xxid FROM visits WHERE dt = ${stat_date}",
		"templates/user.sql":   "SELECT id AS xxid FROM users",
		"winnow.yaml": `
runs: {partitions: 1}
sources: {visits: {path: visits}, users: {path: users.csv}}
entities: {user: {universe: SELECT id AS xxid FROM visits}}
tags: {active: {template: active}, user: {template: user}}`,
	})
	partition := func(back int) string { return "visits/dt=" + asDate(daysBefore(back)) + "/part.csv" }
	for _, back := range []int{1, 2, 4, 5, 6, 7, 8, 9, 10} {
		p.write(partition(back), "id,n\n1,1\n")
	}
	run := p.runWith(profiling.Options{Day: daysBefore(1)})
	p.wantFlag(run, "active", "on 2024-03-07 (")
	p.wantFlag(run, "!user", "on 2024-03-07 (")
	p.wantFlag(run, "user", "")

	p.write(partition(3), "id,n\n1,1\n")
	p.write(partition(0), "id,n\n1,1\n")
	job := must(p.definitions().Plan(t.Context(), p.store, profiling.Options{Day: march10}))
	p.write(partition(5), "id,n\n\"unreadable") // Only a query would notice.
	watch := 0
	for job.Tasks[watch].Watch == nil {
		watch++
	}
	worker := &profiling.Worker{Job: job}
	defer worker.Close()
	must(worker.Run(t.Context(), watch))

	p.write(partition(5), "id,n\n1,1\n")
	p.wantFlag(p.run(), "active", "")
	p.write(partition(2), "id,n\n")
	p.wantFlag(p.run(), "active", "on 2024-03-08 (")
}

func newExampleShop(t *testing.T) *testProject {
	t.Helper()
	example := testenv.Data(t, "..", "example", "shop")
	p := newProject(t, nil)
	if err := os.CopyFS(p.dir, os.DirFS(example)); err != nil {
		t.Fatal(err)
	}
	p.edit("winnow.yaml", "../../data", filepath.Join(example, "..", "..", "data"))
	return p
}

func TestTheShopIsFlaggedOnlyWhenDaysAreMissing(t *testing.T) {
	t.Parallel()
	p := newExampleShop(t)
	december := func(day int) profiling.Options {
		return profiling.Options{Day: time.Date(2011, 12, day, 0, 0, 0, 0, time.UTC)}
	}
	p.wantFlag(p.runWith(december(9)), "winback", "")
	p.edit("winnow.yaml", "by-day/*.csv", "by-day/{2010-*,2011-0*,2011-1[01]-*,2011-12-0[129]}.csv")
	_, err := p.tryRun(december(8))
	p.wantError(err, "does not reach the run's day, 2011-12-08", "2011-12-02")
	p.wantFlag(p.runWith(december(9)), "winback", "on 2011-12-04, 2011-12-05, 2011-12-06, 2011-12-07, 2011-12-08 (")
}
