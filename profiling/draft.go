package profiling

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

// Draft computes only what an expression needs, in this process, and publishes it in a store
// that is kept apart from the project's runs. It is how a definition is tried before a run.
func (d *Definitions) Draft(ctx context.Context, store *runs.Store, node *expr.Node, day time.Time) (*runs.Run, error) {
	needed, err := d.neededBy(node)
	if err != nil {
		return nil, err
	}
	job, err := needed.Plan(ctx, store, Options{Day: day})
	if err != nil {
		return nil, err
	}
	for _, set := range job.Draft.Sets {
		set.Baseline = nil // The previous draft is nothing to judge a size by.
	}
	worker := &Worker{Job: job}
	defer worker.Close()
	defer func() { _ = job.Clean(context.WithoutCancel(ctx)) }() // Pruning takes what is left.
	fragments, err := inParallel(ctx, len(job.Tasks), worker.Run)
	if err != nil {
		return nil, err
	}
	shares, err := job.Shares(fragments)
	if err != nil {
		return nil, err
	}
	parts, err := inParallel(ctx, len(shares), func(ctx context.Context, i int) (Part, error) { return job.Combine(ctx, shares[i]) })
	if err != nil {
		return nil, err
	}
	if err := job.Commit(ctx, parts); err != nil {
		return nil, err
	}
	return store.Open(ctx, job.Draft.ID)
}

// neededBy returns the definitions without the tags, audiences and universes that an expression does not use.
func (d *Definitions) neededBy(node *expr.Node) (*Definitions, error) {
	uses, err := runs.Expand(node, d.Expression)
	if err != nil {
		return nil, err
	}
	project := *d.Project
	project.Tags, project.Audiences, project.Entities = map[string]config.Tag{}, map[string]string{}, map[string]config.Entity{}
	for name := range d.Project.Entities {
		project.Entities[name] = config.Entity{}
	}
	for _, use := range uses {
		tag, isTag := d.Project.Tags[use.Name]
		if expression, isAudience := d.Project.Audiences[use.Name]; isAudience {
			project.Audiences[use.Name] = expression
		} else if !isTag {
			return nil, d.unknownSet(use.Name)
		} else {
			project.Tags[use.Name] = tag
			if entity, err := d.Entity(tag.Entity); err == nil && d.hasUniverse(entity) { // Planning reports a wrong entity.
				project.Entities[entity] = d.Project.Entities[entity]
			}
		}
	}
	return NewDefinitions(&project), nil
}

func inParallel[T any](ctx context.Context, count int, work func(context.Context, int) (T, error)) ([]T, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	results := make([]T, count)
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = work(ctx, i)
			return err
		})
	}
	return results, group.Wait()
}
