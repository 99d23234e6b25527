package profiling

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/profiling/internal/days"
	"github.com/winnow-project/winnow/profiling/internal/events"
	"github.com/winnow-project/winnow/profiling/internal/question"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/progress"
)

// JourneyJob is a planned question: all that workers need besides the files. It survives encoding as JSON.
//
// Its tasks run SQL, and keep or deal out the events (Scan), its shares walk the entities' timelines (Count), and Commit adds them up.
type JourneyJob struct {
	ID string
	// Tasks is how many tasks there are for Scan.
	Tasks int
	// Segments is nil unless the entities are limited or divided.
	Segments *Segments `json:",omitempty"`
	journeyPlan
}

type journeyPlan struct {
	*question.Question
	Limits  warehouse.Limits
	Sources map[string]*source.Source
	Watches []*sourceWatch `json:",omitempty"`
	Shelf   events.Shelf
	People  people
	// Kept is nil if the events come straight from SQL.
	Kept *keptEvents `json:",omitempty"`
	// Entity is that of the question's Scope, which workers lack.
	Entity string
	// unused names the files of kept days that the job makes needless.
	unused []string
}

// Plan finds the sources that a question reads. The job keeps its
// scratch files in the store, whose Lease must be held until it has ended.
func (q *Question) Plan(ctx context.Context, d *Definitions, store *runs.Store, workers int, report progress.Reporter) (_ *JourneyJob, err error) {
	if from, to := q.Scope.From, q.Scope.To; to != "" && from > to {
		return nil, fmt.Errorf("the date range runs backwards, from %s to %s", from, to)
	}
	warehouse.Foresee(ctx, d.Project.Timezone, source.Limits(d.Project))
	names, plain := d.sourcesOfForms(q.bound.Queries)
	if !plain {
		if names, err = q.inspect(ctx, d); err != nil {
			return nil, err
		}
	}
	job := &JourneyJob{ID: publish.NewID(), Tasks: max(workers, 1)}
	job.Question, job.Limits = q.bound, source.Limits(d.Project)
	job.Shelf = events.Shelf{URL: store.URL(), Dir: path.Join(runs.WorkDir, job.ID)}
	if !slices.ContainsFunc(q.bound.Scans, func(scan events.Scan) bool { return scan.PerEntity }) {
		job.Tasks = min(job.Tasks, len(q.bound.Scans))
	}
	if day, set := q.bound.DayNumber(); set {
		job.Watches = d.watchEvents(names, q.bound.Queries, events.Date(day))
	}
	if err := source.Refresh(ctx, d.Project, names); err != nil {
		return nil, err
	}
	list, err := d.erasures(ctx)
	if err != nil {
		return nil, err
	}
	if list.Unfinished { // Kept days may still have them.
		return nil, errUnfinished
	}
	job.Entity, job.People.Erased = q.Scope.Entity, list.Entities
	if job.Sources, err = source.ResolveAll(ctx, d.Project, names, report); err != nil {
		return nil, err
	}
	if err := job.planAliases(ctx, d, store, d.aliasesNeeded(names, q.Scope.Entity), report); err != nil {
		return nil, err
	}
	if err = job.planKept(ctx, d, workers); err == nil && plain && job.Kept == nil {
		_, err = q.inspect(ctx, d)
	}
	return job, err
}

// inspect returns the sources that the queries read, and refuses any that a session would not run.
func (q *Question) inspect(ctx context.Context, d *Definitions) ([]string, error) {
	parser, err := source.Parser(ctx, d.Project)
	if err != nil {
		return nil, err
	}
	defer parser.Close()
	names, _, err := newInspector(parser).sourcesOf(ctx, q.bound.Queries)
	if err != nil {
		return nil, q.bound.At.Errorf("%w", err)
	}
	return names, nil
}

// KeepInProcess lets the stages pass events in memory. Call it only if all of them will run in this process.
func (j *JourneyJob) KeepInProcess() { j.Shelf.InProcess = true }

// Clean deletes what the job's stages passed to each other, and its answer.
func (j *JourneyJob) Clean(ctx context.Context) error { return j.Shelf.Clear(ctx) }

// URLs returns the folder that workers write, and the files that they read.
func (j *JourneyJob) URLs() []string {
	urls := []string{j.Shelf.URL}
	for _, s := range j.Sources {
		urls = append(urls, s.URLs()...)
	}
	return urls
}

// Scanned says what a task wrote. It survives encoding as JSON.
type Scanned struct{ scanned }

type scanned struct {
	events.Written
	// Layers are those that chores have added to kept days, by table.
	Layers map[int][]days.Layer `json:",omitempty"`
}

// Count returns the number of events.
func (s Scanned) Count() int64 { return s.Events }

// Scan does one task. Each attempt writes files of its own, so it can be repeated.
func (j *JourneyJob) Scan(ctx context.Context, task int) (result Scanned, err error) {
	if j.Kept != nil && (task > 0 || len(j.Watches) == 0) {
		return j.doChore(ctx, task-min(len(j.Watches), 1))
	}
	if flags, found := j.watchStored(ctx); found {
		result.Flags = flags
		return result, nil
	}
	session, err := source.Open(ctx, j.Timezone, j.Limits, j.Sources)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	if err := j.People.attach(session); err != nil {
		return result, err
	}
	var flags []string
	for i := 0; task == 0 && i < len(j.Watches); i++ {
		watched, err := j.Watches[i].Run(ctx, session)
		if err != nil {
			return result, err
		}
		flags = append(flags, watched.Flags...)
	}
	if j.Kept == nil {
		const eventsShare = 8 // They are there twice while they are written.
		shelf := j.Shelf
		if shelf.Memory, err = session.Memory(ctx); err != nil {
			return result, err
		}
		shelf.Memory /= eventsShare
		result.Written, err = j.ReadEvents(ctx, events.Scanner{Session: session.Session, Entity: j.Entity, Split: task, Splits: j.Tasks}, shelf)
	}
	result.Flags = flags
	return result, err
}

// Shares deals out the entities, once all tasks have ended.
func (j *JourneyJob) Shares(tasks []Scanned) []JourneyShare {
	all := scanned{Layers: map[int][]days.Layer{}}
	for _, task := range tasks {
		all.Written = all.Plus(task.Written)
		for table, layers := range task.Layers {
			all.Layers[table] = append(all.Layers[table], layers...)
		}
	}
	shares := make([]JourneyShare, events.Shares)
	for i := range shares {
		shares[i] = JourneyShare{Number: i, All: Scanned{all}}
	}
	return shares
}

// Steps returns how many tasks and shares the job has.
func (j *JourneyJob) Steps() int { return j.Tasks + events.Shares }
