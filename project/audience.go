package project

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/schema/catalog"
)

// Audiences computes a project's tags and audiences, and reads their published runs.
type Audiences struct {
	setup
	// unsaved holds templates that stand in for their files while an edit is tried out.
	unsaved map[string]*profiling.Template

	listSets sync.Once
	setList  []ListedSet
}

// Definitions returns the project's tags and audiences, with the templates as they are now.
func (a *Audiences) Definitions() *profiling.Definitions {
	definitions := profiling.NewDefinitions(a.config)
	for name, unsaved := range a.unsaved {
		definitions.Propose(name, unsaved)
	}
	return definitions
}

// Store returns the project's audience runs.
func (a *Audiences) Store(ctx context.Context) (*runs.Store, error) {
	if path := a.config.Runs.Path; path != "" {
		return runs.OpenStore(ctx, a.config.Resolve(path))
	}
	return runs.OpenStore(ctx, a.config.StatePath("runs"))
}

// ParseDay reads YYYY-MM-DD, and gives yesterday in the project's time zone for "".
func (a *Audiences) ParseDay(text string) (time.Time, error) {
	if text == "" {
		return a.Definitions().Yesterday(), nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, fmt.Errorf("%q is not a day: write it as YYYY-MM-DD", text)
	}
	return day, nil
}

// Run computes every tag and audience, and publishes them as one run or not at all.
func (a *Audiences) Run(ctx context.Context, runner pipelines.Runner, options profiling.Options) (*AudienceRun, error) {
	store, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	release, err := store.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	options.Report = a.report
	if runner.Name == "" || runner.Name == "direct" { // In one process, DuckDB spreads each query over the cores.
		options.Cores = cmp.Or(runner.Workers, runtime.GOMAXPROCS(0))
	} else {
		options.Splits = runner.Workers
	}
	job, err := a.Definitions().Plan(ctx, store, options)
	if err != nil {
		return nil, a.config.Locate(err)
	}
	if err := pipelines.RunAudiences(ctx, a.runner(runner), job, a.report); err != nil {
		return nil, err
	}
	return a.Open(ctx, job.Manifest.ID)
}

// RunVersion describes a published run.
type RunVersion struct {
	ID        string    `json:"id"`
	Day       string    `json:"day"`
	Published time.Time `json:"published"`
	Latest    bool      `json:"latest"`
}

// Versions lists the published runs from the oldest day to the latest.
func (a *Audiences) Versions(ctx context.Context) ([]RunVersion, error) {
	store, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	history, err := store.History(ctx)
	versions := []RunVersion{}
	for i, v := range history.ByDay() {
		versions = append(versions, RunVersion{v.ID, v.Order, v.Published, i == len(history)-1})
	}
	return versions, err
}

// Prune keeps the last run of each of the latest days, and deletes what only other runs had, and outdated copies of sources.
func (a *Audiences) Prune(ctx context.Context, days int) (catalog.Pruned, error) {
	store, err := a.Store(ctx)
	if err != nil {
		return catalog.Pruned{}, err
	}
	pruned, err := store.Prune(ctx, days)
	if err != nil {
		return pruned, err
	}
	if pruned.Busy {
		a.report.Notice("A run or a delivery is under way, so no file was deleted. Prune again when it has ended.")
		return pruned, nil
	}
	return pruned, a.Definitions().PruneCopies(ctx)
}
