// Package scenarios_test runs whole projects: tables, derived cells, builds and deltas together.
package scenarios_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// patience is how often a test looks for the result of background work. Unlike a deadline, it outlasts a suspended machine.
const patience = 4000

// testProject is a project with one table and one index.
type testProject struct {
	testing.TB
	*project.Project
	dir, table, index string
	notices           *notices
	loops             []project.Loop // Of the last call of serve.
}

// object is a row, or the part of one that a write sets.
type object = map[string]any

type notices struct {
	progress.Discard
	mutex sync.Mutex
	text  strings.Builder
}

func (n *notices) Notice(format string, args ...any) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	fmt.Fprintf(&n.text, format+"\n", args...)
}

// take returns the notices since it was last called.
func (n *notices) take() string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	defer n.text.Reset()
	return n.text.String()
}

func openProject(t testing.TB, tableName, indexName string, files map[string]string) *testProject {
	p := &testProject{TB: t, dir: testenv.WriteFiles(t, files), table: tableName, index: indexName, notices: &notices{}}
	p.restart()
	return p
}

func (p *testProject) check(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

// restart forgets all that is in memory, like a new process.
func (p *testProject) restart() {
	var err error
	p.Project, err = project.Open(p.dir, p.notices)
	p.check(err)
}

// another is a second process in the same project.
func (p *testProject) another() *testProject {
	other := *p
	other.restart()
	return &other
}

func (p *testProject) rewrite(files map[string]string) {
	for name, content := range files {
		p.check(os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
	}
	p.restart()
}

func (p *testProject) json(value any) []byte {
	data, err := json.Marshal(value)
	p.check(err)
	return data
}

func (p *testProject) put(row object) {
	p.Helper()
	_, err := p.Tables.PutRow(p.Context(), p.table, p.json(row), nil)
	p.check(err)
}

func (p *testProject) load(options table.LoadOptions, rows ...object) {
	p.Helper()
	var lines []byte
	for _, row := range rows {
		lines = append(append(lines, p.json(row)...), '\n')
	}
	path := filepath.Join(p.TempDir(), "rows.jsonl")
	p.check(os.WriteFile(path, lines, 0o600))
	_, err := p.Tables.Load(p.Context(), project.LoadRequest{Table: p.table, Paths: []string{path}, LoadOptions: options})
	p.check(err)
}

func (p *testProject) build(options project.BuildOptions) *project.Built {
	p.Helper()
	built, err := p.Indexes.Build(p.Context(), p.index, options)
	p.check(err)
	return built
}

func (p *testProject) update() project.IndexUpdate {
	p.Helper()
	update, err := p.Indexes.Update(p.Context(), p.index, "")
	p.check(err)
	return update
}

// withPackage opens the current package at from, or with none given the project's own.
func (p *testProject) withPackage(from string, use func(*index.Package)) {
	p.Helper()
	current, err := p.Indexes.Open(p.Context(), p.index, from)
	p.check(err)
	defer func() { p.check(current.Close()) }()
	use(current)
}

func (p *testProject) documents() map[string]index.Fields {
	all := map[string]index.Fields{}
	p.withPackage("", func(current *index.Package) {
		for document, err := range current.Documents() {
			if p.check(err); all[document.ID] != nil {
				p.Fatalf("document %s is there twice", document.ID)
			}
			all[document.ID] = document.Fields
		}
	})
	return all
}

func (p *testProject) search(request index.Request) (ids []string) {
	p.Helper()
	p.withPackage("", func(current *index.Package) {
		result, err := p.Indexes.Search(p.Context(), current, request)
		p.check(err)
		for _, hit := range result.Hits {
			ids = append(ids, hit.ID)
		}
	})
	return ids
}

// sameAnswers compares totals, hits, scores, fields, highlights and facets. It returns how many requests had hits.
func (p *testProject) sameAnswers(got, want *index.Package, requests []index.Request) (answered int) {
	p.Helper()
	if got.Count() != want.Count() {
		p.Fatalf("%d documents, and a fresh build has %d", got.Count(), want.Count())
	}
	for _, request := range requests {
		a, err := got.Search(p.Context(), request)
		p.check(err)
		b, err := want.Search(p.Context(), request)
		p.check(err)
		if !reflect.DeepEqual(a, b) {
			p.Fatalf("request %s\n  gives %s\n  fresh %s", p.json(request), p.json(a), p.json(b))
		}
		answered += min(len(a.Hits), 1)
	}
	return answered
}

// sameBytes compares the shard files of two full builds by their checksums, which cover every byte.
func (p *testProject) sameBytes(got, want *index.Package) {
	p.Helper()
	describe := func(built *index.Package) (files []string) {
		p.check(built.Verify())
		for _, shard := range built.Manifest.Shards {
			files = append(files, fmt.Sprintf("%d bytes, %016x", shard.Size, shard.Checksum))
		}
		return files
	}
	if a, b := describe(got), describe(want); !reflect.DeepEqual(a, b) {
		p.Fatalf("the shards are\n  %q\nand a cold build's\n  %q", a, b)
	}
}

// serve does what a server does in the background until stop is called. A loop's failures become notices.
func (p *testProject) serve() (stop func()) {
	_, release, err := p.Tables.Hold(p.Context(), p.table)
	p.check(err)
	ctx, cancel := context.WithCancel(p.Context())
	var running sync.WaitGroup
	running.Go(func() {
		err := p.Indexes.Follow(ctx, p.index, func(news indexer.Progress) {
			if news.Err != nil {
				p.Errorf("following: %v", news.Err)
			}
		})
		if err != nil {
			p.Error(err)
		}
	})
	p.loops = p.Loops(p.Tables.Names())
	for _, loop := range p.loops {
		running.Go(func() {
			for err := loop.Run(ctx); err != nil && ctx.Err() == nil; err = loop.Run(ctx) {
				p.notices.Notice("%s: %v", loop.Name, err)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		p.check(release())
	})
	p.Cleanup(stop)
	return stop
}

func (p *testProject) gauge(name, kind string) float64 {
	p.Helper()
	for _, loop := range p.loops {
		if loop.Gauges == nil {
			continue
		}
		for _, gauge := range loop.Gauges(p.Context()) {
			if gauge.Name == name && gauge.Labels["kind"] == kind {
				return gauge.Value
			}
		}
	}
	p.Fatalf("no gauge %s of %s", name, kind)
	return 0
}

// eventually waits until problem returns nothing.
func (p *testProject) eventually(problem func() string) {
	p.Helper()
	for looks := 0; ; time.Sleep(30 * time.Millisecond) {
		found := problem()
		if found == "" {
			return
		}
		if looks++; looks == patience {
			p.Fatal(found)
		}
	}
}
