package profiling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/profiling/internal/sections"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
)

// Options say what run to plan.
type Options struct {
	Day time.Time
	// Force reuses nothing from earlier runs, not even their dictionaries.
	Force bool
	// Unmerged runs one query for each tag.
	Unmerged bool
	// Splits is how many tasks share a template that is declared per-entity.
	Splits int
	// Cores is how many tasks can run at once, or 0 if that is not known. Batches
	// that would only wait for each other share a pass over their table.
	Cores  int
	Report progress.Reporter
}

type planner struct {
	*Definitions
	Options
	job *Job

	base     *runs.Manifest // nil if there is nothing to build on
	reusable map[string]storedSet
	files    map[string][]filereader.File // by source
}

// storedSet is a set of an earlier run.
type storedSet struct {
	*runs.Set
	files    []string
	universe string // the key of the universe against which it was counted
}

// Plan works out what a run must compute, and what it can take from the
// store's earlier runs. Hold the store's Lease until the job has ended.
func (d *Definitions) Plan(ctx context.Context, store *runs.Store, options Options) (*Job, error) {
	if len(d.Project.Tags) == 0 {
		return nil, errors.New("the project has no tags: add one under `tags`")
	}
	if options.Report == nil {
		options.Report = progress.Discard{}
	}
	manifest := &runs.Manifest{
		Format: runs.Format, ID: publish.NewID(), Day: options.Day.Format(time.DateOnly), Started: time.Now().UTC(),
		Sources: map[string]*runs.Source{}, Entities: map[string]*runs.Entity{}, Sets: map[string]*runs.Set{},
	}
	job, err := newJob(ctx, store)
	if err != nil {
		return nil, err
	}
	job.Manifest, job.jobPlan = manifest, jobPlan{
		Timezone: d.Project.Location.String(), Limits: source.Limits(d.Project),
		Sources: map[string]*source.Source{}, Entities: map[string]*entityWork{},
	}
	p := &planner{Definitions: d, Options: options, job: job, reusable: map[string]storedSet{}, files: map[string][]filereader.File{}}
	audiences, audienceFaults := d.sortedAudiences()
	recipes, recipeFaults := d.recipes(options.Day)
	if err := errors.Join(d.validate(), recipeFaults, audienceFaults); err != nil {
		return nil, err
	}
	if err := p.inspect(ctx, recipes); err != nil {
		return nil, err
	}
	history, err := store.History(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.recall(ctx, history); err != nil {
		return nil, err
	}
	watches, err := p.watches(recipes)
	if err != nil {
		return nil, err
	}
	pending := slices.DeleteFunc(recipes, func(r *recipe) bool { return p.addRecipe(r) })
	for _, a := range audiences {
		p.addAudience(a)
	}
	if err := p.addTasks(ctx, watches, pending); err != nil {
		return nil, err
	}
	for name := range manifest.Sources {
		if err := p.digestFiles(ctx, name); err != nil {
			return nil, err
		}
	}
	if err := p.planMembers(ctx, audiences); err != nil {
		return nil, err
	}
	p.planExclusions(audiences)
	p.addIdleWork(manifest.Sets[manifest.Names(runs.Tag)[0]].Entity)
	return p.job, p.setBaselines(ctx, history)
}

// inspect finds the sources that the recipes read, and the state of their files.
func (p *planner) inspect(ctx context.Context, recipes []*recipe) error {
	parser, err := source.Parser(ctx, p.Project)
	if err != nil {
		return err
	}
	defer parser.Close()
	in := newInspector(parser)
	for _, r := range recipes {
		if err := in.inspect(ctx, r); err != nil {
			return err
		}
		for _, name := range r.sources {
			if p.files[name] != nil {
				continue
			}
			if p.files[name], err = source.List(ctx, p.Project, name); err != nil {
				return err
			}
			p.job.Manifest.Sources[name] = p.record(name, p.files[name])
		}
	}
	return nil
}

// recall learns the sets of the run that was published last, and of the last run of this day.
func (p *planner) recall(ctx context.Context, history runs.History) error {
	p.job.Base = history.LastPublished()
	if p.job.Base == "" || p.Force {
		return nil
	}
	earlier := []string{p.job.Base}
	if v, err := history.Find(p.job.Manifest.Day); err == nil && v.ID != p.job.Base {
		earlier = append(earlier, v.ID)
	}
	for _, id := range earlier {
		run, err := p.job.store.Open(ctx, id)
		if err != nil {
			return err
		}
		p.base = cmp.Or(p.base, run.Manifest)
		for _, set := range run.Sets {
			entity := run.Entities[set.Entity]
			p.reusable[entity.Lineage+set.Key] = storedSet{set, entity.Packs[set.Pack], universeKey(run.Manifest, set.Entity)}
		}
	}
	return nil
}

func universeKey(m *runs.Manifest, entity string) string {
	if universe := m.Sets[runs.UniverseName(entity)]; universe != nil {
		return universe.Key
	}
	return ""
}

// entity returns the manifest's entity, which continues the base's dictionary unless the number of partitions has changed.
func (p *planner) entity(name string) *runs.Entity {
	manifest := p.job.Manifest
	if manifest.Entities[name] == nil {
		partitions := cmp.Or(p.Project.Runs.Partitions, defaultPartitions)
		entity := &runs.Entity{Lineage: manifest.ID, Dictionary: make([]string, partitions), Packs: map[string][]string{}}
		if p.base != nil && p.base.Entities[name] != nil && len(p.base.Entities[name].Dictionary) == partitions {
			entity.Lineage, entity.Dictionary = p.base.Entities[name].Lineage, p.base.Entities[name].Dictionary
		}
		manifest.Entities[name] = entity
	}
	return manifest.Entities[name]
}

func (p *planner) work(entity string) *entityWork {
	if p.job.Entities[entity] == nil {
		p.job.Entities[entity] = &entityWork{Sections: sections.Dictionary + 1}
	}
	return p.job.Entities[entity]
}

func (w *entityWork) newSection() int {
	w.Sections++
	return w.Sections - 1
}

func (p *planner) addRecipe(r *recipe) (reused bool) {
	set := &runs.Set{Kind: r.kind, Entity: r.entity, Group: r.group, Sources: r.sources, Definition: r.definition(p.Project, r.sources)}
	key := []any{set.Definition, version.Release}
	for _, name := range r.sources {
		key = append(key, p.job.Manifest.Sources[name].Key)
	}
	if r.volatile {
		key = append(key, p.job.Manifest.ID, r.name)
	}
	set.Key = digest(key...)
	return p.addSet(r.name, set)
}

func (p *planner) addAudience(a *audience) {
	set := &runs.Set{Kind: runs.Audience, Entity: a.entity, Definition: a.node.String()}
	key := []any{set.Definition}
	if a.node.NeedsUniverse() {
		key = append(key, universeKey(p.job.Manifest, a.entity))
	}
	for _, use := range a.node.Uses() {
		key = append(key, p.job.Manifest.Sets[use.Name].Key)
	}
	set.Key = digest(key...)
	if !p.addSet(a.name, set) {
		work := p.work(a.entity)
		work.Audiences = append(work.Audiences, a.name)
	}
}

// addSet puts a set in the manifest: the stored one with its key, or else one to compute. A universe comes before its tags.
func (p *planner) addSet(name string, set *runs.Set) (reused bool) {
	manifest, entity := p.job.Manifest, p.entity(set.Entity)
	manifest.Sets[name] = set
	stored, reused := p.reusable[entity.Lineage+set.Key]
	if reused {
		*set = *stored.Set
		set.Baseline = nil
		entity.Packs[set.Pack] = stored.files
	} else {
		set.Place = runs.Place{Pack: manifest.ID, Section: p.work(set.Entity).newSection()}
	}
	// With no universe, Outside depends on the other tags.
	universe := universeKey(manifest, set.Entity)
	if !reused || stored.universe != universe || universe == "" && set.Outside > 0 {
		work := p.work(set.Entity)
		work.Count = append(work.Count, name)
	}
	return reused
}

// setBaselines takes each set's size from the run before. Running a day again keeps its baselines, so that it cannot clear a flag.
func (p *planner) setBaselines(ctx context.Context, history runs.History) error {
	manifest := p.job.Manifest
	v, found := history.Before(manifest.Day, manifest.ID)
	if !found {
		return nil
	}
	previous, err := p.job.store.OpenVersion(ctx, v)
	if err != nil && p.Force {
		p.Report.Notice("Sizes are not compared with the previous run: %v", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("read the previous run: %w", err)
	}
	for name, set := range manifest.Sets {
		if old := previous.Sets[name]; old != nil {
			set.Baseline = &old.Count
			if previous.Day == manifest.Day && old.Baseline != nil {
				set.Baseline = old.Baseline
			}
		}
	}
	return nil
}
