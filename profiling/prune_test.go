package profiling_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/internal/sections"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

// onDisk returns the content of all files in some folders.
func onDisk(t *testing.T, dirs ...string) string {
	t.Helper()
	var all strings.Builder
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				all.Write(must(os.ReadFile(path)))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

func (p *testProject) prune(days int) {
	p.Helper()
	must(must(project.Open(p.dir, progress.Discard{})).Audiences.Prune(p.Context(), days))
}

const people = `
sources: {people: {path: %s}, fixed: {path: fixed.csv}}
tags:
  mail: {template: mail, params: {least: 0}}
  dear: {template: mail, params: {least: 5}}
  by_mail: {template: mail, params: {least: 0}, group: true}
  fixed: {template: fixed}
runs: {partitions: 2, path: %s}
`

func newPeople(t *testing.T, source, store string) *testProject {
	return newProject(t, files{
		"fixed.csv":           "id,n\nalways,1\n",
		"templates/mail.sql":  "SELECT id AS xxid, mail AS p FROM people WHERE n >= ${least}",
		"templates/fixed.sql": "SELECT id AS xxid FROM fixed",
		"winnow.yaml":         fmt.Sprintf(people, source, store),
	})
}

// peopleFile has a title, which makes Winnow keep a tidy copy.
func peopleFile(present []int) string {
	text := "Our people\n\nid,mail,n\n"
	for _, n := range present {
		text += fmt.Sprintf("id%03d,mail%03[1]d@example.com,%d\n", n, n%10)
	}
	return text
}

func TestPruningLeavesOnlyWhatKeptRunsHave(t *testing.T) {
	t.Parallel()
	const population, kept = 60, 2
	p, random := newPeople(t, "people.csv", "runs"), rand.New(rand.NewPCG(5, 5))
	var days [][]int
	for day := range 10 {
		present := random.Perm(population)[:8]
		slices.Sort(present)
		days = append(days, present)
		p.write("people.csv", peopleFile(present))
		p.runWith(profiling.Options{Day: march10.AddDate(0, 0, day)})
		p.prune(kept)

		disk := onDisk(t, filepath.Join(p.dir, "runs"), filepath.Join(p.dir, ".winnow"))
		recent := days[max(len(days)-kept, 0):]
		for n := range population {
			for _, text := range []string{fmt.Sprintf("id%03d", n), fmt.Sprintf("mail%03d@", n)} {
				if want := slices.Contains(slices.Concat(recent...), n); strings.Contains(disk, text) != want {
					t.Fatalf("day %d: %s is in a kept run: %t, but on disk: %t", day, text, want, !want)
				}
			}
		}
		var members []*runs.Members
		for i, present := range recent {
			run := must(p.store.Open(t.Context(), asDate(march10.AddDate(0, 0, day+1-len(recent)+i))))
			var want []string
			for _, n := range present {
				want = append(want, fmt.Sprintf("id%03d=mail%03[1]d@example.com=mail%03[1]d@example.com", n))
			}
			p.want(run, "mail", strings.Join(want, " "), "mail", "by_mail")
			p.want(run, "fixed", "always")
			members = append(members, must(run.Evaluate(t.Context(), expr.Named("mail"))))
		}
		stayed := slices.DeleteFunc(slices.Clone(present), func(n int) bool { return !slices.Contains(recent[0], n) })
		if got := must(members[0].Overlap(t.Context(), members[len(members)-1])); got != uint64(len(stayed)) {
			t.Errorf("day %d: %d stayed, want %d", day, got, len(stayed))
		}
	}
	numbers, latest := 0, must(p.store.Open(t.Context(), ""))
	for partition := range 2 {
		numbers += must(sections.ReadDictionary(t.Context(), must(blob.Open(t.Context(), p.store.URL())), latest.Entities["user"].Dictionary[partition])).Len()
	}
	if numbers > population/2 {
		t.Errorf("the dictionaries have grown to %d numbers", numbers)
	}
}

func TestPruningTakesADeletedTagOutOfASharedScan(t *testing.T) {
	t.Parallel()
	p := newPeople(t, "people.csv", "runs")
	p.write("people.csv", peopleFile([]int{1, 7}))
	first := p.run()
	p.edit("winnow.yaml", "  mail: {template: mail, params: {least: 0}}\n", "")
	p.edit("winnow.yaml", "  by_mail: {template: mail, params: {least: 0}, group: true}\n", "")
	second := p.run()
	p.wantComputed(second, "")
	p.prune(1)
	if disk := onDisk(t, filepath.Join(p.dir, "runs")); strings.Contains(disk, "001@") || strings.Contains(disk, "id001") {
		t.Error("a row of the deleted tags is still stored")
	}
	p.want(must(p.store.Open(t.Context(), "")), "dear", "id007=mail007@example.com", "dear")
	_, err := first.Evaluate(t.Context(), expr.Named("mail"))
	p.wantError(err, "the run has been pruned")
}

func TestPruningDropsOutdatedDownloads(t *testing.T) {
	bucket, cache := blobtest.GCS(t), t.TempDir()
	t.Setenv(blob.CacheDirVariable, cache)
	p := newPeople(t, bucket+"/people.csv", bucket+"/runs")
	p.store = must(runs.OpenStore(t.Context(), bucket+"/runs"))
	for _, present := range [][]int{{1, 2}, {2, 3}} {
		if err := blob.WriteFile(t.Context(), must(blob.Open(t.Context(), bucket)), "people.csv", []byte(peopleFile(present))); err != nil {
			t.Fatal(err)
		}
		p.members(p.run(), "mail", "mail")
	}
	p.prune(1)
	disk := onDisk(t, cache, filepath.Join(p.dir, ".winnow"))
	if current, outdated := strings.Contains(disk, "id003,mail003@"), strings.Contains(disk, "id001"); !current || outdated {
		t.Errorf("the cache has the current file: %t, and the outdated id: %t", current, outdated)
	}
}
