package project

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/source"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/config"
)

func init() {
	checks = append(checks, func(a *App, ctx context.Context) error { return a.Definitions().Check(ctx, a.Report) })
}

// Definitions returns the project's tags and audiences, with the templates as they are now.
func (a *App) Definitions() *profiling.Definitions {
	definitions := profiling.NewDefinitions(a.Project)
	for name, unsaved := range a.unsaved {
		definitions.Propose(name, unsaved)
	}
	return definitions
}

// RunStore returns the project's audience runs.
func (a *App) RunStore(ctx context.Context) (*runs.Store, error) {
	if path := a.Project.Runs.Path; path != "" {
		return runs.OpenStore(ctx, a.Project.Resolve(path))
	}
	return runs.OpenStore(ctx, a.Project.StatePath("runs"))
}

// OpenWithRun is Open and then OpenRun. With thousands of tags both take a while, so it reads the run from its
// usual place while the project is loading. The App is nil only if that fails.
func OpenWithRun(ctx context.Context, dir string, report progress.Reporter, dayOrID string) (*App, *AudienceRun, error) {
	usual := sync.OnceValues(func() (*AudienceRun, error) {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		return (&App{Project: &config.Project{Dir: dir}}).OpenRun(ctx, dayOrID)
	})
	go usual() //nolint:errcheck // It keeps its result.
	a, err := Open(dir, report)
	if err != nil {
		return nil, nil, err
	}
	if a.Project.Runs.Path != "" {
		run, err := a.OpenRun(ctx, dayOrID)
		return a, run, err
	}
	run, err := usual()
	return a, run, err
}

// ParseDay reads YYYY-MM-DD, and gives yesterday in the project's time zone for "".
func (a *App) ParseDay(text string) (time.Time, error) {
	if text == "" {
		return a.Definitions().Yesterday(), nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, fmt.Errorf("%q is not a day: write it as YYYY-MM-DD", text)
	}
	return day, nil
}

// RunAudiences computes every tag and audience, and publishes them as one run or not at all.
func (a *App) RunAudiences(ctx context.Context, runner pipelines.Runner, options profiling.Options) (*AudienceRun, error) {
	store, err := a.RunStore(ctx)
	if err != nil {
		return nil, err
	}
	release, err := store.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	options.Report = a.Report
	if runner.Name == "" || runner.Name == "direct" { // In one process, DuckDB spreads each query over the cores.
		options.Cores = cmp.Or(runner.Workers, runtime.GOMAXPROCS(0))
	} else {
		options.Splits = runner.Workers
	}
	job, err := a.Definitions().Plan(ctx, store, options)
	if err != nil {
		return nil, a.Project.Locate(err)
	}
	if err := pipelines.RunAudiences(ctx, a.runner(runner), job, a.Report); err != nil {
		return nil, err
	}
	return a.OpenRun(ctx, job.Draft.ID)
}

// RunVersion describes a published run.
type RunVersion struct {
	ID        string    `json:"id"`
	Day       string    `json:"day"`
	Published time.Time `json:"published"`
	Latest    bool      `json:"latest"`
}

// RunVersions lists the published runs from the oldest day to the latest.
func (a *App) RunVersions(ctx context.Context) ([]RunVersion, error) {
	store, err := a.RunStore(ctx)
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

// PruneRuns keeps the last run of each of the latest days, and deletes what only other runs had, and outdated copies of sources.
func (a *App) PruneRuns(ctx context.Context, days int) (catalog.Pruned, error) {
	store, err := a.RunStore(ctx)
	if err != nil {
		return catalog.Pruned{}, err
	}
	pruned, err := store.Prune(ctx, days)
	if err != nil {
		return pruned, err
	}
	if pruned.Busy {
		a.Report.Notice("A run or a delivery is under way, so no file was deleted. Prune again when it has ended.")
		return pruned, nil
	}
	return pruned, source.PruneCopies(ctx, a.Project)
}
