package profiling

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/winnow-project/winnow/profiling/ids"
	"github.com/winnow-project/winnow/profiling/merge"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/source"
)

// Fragment describes the result of a task. Its file has a section of rows for
// each partition, and then one with the members of a grouped tag.
type Fragment struct {
	Task    int
	File    string   `json:",omitempty"`
	Output  bool     `json:",omitempty"` // the template returns p
	Dropped []uint64 `json:",omitempty"` // for each set
	Rows    int64    `json:",omitempty"` // that the queries returned
	Queries int      `json:",omitempty"`
}

// Worker runs a job's tasks, any number at once, in one SQL session that starts with the first.
type Worker struct {
	*Job
	opening sync.Mutex
	session *source.Session
}

// Close ends the session. No task may be running.
func (w *Worker) Close() error {
	if w.session == nil {
		return nil
	}
	return w.session.Close()
}

func (w *Worker) open(ctx context.Context) (err error) {
	w.opening.Lock()
	defer w.opening.Unlock()
	if w.session == nil {
		w.session, err = source.Open(ctx, w.Timezone, w.Limits, w.Sources)
	}
	return err
}

// Run does one task. Each attempt writes a file of its own, so it can be repeated.
func (w *Worker) Run(ctx context.Context, number int) (Fragment, error) {
	task, fragment := &w.Tasks[number], Fragment{Task: number}
	if task.FreshSource == "" && len(task.Sets) == 0 {
		return fragment, nil
	}
	if err := w.open(ctx); err != nil {
		return fragment, err
	}
	if task.FreshSource != "" {
		return fragment, w.session.CheckFresh(ctx, task.FreshSource, w.Draft.Day)
	}
	c, err := w.collect(ctx, task)
	if err != nil {
		return fragment, err
	}
	members, err := json.Marshal(c.ids.Members())
	if err != nil {
		return fragment, err
	}
	fragment.File = w.workFile(fmt.Sprintf("%d-%s.ids", number, rand.Text()))
	fragment.Output, fragment.Dropped, fragment.Rows, fragment.Queries = c.output, c.dropped[:len(task.Sets)], c.rows, c.queries
	return fragment, runs.WriteSections(ctx, w.store.Folder, fragment.File, append(c.ids.Finish(), members))
}

// collect runs the shared scan if there is one. Should that fail, it runs each
// tag alone, which either gives the right members or names the tag at fault.
func (w *Worker) collect(ctx context.Context, task *Task) (*collection, error) {
	set := w.Draft.Sets[task.Sets[0]]
	start := func() *collection {
		return &collection{session: w.session.Session, task: task, set: set, ids: ids.NewCollector(w.partitions(set.Entity))}
	}
	c := start()
	if task.Origin != "" {
		return c, blame(task.Sets[0], set, origins[task.Origin].Collect(ctx, c.session, task.Spec, task.Queries, c.ids))
	}
	if task.Scan != nil {
		// A merged query may bind where the template does not, such as with an ungrouped column.
		_, err := c.session.Describe(ctx, task.Queries[0].SQL)
		var query *merge.Query
		if err == nil {
			query, err = task.Scan.Compile(ctx, c.session)
		}
		if err == nil {
			err = c.run(ctx, task.Sets[0], query)
		}
		if err == nil || ctx.Err() != nil {
			return c, err
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("tag %s and %d others of %s: %w", task.Sets[0], len(task.Sets)-1, task.Queries[0].File, err)
		}
		c = start()
	}
	for bit, query := range task.Queries {
		if err := c.run(ctx, task.Sets[bit], merge.Alone(query.SQL, bit)); err != nil {
			return nil, blame(task.Sets[bit], set, query.Locate(err))
		}
	}
	return c, nil
}

func blame(name string, set *runs.Set, err error) error {
	switch {
	case err == nil:
		return nil
	case set.Kind == runs.Universe:
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s %s: %w", set.Kind, name, err)
}
