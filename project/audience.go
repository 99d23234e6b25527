package project

import (
	"cmp"
	"context"
	"fmt"
	"iter"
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
	return runs.OpenStore(ctx, profiling.NewDefinitions(a.config).StoreURL())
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

// Run computes tags and audiences, and publishes them as one run. If only some fail, it returns both the run,
// which lacks them and what needs them, and their error. If all that it was asked for fail, it publishes nothing.
func (a *Audiences) Run(ctx context.Context, runner pipelines.Runner, options profiling.Options) (*AudienceRun, error) {
	if err := a.Definitions().Refresh(ctx); err != nil {
		return nil, err
	}
	return a.run(ctx, a.Definitions(), runner, options)
}

// MaxBackfillDays is how many days one backfill may have.
const MaxBackfillDays = 3660

// Backfill does a Run for each day from options.Day to last, all with the same templates and the same files of the sources.
// It yields what Run returns, and a day that fails does not stop the later ones.
func (a *Audiences) Backfill(ctx context.Context, runner pipelines.Runner, options profiling.Options, last time.Time) (iter.Seq2[*AudienceRun, error], error) {
	first := options.Day
	if last.Before(first) || !last.Before(first.AddDate(0, 0, MaxBackfillDays)) {
		return nil, fmt.Errorf("a backfill has from 1 to %d days, and cannot go from %s to %s", MaxBackfillDays, first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	if err := a.Definitions().Refresh(ctx); err != nil {
		return nil, err
	}
	return func(yield func(*AudienceRun, error) bool) {
		definitions := a.Definitions()
		options.Listing, options.Backfill = &profiling.Listing{}, true
		for options.Day = first; !options.Day.After(last); options.Day = options.Day.AddDate(0, 0, 1) {
			if !yield(a.run(ctx, definitions, runner, options)) || ctx.Err() != nil {
				return
			}
		}
	}, nil
}

func (a *Audiences) run(ctx context.Context, definitions *profiling.Definitions, runner pipelines.Runner, options profiling.Options) (*AudienceRun, error) {
	store, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = definitions.DropPrivateDownloads(context.WithoutCancel(ctx)) }() // Or else the next run does.
	options.Report, options.KeepGoing = a.report, true
	if runner.Name == "" || runner.Name == "direct" { // In one process, DuckDB spreads each query over the cores.
		options.Cores = cmp.Or(runner.Workers, runtime.GOMAXPROCS(0))
	} else {
		options.Splits = runner.Workers
	}
	job, release, err := a.plan(ctx, definitions, store, options)
	if err != nil {
		return nil, a.config.Locate(err)
	}
	defer release()
	if err := pipelines.RunAudiences(ctx, a.runner(runner), job, a.report); err != nil {
		return nil, err
	}
	run, err := a.Open(ctx, job.Manifest.ID)
	if err != nil {
		return nil, err
	}
	return run, run.Failure()
}

// plan returns a job with the store's lease. It first does any erasing that is due, which needs the store to itself.
func (a *Audiences) plan(ctx context.Context, definitions *profiling.Definitions, store *runs.Store, options profiling.Options) (*profiling.Job, func(), error) {
	if err := definitions.FinishErasure(ctx, a.report); err != nil {
		return nil, nil, err
	}
	release, err := store.Lease(ctx)
	if err != nil {
		return nil, nil, err
	}
	job, err := definitions.Plan(ctx, store, options)
	if err == nil && len(job.NewAliases()) == 0 {
		return job, release, nil
	}
	if release(); err != nil {
		return nil, nil, err
	}
	for entity, ids := range job.NewAliases() {
		a.report.Notice("Erasing new aliases of people who have been erased: %d.", len(ids))
		if _, err := a.erase(ctx, entity, ids, "new aliases"); err != nil {
			return nil, nil, err
		}
	}
	return a.plan(ctx, definitions, store, options)
}

// RunVersion describes a published run.
type RunVersion struct {
	ID        string    `json:"id"`
	Day       string    `json:"day"`
	Published time.Time `json:"published"`
	Latest    bool      `json:"latest"`
	// Extent is runs.Partial or runs.WithFailures, unless the run is complete.
	Extent string `json:"extent,omitempty"`

	revision int // It tells a server that an erasure has changed a run that it holds.
}

// Versions lists the published runs from the oldest day to the latest.
func (a *Audiences) Versions(ctx context.Context) ([]RunVersion, error) {
	store, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	history, err := store.History(ctx)
	versions := []RunVersion{}
	latest, _ := history.Find("") // It fails only if there are none.
	for _, v := range history.ByDay() {
		versions = append(versions, RunVersion{v.ID, v.Order, v.Published, v.ID == latest.ID, v.Extent, v.Revision})
	}
	return versions, err
}

// LatestRun returns the latest of some versions, or nil if there are none.
func LatestRun(versions []RunVersion) *RunVersion {
	for i := range versions {
		if versions[i].Latest {
			return &versions[i]
		}
	}
	return nil
}

// Prune keeps the runs that answer for the latest days, and deletes what only other runs had, and outdated copies of sources.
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
	return pruned, a.Definitions().PruneCopies(ctx, store)
}
