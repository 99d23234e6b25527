package question_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/project"
)

// keptFiles lists the files of the questions' kept days that have a suffix.
func (p testProject) keptFiles(suffix string) []string {
	files, err := filepath.Glob(filepath.Join(p.dir, ".winnow", "runs", "days", "journeys", "*"+suffix))
	p.must(err)
	return files
}

func (w *world) tagsRunAsSQL(run *project.AudienceRun) (count int) {
	for i := range w.funnels {
		for _, name := range []string{"funnel f", "retention r"} {
			if reading := run.Readings[fmt.Sprint(name, i)]; reading != nil && reading.Whole != "" {
				count++
			}
		}
	}
	return count
}

// compareAll asks some questions, and then runs the tags. With tagsFirst it is the run that meets what has changed.
func (w *world) compareAll(tagsFirst bool, questions ...int) {
	for _, isTags := range []bool{tagsFirst, !tagsFirst} {
		if isTags {
			run := w.run(direct, asOf)
			for i := range w.funnels {
				w.compareTags(run, i)
			}
			w.equal("tags that ran as SQL", w.tagsRunAsSQL(run), 0)
			w.equal("parts", run.Readings["funnel f0"].Parts, len(w.partitions))
			continue
		}
		for _, i := range questions {
			w.compareFunnel(direct, i)
			w.compareRetention(direct, i)
		}
	}
}

func TestPartitionsChangeBetweenQuestions(t *testing.T) {
	w, random := newWorld(t, 11, "America/New_York", didSQL, false, true), rand.New(rand.NewPCG(11, 12))
	late := map[string][]row{}
	for _, name := range slices.Sorted(maps.Keys(w.partitions))[:3] {
		late[name] = w.partitions[name]
		w.setPartition(name, nil)
	}
	w.run(direct, asOf)
	for round, name := range slices.Sorted(maps.Keys(late)) {
		w.setPartition(name, late[name])
		names := slices.Sorted(maps.Keys(w.partitions))
		corrected := pick(random, names...)
		rows := slices.DeleteFunc(slices.Clone(w.partitions[corrected]), func(row) bool { return random.IntN(4) == 0 })
		for i := range rows {
			rows[i].action = pick(random, "a", "b", "c")
		}
		w.setPartition(corrected, rows)
		w.setPartition(pick(random, names...), nil)
		w.compareAll(round == 1, round, round+3)
	}
	w.equal("notices", w.notices.about("kept"), 0)
}

func TestLaterQuestionsKeepNothingMore(t *testing.T) {
	p := openProject(t, map[string]string{
		"events/1.csv":      "id,action,at,phone\n1,a,2024-03-01 10:00:00,x\n2,a,2024-03-01 11:00:00,x\n",
		"events/2.csv":      "id,action,at,phone\n1,b,2024-03-02 10:00:00,y\n2,c,2024-03-02 11:00:00,x\n",
		"paid/1.csv":        "id,at\n2,2024-03-03 10:00:00\n",
		"paid/2.csv":        "id,at\n3,2024-03-03 10:00:00\n1,2024-02-03 10:00:00\n",
		"templates/did.sql": didSQL, "templates/any.sql": `SELECT id AS xxid, "at" AS "time" FROM events`,
		"templates/phone.sql": `SELECT phone AS xxid, "at" AS "time" FROM events WHERE action = ${action}`,
		"templates/paid.sql":  `SELECT id AS xxid, "at" AS "time" FROM paid`,
		"winnow.yaml": `
sources: {events: {path: events}, paid: {path: paid}}
funnels:
  twice: {window: 7d, steps: [{template: any}, {template: any}]}
  ab: {window: 7d, steps: ` + stepsYAML([]string{"a", "b"}) + `}
  phones: {window: 7d, steps: [{template: phone, params: {action: a}}, {template: phone, params: {action: c}}]}
  paying: {window: 7d, steps: [{template: did, params: {action: a}}, {template: any}, {template: paid}]}
`})
	ask := func(name, want string, layers int) []string {
		t.Helper()
		p.equal(name, counts(p.funnel(direct, name, project.JourneyOptions{}).Steps), want)
		p.equal("layers after "+name, len(p.keptFiles(".rows")), layers)
		return p.keptFiles("")
	}
	first := ask("twice", "[2 2]", 1)
	p.equal("files", ask("ab", "[2 1]", 1), first)
	ask("phones", "[1 1]", 2)
	all := ask("paying", "[2 2 1]", 3)
	p.equal("files", ask("twice", "[2 2]", 3), all)
	p.equal("notices", p.notices.about("kept"), 0)

	for _, file := range p.keptFiles(".rows") {
		data, err := os.ReadFile(file)
		p.must(err)
		p.must(os.WriteFile(file, []byte(strings.Repeat("x", len(data))), 0o644))
	}
	p.equal("with damaged files", counts(p.funnel(direct, "ab", project.JourneyOptions{}).Steps), "[2 1]")
	p.equal("notices", p.notices.about("kept"), 1)
	ask("ab", "[2 1]", 3)
	p.equal("notices", p.notices.about("kept"), 1)

	p.must(os.WriteFile(filepath.Join(p.dir, "winnow.yaml"), []byte("sources: {events: {path: events}}\ntags: {all: {template: any}}\n"), 0o644))
	p = openFolder(t, p.dir)
	p.run(direct, "2024-03-02")
	p.equal("files with no question left", p.keptFiles(""), "[]")
}

// TestFormsOfTemplates asks each question twice: of its template, and of one that wraps it, which never uses kept days.
func TestFormsOfTemplates(t *testing.T) {
	const header = "id,action,at,n,note\n"
	for sql, kept := range map[string]bool{
		`SELECT e.id xxid, CAST(e."at" AS DATE) AS Time, note FROM events e WHERE action IN (${action}, 'c') AND n > 0`: true,
		`SELECT id AS xxid, CAST("at" AS VARCHAR) AS "time" FROM events WHERE action = ${action} OR n = 3 ORDER BY n`:   true,
		`SELECT id AS xxid, "at" AS "time" FROM events JOIN names USING (action) WHERE name = ${action}`:                true,
		`SELECT nullif(n, 1) AS xxid, "at" AS "time" FROM events WHERE action = ${action} AND "at" >= ${stat_date}`:     true,
		`SELECT id AS xxid, CAST(note AS TIMESTAMP) AS "time" FROM events WHERE action = ${action}`:                     false,
		`SELECT DISTINCT id AS xxid, "at" AS "time" FROM events WHERE action = ${action}`:                               false,
		`SELECT id AS xxid, min("at") AS "time" FROM events WHERE action = ${action} GROUP BY id`:                       false,
		`SELECT id AS xxid, unnest(["at", "at"]) AS "time" FROM events WHERE action = ${action}`:                        false,
		`SELECT id AS xxid, "at" AS "time", unnest([1, 2]) AS copy FROM events WHERE action = ${action}`:                false,
		`SELECT id AS xxid, max("at") OVER (PARTITION BY id) AS "time" FROM events WHERE action = ${action}`:            false,
		`SELECT id AS xxid, "at" + to_days(n) AS "time" FROM events WHERE action = ${action} AND "time" < '2024-03-05'`: false,
		`SELECT id AS xxid, "at" AS "time" FROM events WHERE action = ${action} AND "at" < now()`:                       false,
	} {
		steps := stepsYAML([]string{"a", "b", "b"})
		p := openProject(t, map[string]string{
			"events/1.csv": header + "1,a,2024-03-01 10:00:00,1,2024-03-01\n2,a,2024-03-02 11:00:00,2,2024-03-01\n1,b,2024-03-02 10:00:00,1,2024-03-02\n" +
				",a,2024-03-02 10:00:00,2,2024-03-01\n3,c,2024-03-01 10:00:00,3,soon\n",
			"events/2.csv":      header + "1,b,2024-03-02 10:00:00,1,2024-03-02\n2,b,2024-03-02 12:00:00,2,2024-03-02\n3,a,,0,\n2,b,2024-03-09 12:00:00,2,2024-03-09\n",
			"names.csv":         "action,name\na,a\nb,b\nc,a\nc,b\n",
			"templates/did.sql": sql, "templates/wrapped.sql": "SELECT * FROM (" + sql + ")",
			"winnow.yaml": fmt.Sprintf("timezone: Asia/Tokyo\nsources: {events: {path: events}, names: {path: names.csv}}\n"+
				"funnels: {plain: {window: 9d, steps: %s}, wrapped: {window: 9d, steps: %s}}", steps, strings.ReplaceAll(steps, "did", "wrapped")),
		})
		describe := func(name string) string {
			report := p.funnel(direct, name, project.JourneyOptions{Date: "2024-03-02"})
			return fmt.Sprint(describeSteps(report.Steps), report.Events)
		}
		want := describe("wrapped")
		p.equal("layers of the wrapped "+sql, len(p.keptFiles(".rows")), 0)
		p.equal(sql, describe("plain"), want)
		p.equal("kept days for "+sql, len(p.keptFiles(".rows")) > 0, kept)
	}
}

func TestOddTimeInKeptDaysIsNamed(t *testing.T) {
	p := openProject(t, map[string]string{
		"events/1.csv": "id,action,at\n1,a,1709287200\n", "events/2.csv": "id,action,at\n1,b,1709287300\n7,b,1709287200000\n",
		"templates/did.sql": `SELECT id AS xxid, to_timestamp("at") AS "time" FROM events WHERE action = ${action}`,
		"winnow.yaml": "sources: {events: {path: events}}\ntags: {done: {funnel: ab, reached: step 2}}\n" +
			"funnels: {aa: {window: 1d, steps: " + stepsYAML([]string{"a", "a"}) + "}, ab: {window: 1d, steps: " + stepsYAML([]string{"a", "b"}) + "}}",
	})
	p.equal("without that event", counts(p.funnel(direct, "aa", project.JourneyOptions{}).Steps), "[1 0]")
	p.equal("layers", len(p.keptFiles(".rows")), 1)
	_, ofFunnel := p.Journeys.Funnel(p.Context(), direct, "ab", project.JourneyOptions{})
	_, ofTag := p.Audiences.Run(p.Context(), direct, profiling.Options{Day: time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)})
	for _, err := range []error{ofFunnel, ofTag} {
		if !strings.Contains(fmt.Sprint(err), "id 7 has a time outside") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestTagsSurviveDamageToKeptDays(t *testing.T) {
	w := newWorld(t, 5, "Europe/London", didSQL, false, true)
	w.compareFunnel(direct, 0)
	kept := w.keptFiles(".rows")
	w.equal("layers", len(kept), 1)

	run, err := w.Audiences.Run(w.Context(), direct, profiling.Options{Day: time.Date(2024, 4, 5, 0, 0, 0, 0, time.UTC), Tags: []string{"f0_tag", "r0_tag"}})
	w.must(err)
	w.compareTags(run, 0)
	w.equal("a run of some tags", run.Readings["funnel f0"], &runs.Reading{Source: "events", Parts: len(w.partitions)})
	w.equal("layers after it", w.keptFiles(".rows"), kept)

	data, err := os.ReadFile(kept[0])
	w.must(err)
	data[len(data)/4]++
	w.must(os.WriteFile(kept[0], data, 0o644))
	run = w.run(direct, asOf)
	w.equal("whether tags ran as SQL", w.tagsRunAsSQL(run) > 0, true)
	for i := range w.funnels {
		w.compareTags(run, i)
	}
}
