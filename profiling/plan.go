package profiling

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/internal/version"
	"github.com/winnow-project/winnow/profiling/internal/sections"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
)

// Options say what run to plan.
type Options struct {
	Day time.Time
	// Tags, if there are any, are the only tags to compute; an audience stands for its tags.
	// The others are carried over from the day's runs if they are still valid.
	Tags []string
	// KeepGoing makes a run without the sets that fail and those that need them. Otherwise the first fault ends the job.
	KeepGoing bool
	// Listing, if set, is shared with the runs of other days.
	Listing *Listing
	// Backfill says that the runs of later days will follow at once.
	Backfill bool
	// Force reuses nothing from earlier runs, not even their dictionaries. With Tags, it applies to those alone.
	Force bool
	// Unmerged runs one query for each tag.
	Unmerged bool
	// Splits is how many tasks share a template that is declared per-entity.
	Splits int
	// Cores is how many tasks can run at once in a process, or 0 for one a core.
	Cores  int
	Report progress.Reporter

	// visit is the URL of the project's store, for a run that has only some of the project's tags.
	// It reads that store's kept days, and leaves them as they are.
	visit string
}

type planner struct {
	*Definitions
	Options
	job *Job

	base     *runs.Manifest   // nil if there is nothing to build on
	sameDay  []*runs.Manifest // the runs that answer for this day
	faults   []Fault          // that earlier plans have met
	erased   int              // how many ids have been
	reusable map[string]storedSet
	files    map[string][]filereader.File // by source
	// aliases holds a function for each entity, which gives the run its aliases once.
	aliases map[string]func() (aliasRecipe, error)
}

// storedSet is a set of an earlier run.
type storedSet struct {
	*runs.Set
	files    []string
	universe string // the key of the universe against which it was counted
}

func (d *Definitions) plan(ctx context.Context, store *runs.Store, options Options, faults []Fault) (*Job, error) {
	if len(d.Project.Tags) == 0 {
		return nil, errors.New("the project has no tags: add one under `tags`")
	}
	if options.Report == nil {
		options.Report = progress.Discard{}
	}
	manifest := &runs.Manifest{
		Format: runs.Format, ID: publish.NewID(), Day: options.Day.Format(time.DateOnly), Started: time.Now().UTC(),
		Timezone: d.Project.Location.String(),
		Sources:  map[string]*runs.Source{}, Entities: map[string]*runs.Entity{}, Sets: map[string]*runs.Set{},
		Readings: map[string]*runs.Reading{}, Deliveries: d.deliveryEntities(), RecallDays: d.longestRecall(), DraftOf: options.visit,
	}
	warehouse.Foresee(ctx, d.Project.Timezone, source.Limits(d.Project))
	job, err := newJob(ctx, store)
	if err != nil {
		return nil, err
	}
	job.Manifest, job.jobPlan = manifest, jobPlan{
		Timezone: d.Project.Location.String(), Limits: source.Limits(d.Project),
		Sources: map[string]*source.Source{}, Entities: map[string]*entityWork{}, KeepGoing: options.KeepGoing,
	}
	p := &planner{Definitions: d, Options: options, faults: faults, job: job, reusable: map[string]storedSet{}, files: map[string][]filereader.File{}}
	p.aliases = map[string]func() (aliasRecipe, error){}
	audiences, audienceFaults := d.sortedAudiences()
	if err := errors.Join(d.validate(), audienceFaults); err != nil {
		_, recipeFaults := d.recipes(options.Day)
		return nil, errors.Join(recipeFaults, err)
	}
	if err := p.keepOutErased(ctx); err != nil {
		return nil, err
	}
	history, err := store.History(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.recall(ctx, history); err != nil {
		return nil, err
	}
	recipes, err := p.choose(ctx)
	if err != nil {
		return nil, err
	}
	watches, err := p.watches(recipes)
	if err != nil {
		return nil, err
	}
	var pending, reused []*recipe
	for _, r := range recipes {
		if p.addRecipe(r) {
			reused = append(reused, r)
		} else {
			pending = append(pending, r)
		}
	}
	p.addClaims()
	p.recallFor(ctx, audiences)
	audiences = slices.DeleteFunc(audiences, func(a *audience) bool { return !p.addAudience(a) })
	if err := p.addTasks(ctx, watches, pending, reused); err != nil {
		return nil, err
	}
	for name := range manifest.Sources {
		if err := p.digestFiles(ctx, name); err != nil {
			return nil, sourceFault(name, err)
		}
	}
	if err := p.planMembers(ctx, audiences); err != nil {
		return nil, err
	}
	p.planExclusions(audiences)
	p.addIdleWork(manifest.Sets[manifest.Names(runs.Tag)[0]].Entity)
	return p.job, p.setBaselines(ctx, history)
}

// recall learns the sets of the run that was published last, and of those that answer for this day.
func (p *planner) recall(ctx context.Context, history runs.History) error {
	p.job.Base = history.LastPublished()
	if p.job.Base == "" || p.Force && len(p.Tags) == 0 {
		return nil
	}
	earlier := []string{p.job.Base}
	for _, v := range history.Candidates(p.job.Manifest.Day) {
		if v.ID != p.job.Base {
			earlier = append(earlier, v.ID)
		}
	}
	for _, id := range earlier {
		run, err := p.job.store.Open(ctx, id)
		if err != nil {
			return err
		}
		p.base = cmp.Or(p.base, run.Manifest)
		if run.Day == p.job.Manifest.Day {
			p.sameDay = append(p.sameDay, run.Manifest)
		}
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
	set := &runs.Set{Kind: r.kind, Entity: r.entity, To: r.to, Group: r.group, Sources: r.sources, Definition: r.definition(p.Project, r.sources)}
	set.Key, set.Attributes = p.key(r, set.Definition), r.attributes()
	if r.kind == runs.Relation {
		return p.addRelation(r.name, set, r.forced)
	}
	return p.addSet(r.name, set, r.forced)
}

func (p *planner) key(r *recipe, definition string) string {
	key := []any{definition, version.Release, runs.Format}
	for _, name := range r.sources {
		key = append(key, p.job.Manifest.Sources[name].Key)
	}
	if p.erased > 0 && r.kind == runs.Relation { // An id on one side goes with its last pair.
		key = append(key, p.erased)
	}
	if r.volatile {
		key = append(key, cmp.Or(r.computedBy, p.job.Manifest.ID), r.name)
	}
	return digest(key...)
}

func (p *planner) addAudience(a *audience) (added bool) {
	if omitIfLacking(p.job.Manifest, a) {
		return false
	}
	set := &runs.Set{Kind: runs.Audience, Entity: a.entity, Definition: a.node.String(), Recall: a.recall}
	key := []any{set.Definition}
	if p.erased > 0 { // Who is left may change who else is in it, as under top.
		key = append(key, p.erased)
	}
	if a.recall != nil { // Who the ids in a history are depends on the aliases.
		key = append(key, a.recall, p.entity(a.entity).Aliases)
	}
	for _, entity := range p.job.Manifest.Complemented(a.node) {
		key = append(key, universeKey(p.job.Manifest, entity))
	}
	for _, use := range a.node.Uses() {
		key = append(key, p.job.Manifest.Sets[use.Name].Key)
	}
	set.Key = digest(key...)
	if !p.addSet(a.name, set, p.Force) {
		p.planAudience(a)
	}
	return true
}

// addSet puts a set in the manifest: the stored one with its key, or else one to compute. A universe comes before its tags.
func (p *planner) addSet(name string, set *runs.Set, forced bool) (reused bool) {
	manifest, entity := p.job.Manifest, p.entity(set.Entity)
	manifest.Sets[name] = set
	stored, reused := p.reusable[entity.Lineage+set.Key]
	if reused = reused && !forced; reused {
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
