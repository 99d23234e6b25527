package project_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

const buildRows = 3000

// buildProject is a loaded table of several ranges, with skewed ids, and an index over it.
type buildProject struct {
	*project.Project
	t *testing.T
}

func buildRowsText(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	words := strings.Fields("running dogs the cat 周末 城市图书馆 新馆 ＲＴＸ4090 🐱 état")
	rows := make([]string, buildRows)
	for i := range rows {
		title := make([]string, random.IntN(12))
		for j := range title {
			title[j] = words[random.IntN(len(words))]
		}
		rows[i] = fmt.Sprintf(`{"id": %d, "title": %q, "views": %d, "note": "n"}`, i*i*i*i*i, strings.Join(title, " "), random.IntN(100))
	}
	return rows
}

func newBuildProject(t *testing.T, rows []string) buildProject {
	t.Helper()
	p, err := project.Open(testenv.WriteFiles(t, map[string]string{
		"film.proto": `syntax = "proto3"; message Film { int64 id = 1; string title = 2; int64 views = 3; string note = 4; }`,
		"rows.jsonl": strings.Join(rows, "\n"),
		"winnow.yaml": `tables:
  film: {proto: film.proto, message: Film, id: id, range_rows: 500, families: {text: [title], stat: [views], unused: [note]}}
indexes:
  films:
    table: film
    fields:
      title: {type: text, analyzer: chinese}
      stems: {type: text, analyzer: english, from: title}
      views: {type: int}
      band: {type: keyword, from: "views > 50 ? 'high' : 'low'"}
`}), progress.Discard{})
	checkTable(t, err)
	_, err = p.Tables.Load(t.Context(), project.LoadRequest{Table: "film", Paths: []string{p.Config.Resolve("rows.jsonl")}})
	checkTable(t, err)
	return buildProject{p, t}
}

func (p buildProject) export() string {
	p.t.Helper()
	dir := p.t.TempDir()
	_, err := p.Tables.Export(p.t.Context(), "film", dir)
	checkTable(p.t, err)
	return dir
}

func (p buildProject) build(options project.BuildOptions) *project.Built {
	p.t.Helper()
	built, err := p.Indexes.Build(p.t.Context(), "films", options)
	checkTable(p.t, err)
	return built
}

func (p buildProject) put(row string) {
	p.t.Helper()
	_, err := p.Tables.PutRow(p.t.Context(), "film", []byte(row), nil)
	checkTable(p.t, err)
}

// currentShards returns the paths and the bytes of the current package's shards.
func currentShards(t *testing.T, dir string) (paths []string, contents [][]byte) {
	t.Helper()
	current, err := index.Open(dir)
	checkTable(t, err)
	defer current.Close()
	for _, listed := range current.Manifest.Shards {
		path := filepath.Join(dir, listed.Name)
		data, err := os.ReadFile(path)
		checkTable(t, err)
		paths, contents = append(paths, path), append(contents, data)
	}
	return paths, contents
}

func TestShardBytesDependOnTheRowsAlone(t *testing.T) {
	rows := buildRowsText(1)
	first := newBuildProject(t, rows)
	_, want := currentShards(t, first.build(project.BuildOptions{Runner: pipelines.Runner{Workers: 1}}).URL)
	if len(want) < buildRows/500 {
		t.Fatalf("only %d shards", len(want))
	}

	// The same rows by another road: in reverse, some by put, and one more that is deleted again.
	slices.Reverse(rows)
	second := newBuildProject(t, append(slices.Clone(rows[3:]), `{"id": 5, "title": "gone"}`))
	for _, row := range rows[:3] {
		second.put(row)
	}
	_, err := second.Tables.DeleteRow(t.Context(), "film", "5", nil)
	checkTable(t, err)
	snapshot := second.export()
	foreign := t.TempDir()
	files, _ := filepath.Glob(filepath.Join(snapshot, "*.sst"))
	for i, file := range files {
		checkTable(t, os.Link(file, filepath.Join(foreign, fmt.Sprint(i, ".sst"))))
	}
	for name, options := range map[string]project.BuildOptions{
		"three workers":  {Snapshot: snapshot, Runner: pipelines.Runner{Workers: 3}},
		"prism":          {Snapshot: snapshot, Runner: pipelines.Runner{Name: "prism", Workers: 2}},
		"bare SST files": {Snapshot: foreign},
		"a fresh export": {},
	} {
		options.Out = t.TempDir()
		if _, got := currentShards(t, second.build(options).URL); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("%s: %d shards differ from the first build's %d", name, len(got), len(want))
		}
	}
}

func TestARebuildReusesWhatIsUnchangedAndSound(t *testing.T) {
	p := newBuildProject(t, buildRowsText(2))
	first := p.build(project.BuildOptions{})
	paths, want := currentShards(t, first.URL)
	rebuilt := func() int { return first.Shards - int(p.build(project.BuildOptions{}).ReusedShards) }

	p.put(`{"id": 1, "note": "the index does not use this family"}`)
	if n := rebuilt(); n != 0 {
		t.Errorf("an unused family: %d shards rebuilt", n)
	}
	damaged := bytes.Clone(want[1])
	damaged[len(damaged)/2] ^= 1
	checkTable(t, os.WriteFile(paths[1], damaged, 0o644))
	checkTable(t, os.Remove(paths[2]))
	if n := rebuilt(); n != 2 {
		t.Errorf("one damaged and one missing: %d shards rebuilt", n)
	}
	if _, got := currentShards(t, first.URL); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Error("the repaired shards differ")
	}
	p.put(`{"id": 1, "views": 1000}`)
	if n := rebuilt(); n != 1 {
		t.Errorf("one changed row: %d shards rebuilt", n)
	}
}

func TestADamagedSnapshotFailsTheBuildAndChangesNothing(t *testing.T) {
	p := newBuildProject(t, buildRowsText(3))
	good := p.export()
	out := p.build(project.BuildOptions{Snapshot: good, Out: t.TempDir()}).URL
	before, err := os.ReadFile(filepath.Join(out, "CATALOG.json"))
	checkTable(t, err)
	checkTable(t, os.RemoveAll(filepath.Join(out, "shards"))) // So that the snapshot is read again.
	for how, damage := range map[string]func(path string, data []byte) error{
		"missing": func(path string, _ []byte) error { return os.Remove(path) },
		"cut":     func(path string, data []byte) error { return os.WriteFile(path, data[:len(data)/2], 0o644) },
		"flipped": func(path string, data []byte) error {
			data[20] ^= 1
			return os.WriteFile(path, data, 0o644)
		},
	} {
		snapshot := t.TempDir()
		checkTable(t, os.CopyFS(snapshot, os.DirFS(good)))
		files, _ := fs.Glob(os.DirFS(snapshot), "*.sst")
		path := filepath.Join(snapshot, files[len(files)/2])
		data, err := os.ReadFile(path)
		checkTable(t, err)
		checkTable(t, damage(path, data))
		_, err = p.Indexes.Build(t.Context(), "films", project.BuildOptions{Snapshot: snapshot, Out: out})
		if err == nil || !strings.Contains(err.Error(), filepath.Base(path)) {
			t.Errorf("%s %s: got %v", how, path, err)
		}
		if after, _ := os.ReadFile(filepath.Join(out, "CATALOG.json")); !bytes.Equal(after, before) {
			t.Errorf("%s: the catalog changed", how)
		}
		checkTable(t, os.RemoveAll(filepath.Join(out, "shards")))
	}
}

func TestRacingBuildsAndPrunesLeaveTheNewestRowsWhole(t *testing.T) {
	p := newBuildProject(t, buildRowsText(4))
	var racers sync.WaitGroup
	const builds = 4
	for i := range builds {
		p.put(fmt.Sprintf(`{"id": %d, "title": "added"}`, 2+i))
		snapshot := p.export()
		racers.Go(func() {
			if _, err := p.Indexes.Build(t.Context(), "films", project.BuildOptions{Snapshot: snapshot}); err != nil && !errors.Is(err, indexer.ErrSuperseded) {
				t.Error(err)
			}
			if _, err := p.Indexes.Prune(t.Context(), "films", "", 0); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	current, err := p.Indexes.Open(t.Context(), "films", "")
	checkTable(t, err)
	defer current.Close()
	checkTable(t, current.Verify())
	if current.Count() != buildRows+builds {
		t.Errorf("got %d documents", current.Count())
	}
}
