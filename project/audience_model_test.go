package project_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

const (
	modelDays = 5
	modelIDs  = 24

	modelDefinitions = `
sources:
  a: {path: a.csv, date: day, columns: {v: text}}
  b: {path: b.csv, date: day, columns: {v: text}}
  c: {path: c.csv, date: day, columns: {v: text}}
entities:
  user: {universe: SELECT range AS xxid FROM range(24)}
runs: {partitions: 2}
tags: {a: {template: a}, b: {template: b}, c: {template: c}}
audiences: {a_not_b: a - b}
`
)

var (
	modelTags = []string{"a", "b", "c"}
	modelSets = []string{"a", "b", "c", "a_not_b"}
)

func modelDay(number int) time.Time { return time.Date(2024, 3, 1+number, 0, 0, 0, 0, time.UTC) }

// modelSource is the file behind one tag. Its state is "sound", "short" of its last two days, "spoiled" or "gone".
type modelSource struct {
	state   string
	edition int
	ids     [modelDays][]string
}

// modelSet is what a run should have of a set: its ids and the edition of its source, or a cause.
type modelSet struct {
	ids     []string
	edition int
	cause   runs.Cause
}

type modelRun struct {
	id        string
	day, rank int
	sets      map[string]modelSet
}

// runModel keeps, beside a project, a plain list of what its runs should hold.
type runModel struct {
	*testing.T
	random    *rand.Rand
	dir       string
	audiences *project.Audiences
	sources   map[string]*modelSource
	published []*modelRun
}

func (m *runModel) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *runModel) rewrite(name, state string) {
	m.Logf("%s is %s", name, state)
	s, rows := m.sources[name], "id,day,v\n"
	s.state, s.edition = state, s.edition+1
	for day := range modelDays {
		s.ids[day] = nil
		for id := range modelIDs {
			if (id == 0 || m.random.IntN(2) == 0) && (state != "short" || day < modelDays-2) {
				s.ids[day] = append(s.ids[day], fmt.Sprint(id))
				rows += fmt.Sprintf("%d,%s,%s\n", id, modelDay(day).Format(time.DateOnly), map[bool]string{true: "x", false: "1"}[state == "spoiled"])
			}
		}
	}
	path := filepath.Join(m.dir, name+".csv")
	if m.must(os.WriteFile(path, []byte(rows), 0o644)); state == "gone" {
		m.must(os.Remove(path))
	}
}

// standing lists the runs, the newest first, without those that a later one of their day has matched in rank.
func (m *runModel) standing() (list []*modelRun) {
	for i, run := range slices.Backward(m.published) {
		if !slices.ContainsFunc(m.published[i+1:], func(later *modelRun) bool { return later.day == run.day && later.rank >= run.rank }) {
			list = append(list, run)
		}
	}
	slices.SortStableFunc(list, func(a, b *modelRun) int { return b.day - a.day })
	return list
}

func (m *runModel) expectTag(name string, day int, asked bool) modelSet {
	s := m.sources[name]
	sound := modelSet{ids: s.ids[day], edition: s.edition}
	switch {
	case !asked:
		sameDay := slices.DeleteFunc(m.standing(), func(run *modelRun) bool { return run.day != day })
		if slices.ContainsFunc(sameDay, func(run *modelRun) bool { return run.sets[name].edition == s.edition }) {
			return sound
		}
		return modelSet{cause: runs.Skipped}
	case s.state == "gone" || s.state == "spoiled":
		return modelSet{cause: runs.Failed}
	case len(s.ids[day]) == 0:
		return modelSet{cause: runs.Late}
	}
	return sound
}

// record checks what a run returned, and adds it to the list.
func (m *runModel) record(day int, tags []string, got *project.AudienceRun, err error) {
	m.Logf("ran day %d with the tags %v: %v", day, tags, err)
	want, causes, computed := &modelRun{day: day, sets: map[string]modelSet{}}, map[runs.Cause]bool{}, false
	for _, name := range modelTags {
		asked := len(tags) == 0 || slices.Contains(tags, name)
		set := m.expectTag(name, day, asked)
		want.sets[name], causes[set.cause], computed = set, true, computed || asked && set.cause == ""
	}
	a, b := want.sets["a"], want.sets["b"]
	want.sets["a_not_b"] = modelSet{ids: without(a.ids, b.ids)}
	for _, cause := range []runs.Cause{runs.Skipped, runs.Late, runs.Failed} {
		if a.cause == cause || b.cause == cause {
			want.sets["a_not_b"] = modelSet{cause: cause}
		}
	}
	if (got != nil) != computed || (err != nil) != (causes[runs.Failed] || causes[runs.Late]) {
		m.Fatalf("got the run %v and the error %v, want %+v", got, err, want)
	}
	if got == nil {
		return
	}
	if want.id = got.ID; len(causes) == 1 {
		want.rank = 2
	} else if causes[runs.Failed] && !causes[runs.Skipped] {
		want.rank = 1
	}
	for name, set := range want.sets {
		if got.Absent[name].Cause != set.cause {
			m.Fatalf("%s is absent as %q, want %q", name, got.Absent[name].Cause, set.cause)
		}
		if before := m.lastBefore(want, name); set.cause == "" && before != nil && before.day < day {
			if baseline := got.Sets[name].Baseline; baseline == nil || int(*baseline) != len(before.sets[name].ids) {
				m.Fatalf("the size of %s is not compared with that in %+v", name, before)
			}
		}
	}
	m.published = append(m.published, want)
}

func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}

// lastBefore returns the last run of an earlier day that had a set, or else the last such one before a run on its day.
func (m *runModel) lastBefore(run *modelRun, name string) *modelRun {
	var earlier, same *modelRun
	passed := false
	for _, other := range m.published {
		switch passed = passed || other == run; {
		case other.sets[name].cause != "":
		case other.day < run.day && (earlier == nil || other.day >= earlier.day):
			earlier = other
		case other.day == run.day && !passed:
			same = other
		}
	}
	return cmp.Or(earlier, same)
}

func (m *runModel) prune(keep int) {
	m.Logf("prune to %d", keep)
	_, err := m.audiences.Prune(m.Context(), keep)
	m.must(err)
	standing, all := m.standing(), m.published
	m.published = slices.DeleteFunc(slices.Clone(all), func(run *modelRun) bool {
		later := map[int]bool{}
		for _, other := range all {
			if other.day > run.day && other.rank >= run.rank {
				later[other.day] = true
			}
		}
		return run != all[len(all)-1] && (!slices.Contains(standing, run) || len(later) >= keep)
	})
}

// answering returns the run that should answer for a set on a day, or for -1 now.
func (m *runModel) answering(name string, day int) *modelRun {
	failedOn := -1
	for _, run := range m.standing() {
		switch cause := run.sets[name].cause; {
		case day >= 0 && run.day != day || run.day < failedOn:
		case cause == "":
			return run
		case cause == runs.Failed:
			failedOn = run.day
		}
	}
	return nil
}

func (m *runModel) ids(members *runs.Members) (ids []string) {
	rows, err := members.Rows(m.Context())
	m.must(err)
	for row := range rows.All {
		ids = append(ids, row.ID.String())
	}
	return ids
}

func (m *runModel) check(day int) {
	date := ""
	if day >= 0 {
		date = modelDay(day).Format(time.DateOnly)
	}
	run, openErr := m.audiences.Open(m.Context(), date)
	for _, name := range modelSets {
		want := m.answering(name, day)
		if want == nil && errors.Is(openErr, runs.ErrNoRun) {
			continue
		}
		m.must(openErr)
		selection, err := m.audiences.Select(m.Context(), run, name)
		if _, absent := errors.AsType[*runs.AbsentError](err); want == nil && absent {
			continue
		}
		if m.must(err); want == nil || selection.Run.ID != want.id {
			m.Fatalf("%s for %q is answered by %s, want %+v", name, date, selection.Run.ID, want)
		}
		members, err := selection.Members(m.Context())
		if m.must(err); !slices.Equal(m.ids(members), want.sets[name].ids) {
			m.Fatalf("%s for %q has %v, want %v", name, date, m.ids(members), want.sets[name].ids)
		}
		changes, err := selection.Changes(m.Context(), "")
		before := m.lastBefore(want, name)
		if before == nil && errors.Is(err, runs.ErrNoRun) {
			continue
		}
		if m.must(err); before == nil || !slices.Equal(m.ids(changes.Left), without(before.sets[name].ids, want.sets[name].ids)) {
			m.Fatalf("%s for %q is compared with %s, want %+v", name, date, changes.Since.ID, before)
		}
	}
}

func (m *runModel) step() {
	day, tag := m.random.IntN(modelDays), modelTags[m.random.IntN(len(modelTags))]
	options := profiling.Options{Day: modelDay(day)}
	if m.random.IntN(3) == 0 {
		options.Tags = []string{tag}
	}
	switch choice := m.random.IntN(10); {
	case choice < 3:
		m.rewrite(tag, []string{"sound", "sound", "sound", "sound", "short", "spoiled", "gone"}[m.random.IntN(7)])
	case choice < 8:
		run, err := m.audiences.Run(m.Context(), pipelines.Runner{}, options)
		m.record(day, options.Tags, run, err)
	case choice < 9:
		results, err := m.audiences.Backfill(m.Context(), pipelines.Runner{}, options, modelDay(min(day+2, modelDays-1)))
		m.must(err)
		for run, err := range results {
			m.record(day, options.Tags, run, err)
			day++
		}
	default:
		m.prune(1 + m.random.IntN(3))
	}
}

func TestRunsOfAnyExtentAnswerAsAModelDoes(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := &runModel{T: t, random: rand.New(rand.NewPCG(seed, 1)), sources: map[string]*modelSource{}}
			files := map[string]string{"winnow.yaml": modelDefinitions}
			for _, name := range modelTags {
				files["templates/"+name+".sql"] = "SELECT id AS xxid FROM " + name + " WHERE day = ${stat_date} AND v::INT > 0"
			}
			m.dir = testenv.WriteFiles(t, files)
			for _, name := range modelTags {
				m.sources[name] = &modelSource{}
				m.rewrite(name, "sound")
			}
			p, err := project.Open(m.dir, progress.Discard{})
			m.must(err)
			m.audiences = p.Audiences
			for range 30 {
				m.step()
				for day := -1; day < modelDays; day++ {
					m.check(day)
				}
			}
		})
	}
}
