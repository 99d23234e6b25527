package profiling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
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
	sets    map[string]*runs.Set
	group   bool // the task is one grouped tag
	ids     *ids.Collector
	// The ids are written out when they reach spillAt bytes. If that fails, lost ends the task, as no other query would bring them back.
	spillAt int
	lost    error
}

// collect tries one query for the batch, and then one for each tag, which either gives the right members or
// names the tag at fault. What a query has added before it fails is right, so it can stay.
func (c *collection) collect(ctx context.Context) error {
	if c.task.Part != nil {
		return question.Collect(ctx, c.session, c.sets[c.task.Sets[0]].Entity, c.task.Part, c.ids, c.spillAt, func() error { return c.spillIfFull(ctx) })
	}
	if query := c.compile(ctx); query != nil {
		switch err := c.run(ctx, query, c.task.Sets[0]); {
		case err == nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case errors.Is(err, context.DeadlineExceeded): // One at a time, they might take 64 times as long.
			return c.fail(ctx, fmt.Errorf("the scan that it shares: %w", err), c.task.Sets...)
		}
	}
	for i, query := range c.task.Queries {
		if err := c.run(ctx, merge.Alone(query.SQL, i), c.task.Sets[i]); err != nil {
			if err := c.fail(ctx, query.Locate(err), c.task.Sets[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// compile returns nil if the batch cannot be merged.
func (c *collection) compile(ctx context.Context) *merge.Query {
	if c.task.Scan == nil {
		return nil
	}
	// A merged query may bind where the template does not, such as with a column that is not grouped.
	if _, err := c.session.Describe(ctx, c.task.Queries[0].SQL); err != nil {
		return nil
	}
	query, _ := c.task.Scan.Compile(ctx, c.session)
	return query
}

var groupBy = regexp.MustCompile(`(?i)\bGROUP\s+BY\b`)

// run takes the name of the query's first set.
func (c *collection) run(ctx context.Context, query *merge.Query, name string) error {
	columns, err := c.session.Describe(ctx, query.SQL)
	if err != nil {
		return err
	}
	s, err := newSelection(columns, name, c.sets[name])
	if err != nil {
		return err
	}
	s.columns[0] = c.session.PersonSQL(c.sets[name].Entity, s.columns[0])
	c.Output, c.Types = s.output, s.types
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
	return c.read(ctx, sql, query, len(s.columns))
}
