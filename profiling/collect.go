package profiling

import (
	"context"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/profiling/ids"
	"github.com/winnow-project/winnow/profiling/merge"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/profiling/sqltext"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

// collection gathers the rows of a task's queries.
type collection struct {
	session *warehouse.Session
	task    *Task
	set     *runs.Set // the first; all have its entity and kind
	ids     *ids.Collector

	output  bool
	dropped [ids.MaskBits]uint64
	rows    int64
	queries int

	keys, masks []uint64
	filter      func(keys, masks []uint64) // takes the rows of a filter template
}

var groupBy = regexp.MustCompile(`(?i)\bGROUP\s+BY\b`)

// selection is the select list and the filters that read a template's result.
type selection struct {
	columns []string // the id, and p if output
	filters []string
	output  bool
}

// newSelection checks the columns of a tag's or a universe's query.
func newSelection(columns warehouse.Columns, name string, kind runs.Kind, group bool) (selection, error) {
	id, err := columns.IDSQL()
	if err != nil {
		return selection{}, &sqltext.Error{Line: 1, Cause: err.Error()}
	}
	s := selection{columns: []string{id}}
	if kind == runs.Universe {
		return s, nil
	}
	if tag, found := columns.Find("tag"); found {
		s.filters = append(s.filters, fmt.Sprintf("CASE WHEN %s = %s THEN true ELSE error('the column tag must be ${tag}, or be left out') END",
			tag.TextSQL(), sqltext.Quote(name)))
	}
	p, found := columns.Find("p")
	switch {
	case !found && group:
		return s, &sqltext.Error{Line: 1, Cause: "a tag with `group: true` needs a column p, whose values are its members"}
	case found && strings.HasSuffix(p.Type, "[]"):
		s.columns = append(s.columns, "unnest(CASE WHEN len(p) > 0 THEN CAST(p AS VARCHAR[]) ELSE [NULL] END)")
	case found:
		s.columns = append(s.columns, p.TextSQL())
	}
	s.output = found
	return s, nil
}

func (c *collection) run(ctx context.Context, name string, query *merge.Query) error {
	columns, err := c.session.Describe(ctx, query.SQL)
	if err != nil {
		return err
	}
	s, err := newSelection(columns, name, c.set.Kind, c.set.Group)
	if err != nil {
		return err
	}
	c.output = s.output
	c.queries++
	if c.task.Splits > 1 {
		s.filters = append(s.filters, fmt.Sprintf("hash(xxid) %% %d = %d", c.task.Splits, c.task.Split))
	}
	sql := "SELECT "
	if s.output && !c.set.Group && !groupBy.MatchString(query.SQL) {
		sql += "DISTINCT " // only values are kept with their repeats
	}
	sql += strings.Join(append(s.columns, query.Extra...), ", ") + " FROM " + warehouse.Subquery(query.SQL)
	if len(s.filters) > 0 {
		sql += " WHERE " + strings.Join(s.filters, " AND ")
	}
	c.filter = c.ids.Add
	if query.Counts() {
		var counter ids.Counter
		c.filter = counter.Add
		defer counter.Settle(c.ids, query.NarrowByCount)
	}
	return c.session.Scan(ctx, sql, func(chunk *warehouse.Chunk) error {
		if len(c.masks) < chunk.Rows {
			c.keys, c.masks = make([]uint64, chunk.Rows), make([]uint64, chunk.Rows)
		}
		c.rows += int64(chunk.Rows)
		keys, masks := c.keys[:chunk.Rows], c.masks[:chunk.Rows]
		query.Masks(chunk.Columns[len(s.columns):], masks)
		ReadKeys(c.ids, &chunk.Columns[0], keys, func(row int) { c.drop(&masks[row]) })
		return c.add(chunk, keys, masks)
	})
}

// ReadKeys fills keys from a column selected by Columns.IDSQL, and calls missing for each NULL or empty id.
func ReadKeys(collector *ids.Collector, column *warehouse.Vector, keys []ids.Key, missing func(row int)) {
	if column.IsText() {
		for row := range keys {
			if text := column.Text(row); len(text) > 0 {
				keys[row] = collector.Key(text)
			} else {
				missing(row)
			}
		}
		return
	}
	numbers, signs := column.Int64s(), int64(0)
	for row, number := range numbers {
		keys[row], signs = ids.Key(number), signs|number
	}
	if signs >= 0 && !column.MayHaveNulls() {
		return
	}
	for row, number := range numbers {
		if column.IsNull(row) {
			missing(row)
		} else if number < 0 {
			keys[row] = collector.Key(strconv.AppendInt(nil, number, 10))
		}
	}
}

// drop counts a row against each of its tags, and takes it out of them.
func (c *collection) drop(mask *uint64) {
	for ; *mask != 0; *mask &= *mask - 1 {
		c.dropped[bits.TrailingZeros64(*mask)]++
	}
}

func (c *collection) add(chunk *warehouse.Chunk, keys, masks []uint64) error {
	switch {
	case c.set.Group:
		return c.addMembers(&chunk.Columns[1], keys, masks)
	case c.output:
		for row, mask := range masks {
			if mask != 0 {
				c.ids.AddValue(keys[row], mask, chunk.Columns[1].Text(row))
			}
		}
	default:
		c.filter(ids.Compact(keys, masks))
	}
	return nil
}

func (c *collection) addMembers(values *warehouse.Vector, keys, masks []uint64) error {
	kept := 0
	for row, mask := range masks {
		if mask == 0 {
			continue
		}
		set, err := c.ids.Member(values.Text(row))
		if err != nil {
			return err
		}
		keys[kept], masks[kept] = keys[row], uint64(set)
		kept++
	}
	c.ids.AddMembers(keys[:kept], masks[:kept])
	return nil
}
