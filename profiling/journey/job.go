package journey

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/internal/events"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/source"
	"github.com/winnow-project/winnow/profiling/warehouse"
	"github.com/winnow-project/winnow/progress"
)

// Job is a planned question: all that workers need besides the files. It survives encoding as JSON.
type Job struct {
	ID string
	*Question
	Limits  warehouse.Limits
	Sources map[string]*source.Source
	Watches []*profiling.Watch `json:",omitempty"`
	// Tasks is how many workers run SQL.
	Tasks int
	// Segments is nil unless the entities are limited or divided.
	Segments *Segments `json:",omitempty"`
	Shelf    events.Shelf
}

// Plan finds the sources that a question reads. The job keeps its
// scratch files in the store, whose Lease must be held until it has ended.
func (q *Question) Plan(ctx context.Context, d *profiling.Definitions, store *runs.Store, workers int, report progress.Reporter) (*Job, error) {
	if from, to := q.Scope.From, q.Scope.To; to != "" && from > to {
		return nil, fmt.Errorf("the date range runs backwards, from %s to %s", from, to)
	}
	names, err := q.sources(ctx, d)
	if err != nil {
		return nil, err
	}
	job := &Job{ID: publish.NewID(), Question: q, Limits: source.Limits(d.Project), Tasks: max(workers, 1)}
	job.Shelf = events.Shelf{URL: store.Folder.URL(), Dir: path.Join(runs.WorkDir, job.ID)}
	if !slices.ContainsFunc(q.Scans, func(scan events.Scan) bool { return scan.PerEntity }) {
		job.Tasks = min(job.Tasks, len(q.Scans))
	}
	if day, set := q.DayNumber(); set {
		job.Watches = d.WatchEvents(names, q.Queries, events.Date(day))
	}
	job.Sources, err = d.ResolveSources(ctx, names, report)
	return job, err
}

func (q *Question) sources(ctx context.Context, d *profiling.Definitions) ([]string, error) {
	parser, err := source.Parser(ctx, d.Project)
	if err != nil {
		return nil, err
	}
	defer parser.Close()
	var names []string
	for _, query := range q.Queries {
		facts, err := parser.Inspect(ctx, query.SQL)
		if err != nil {
			return nil, q.At.Errorf("%w", query.Template.Explain(err))
		}
		names = append(names, facts.Sources...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Check binds the question's templates against their sources without running them.
func (q *Question) Check(ctx context.Context, session *warehouse.Session) error {
	values := profiling.NewValueChecker(session)
	for _, query := range q.Queries {
		if err := values.Check(ctx, query); err != nil {
			return q.At.Errorf("%w", err)
		}
		columns, err := session.Describe(ctx, query.SQL)
		if err == nil {
			_, err = events.CheckColumns(columns)
		}
		if err != nil {
			return q.At.Errorf("%w", query.Template.Explain(err))
		}
	}
	return nil
}

// URLs returns the folder that workers write, and the files that they read.
func (j *Job) URLs() []string {
	urls := []string{j.Shelf.URL}
	for _, s := range j.Sources {
		urls = append(urls, s.URLs()...)
	}
	return urls
}

// Scanned says what a task wrote. It survives encoding as JSON.
type Scanned = events.Written

// Scan does one task. Each attempt writes files of its own, so it can be repeated.
func (j *Job) Scan(ctx context.Context, task int) (written Scanned, err error) {
	session, err := source.Open(ctx, j.Timezone, j.Limits, j.Sources)
	if err != nil {
		return written, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	var flags []string
	for i := 0; task == 0 && i < len(j.Watches); i++ {
		watched, err := j.Watches[i].Run(ctx, session)
		if err != nil {
			return written, err
		}
		flags = append(flags, watched.Flags...)
	}
	written, err = j.ReadEvents(ctx, events.Scanner{Session: session.Session, Split: task, Splits: j.Tasks}, j.Shelf)
	written.Flags = flags
	return written, err
}

// Shares deals out the entities, once all tasks have ended.
func (j *Job) Shares(tasks []Scanned) []Share {
	var all events.Written
	for _, written := range tasks {
		all = all.Plus(written)
	}
	shares := make([]Share, events.Shares)
	for i := range shares {
		shares[i] = Share{Number: i, Written: all}
	}
	return shares
}

// Steps returns how many tasks and shares the job has.
func (j *Job) Steps() int { return j.Tasks + events.Shares }
