package profiling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/merge"
	"github.com/winnow-project/winnow/profiling/internal/question"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
	"github.com/winnow-project/winnow/profiling/runs"
)

// collection gathers the rows of a task's queries.
type collection struct {
	*Fragment
	job     *Job
	session *warehouse.Session
	task    *sqlTask
	names   map[int]string
	sets    map[string]*runs.Set
	group   bool // the task is one grouped tag
	ids     *ids.Collector
}

// collect tries one pass for all batches, then one query for each batch, then
// one for each tag, which either gives the right members or names the tag at
// fault. What a query has added before it fails is right, so it can stay.
func (c *collection) collect(ctx context.Context) error {
	if b := c.task.Batches[0]; b.Part != nil {
		return question.Collect(ctx, c.session, b.Part, c.ids)
	}
	arms, done := c.compile(ctx), map[int]bool{}
	queries := []*merge.Query{merge.Share(ctx, c.session, arms)}
	for _, arm := range arms {
		queries = append(queries, arm.Query())
	}
	for _, query := range queries {
		if query == nil || done[query.Arms[0].First] {
			continue
		}
		err := c.run(ctx, query)
		if ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if errors.Is(err, context.DeadlineExceeded) && len(query.Arms) == 1 { // One at a time, they might take 64 times as long.
			at := slices.IndexFunc(c.task.Batches, func(b setBatch) bool { return b.First == query.Arms[0].First })
			if err = c.fail(ctx, fmt.Errorf("the scan that it shares: %w", err), c.task.Batches[at].Sets...); err != nil {
				return err
			}
		}
		for _, arm := range query.Arms {
			done[arm.First] = err == nil
		}
	}
	for _, batch := range c.task.Batches {
		for i := 0; i < len(batch.Queries) && !done[batch.First]; i++ {
			err := c.run(ctx, merge.Alone(batch.Queries[i].SQL, batch.First+i))
			if err == nil {
				continue
			}
			if err := c.fail(ctx, batch.Queries[i].Locate(err), batch.Sets[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// compile returns the arms of the batches that can be merged.
func (c *collection) compile(ctx context.Context) (arms []*merge.Arm) {
	for _, batch := range c.task.Batches {
		if batch.Scan == nil {
			continue
		}
		// A merged query may bind where the template does not, such as with a column that is not grouped.
		if _, err := c.session.Describe(ctx, batch.Queries[0].SQL); err != nil {
			continue
		}
		if arm, err := batch.Scan.Compile(ctx, c.session, batch.First); err == nil {
			arms = append(arms, arm)
		}
	}
	return arms
}

var groupBy = regexp.MustCompile(`(?i)\bGROUP\s+BY\b`)

func (c *collection) run(ctx context.Context, query *merge.Query) error {
	columns, err := c.session.Describe(ctx, query.SQL)
	if err != nil {
		return err
	}
	name := c.names[query.Arms[0].First]
	s, err := newSelection(columns, name, c.sets[name].Kind, c.group)
	if err != nil {
		return err
	}
	c.Output = s.output
	c.Queries++
	if c.task.Splits > 1 {
		s.filters = append(s.filters, fmt.Sprintf("hash(xxid) %% %d = %d", c.task.Splits, c.task.Split))
	}
	sql := "SELECT "
	if s.output && !c.group && !groupBy.MatchString(query.SQL) {
		sql += "DISTINCT " // only values are kept with their repeats
	}
	sql += strings.Join(append(s.columns, query.Extra...), ", ") + " FROM " + warehouse.Subquery(query.SQL)
	if len(s.filters) > 0 {
		sql += " WHERE " + strings.Join(s.filters, " AND ")
	}
	return c.read(ctx, sql, query.Arms, len(s.columns))
}
