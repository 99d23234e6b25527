// Package project is what Winnow can do with a project. The CLI, the HTTP API and the console all call it.
package project

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow-project/winnow/internal/refs"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/template"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

// App is one project. Its methods are safe for concurrent use.
type App struct {
	Project *config.Project
	Report  progress.Reporter

	tables *refs.Pool[string, *sharedTable]
	stores *sharedStores

	findUsers sync.Once
	usedBy    map[Reference]Users

	listSets sync.Once
	setList  []ListedSet

	// proposed is the project that the last edit would make, and so most likely the next.
	proposed atomic.Pointer[config.Project]
	// unsaved holds templates that stand in for their files while an edit is tried out.
	unsaved map[string]*template.Template
}

// Open loads the project in dir.
func Open(dir string, report progress.Reporter) (*App, error) { return open(dir, report) }

// Reopen returns a new App for the project as it is now.
func (a *App) Reopen() (*App, error) {
	next, err := open(a.Project.Dir, a.Report, a.Project, a.proposed.Load())
	if err != nil {
		return nil, err
	}
	next.stores = a.stores
	return next, nil
}

func open(dir string, report progress.Reporter, known ...*config.Project) (*App, error) {
	project, err := config.Load(dir, known...)
	if err != nil {
		return nil, err
	}
	return &App{Project: project, Report: report, tables: &refs.Pool[string, *sharedTable]{}, stores: &sharedStores{}}, nil
}

// Schema compiles a table's schema.
func (a *App) Schema(ctx context.Context, table string) (*schema.Table, error) {
	declared, err := config.Lookup("table", a.Project.Tables, table)
	if err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(ctx, a.Project.Dir, table, declared)
	if err == nil && compiled.Spec.Layout != nil {
		compiled.Spec.Layout.TimeZone = a.Project.Timezone
	}
	return compiled, a.Project.Locate(err)
}

// checks holds each area's part of Check, added by the file that implements the area.
var checks = []func(*App, context.Context) error{(*App).checkTables}

// Check validates the whole project without running it, and returns every problem that it finds.
func (a *App) Check(ctx context.Context) error {
	var problems []error
	for _, check := range checks {
		problems = append(problems, check(a, ctx))
	}
	return a.Project.Locate(profiling.OncePerCause(errors.Join(problems...)))
}

func (a *App) checkTables(ctx context.Context) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(a.Project.Tables)) {
		_, err := a.Schema(ctx, name)
		problems = append(problems, err, a.Project.CheckStore(name))
	}
	return errors.Join(problems...)
}
