package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// Query is a SELECT whose rows each belong to some of the tags of one or more batches.
type Query struct {
	SQL string
	// Extra names the columns that follow the template's own. Arm.Masks needs them, in this order.
	Extra []string
	Arms  []*Arm
}

// Arm tells from a query's rows which tags of one batch they belong to.
type Arm struct {
	// First is the number of the batch's first tag. It is the caller's, and only passed on.
	First int

	tags   uint64
	tests  []test
	counts []*lookup

	scan      Scan     // with the conditions that its tags have in common
	envelopes []string // what WHERE adds to those, to skip rows that no tag wants
}

// test narrows a row's mask by one extra column.
type test struct {
	sql    string
	column int
	lookup *lookup // nil where the column is itself a mask, or a truth
	truth  bool    // the column says whether the row is in any tag
}

// Alone returns the query of one tag that shares no scan.
func Alone(sql string, number int) *Query {
	return &Query{SQL: sql, Arms: []*Arm{{First: number, tags: 1}}}
}

// Masks sets, for each row, the bits of the batch's tags that it belongs to.
func (a *Arm) Masks(extra []duckdb.Vector, masks []uint64) {
	for row := range masks {
		masks[row] = a.tags
	}
	for _, t := range a.tests {
		column := &extra[t.column]
		switch {
		case t.lookup != nil:
			t.lookup.narrow(masks, column.Int64s())
		case t.truth:
			for row, truth := range column.Int64s() {
				masks[row] &= uint64(-truth)
			}
		default:
			for row, mask := range column.Int64s() {
				masks[row] &= uint64(mask)
			}
		}
		column.ClearNulls(masks)
	}
}

// Counts reports whether the rows are yet to be counted, for each id and mask, and judged by NarrowByCount.
func (a *Arm) Counts() bool { return len(a.counts) > 0 }

// Classes returns every mask but the empty one that Masks gives for an arm that Counts. Each of
// its tests is an equality, so a tag accepts one rank of each at most, and no two classes share a tag.
func (a *Arm) Classes() (classes []uint64) {
	for rest := a.tags; rest != 0; {
		tag, class := rest&-rest, a.tags
		for _, t := range a.tests {
			if t.truth {
				continue
			}
			if at := slices.IndexFunc(t.lookup.masks, func(mask uint64) bool { return mask&tag != 0 }); at >= 0 {
				class &= t.lookup.masks[at]
			} else {
				class = 0
			}
		}
		if rest &^= class | tag; class != 0 {
			classes = append(classes, class)
		}
	}
	return classes
}

// CountLimit returns the count from which NarrowByCount treats all alike.
func (a *Arm) CountLimit() (limit uint64) {
	for _, l := range a.counts {
		limit = max(limit, uint64(max(slices.Max(l.starts), 0)))
	}
	return limit
}

// NarrowByCount clears from each mask the tags that do not accept the count.
func (a *Arm) NarrowByCount(masks []uint64, counts []int64) {
	for _, l := range a.counts {
		l.narrow(masks, counts)
	}
}

// Query returns the query that answers this batch alone.
func (a *Arm) Query() *Query {
	scan := a.scan
	scan.Where = slices.Concat(scan.Where, a.envelopes)
	return newQuery(scan, *a)
}

// newQuery selects each expression that the arms test, once.
func newQuery(scan Scan, arms ...Arm) *Query {
	query := &Query{}
	var expressions []string
	for _, arm := range arms {
		arm.tests = slices.Clone(arm.tests)
		for i, t := range arm.tests {
			if arm.tests[i].column = slices.Index(expressions, t.sql); arm.tests[i].column < 0 {
				arm.tests[i].column = len(expressions)
				query.Extra, expressions = append(query.Extra, extraName(len(expressions))), append(expressions, t.sql)
			}
		}
		query.Arms = append(query.Arms, &arm)
	}
	query.SQL = scan.sql(expressions)
	return query
}

// A pass over a whole table skips nothing. It pays if one batch wants at least
// half of the rows anyway, and then for each batch that wants a sixteenth.
const (
	leaderFraction   = 2
	followerFraction = 16
)

// Share returns one pass over the table for the batches that want much of it,
// or nil. All must have the same Scan.ID and Scan.From.
func Share(ctx context.Context, session *warehouse.Session, arms []*Arm) *Query {
	if len(arms) < 2 {
		return nil
	}
	total := countRows(ctx, session, "FROM "+arms[0].scan.From)
	wants := func(a *Arm, fraction int64) bool {
		least := max(total/fraction, 1)
		return countRows(ctx, session, fmt.Sprintf("%s FROM %s%s LIMIT %d",
			a.scan.Select, a.scan.From, clause("WHERE", join(slices.Concat(a.scan.Where, a.envelopes), "AND")), least)) == least
	}
	var sharing []Arm
	hasLeader := false
	for _, a := range arms {
		if a.scan.GroupBy != "" || !wants(a, followerFraction) {
			continue
		}
		hasLeader = hasLeader || wants(a, leaderFraction)
		sharing = append(sharing, a.unfiltered())
	}
	if !hasLeader || len(sharing) < 2 {
		return nil
	}
	return newQuery(Scan{Select: "SELECT " + arms[0].scan.ID, From: arms[0].scan.From}, sharing...)
}

// unfiltered returns the arm with its WHERE turned into a test.
func (a Arm) unfiltered() Arm {
	if len(a.scan.Where) > 0 {
		a.tests = append(slices.Clip(a.tests), test{sql: "CAST(" + join(a.scan.Where, "AND") + " AS BOOLEAN)", truth: true})
	}
	return a
}

// countRows returns -1 for a query that fails. The fault shows again when its tags are run.
func countRows(ctx context.Context, session *warehouse.Session, sql string) (count int64) {
	err := session.Scan(ctx, "SELECT count(*) FROM "+warehouse.Subquery(sql), func(chunk *duckdb.Chunk) error {
		count = chunk.Columns[0].Int64s()[0]
		return nil
	})
	if err != nil {
		return -1
	}
	return count
}

// extraName is one that a template cannot bind to by accident.
func extraName(i int) string { return fmt.Sprintf(`"winnow operand %d"`, i) }

func (scan Scan) sql(extra []string) string {
	var sql strings.Builder
	sql.WriteString(scan.With + " " + scan.Select)
	for i, expression := range extra {
		sql.WriteString(", " + expression + " AS " + extraName(i))
	}
	return sql.String() + clause("FROM", scan.From) + clause("WHERE", join(scan.Where, "AND")) +
		clause("GROUP BY", scan.GroupBy) + clause("HAVING", join(scan.Having, "AND"))
}
