package merge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/ids"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

// Query is a SELECT whose rows each belong to some of a batch's tags.
type Query struct {
	SQL string
	// Extra names the columns that follow the template's own. Masks needs them, in this order.
	Extra []string

	tags    uint64
	lookups []*lookup // for each extra column; nil where the column is itself a mask
	counts  []*lookup
}

// Alone returns the query of one tag that shares no scan, as the given bit.
func Alone(sql string, bit int) *Query { return &Query{SQL: sql, tags: 1 << bit} }

// Masks sets, for each row, the bits of the tags that it belongs to.
func (q *Query) Masks(extra []warehouse.Vector, masks []uint64) {
	for row := range masks {
		masks[row] = q.tags
	}
	for i, l := range q.lookups {
		column := &extra[i]
		if l != nil {
			l.narrow(masks, column.Int64s())
		} else {
			for row, mask := range column.Int64s() {
				masks[row] &= uint64(mask)
			}
		}
		for row := 0; column.MayHaveNulls() && row < len(masks); row++ {
			if column.IsNull(row) {
				masks[row] = 0
			}
		}
	}
}

// Counts reports whether the rows are yet to be counted, for each id and mask, and judged by NarrowByCount.
func (q *Query) Counts() bool { return len(q.counts) > 0 }

// NarrowByCount clears from each mask the tags that do not accept the count.
func (q *Query) NarrowByCount(masks []uint64, counts []int64) {
	for _, l := range q.counts {
		l.narrow(masks, counts)
	}
}

// Compile writes the shared query, with the help of the operands' types. If it
// fails, or the query does, the tags are still right when run alone.
func (scan Scan) Compile(ctx context.Context, session *warehouse.Session) (*Query, error) {
	if !session.SameTree(ctx, scan.Written, scan.Understood) {
		return nil, errors.New("DuckDB groups the conditions in another way")
	}
	operands := scan.operands()
	var expressions []string
	for _, o := range operands {
		expressions = append(expressions, o.sql)
		if scan.isKey(o) && !strings.EqualFold(scan.GroupBy, "ALL") {
			scan.GroupBy += ", " + o.sql
		}
	}
	columns, err := session.Describe(ctx, scan.sql(expressions))
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(scan.Conditions), func(c Condition) bool { return c.Operand != "" })
	var ranked []*operand
	for i, o := range operands {
		switch {
		case o.rank(ctx, session, columns[len(columns)-len(operands)+i].Type):
			ranked = append(ranked, o)
		case scan.isKey(o):
			return nil, fmt.Errorf("%s and its values are not of one type, so it cannot be a key", o.sql)
		default:
			others = append(others, o.conditions...)
		}
	}
	return scan.query(ranked, others), nil
}

func (scan Scan) isKey(o *operand) bool { return scan.GroupBy != "" && !o.inHaving }

func (scan Scan) query(ranked []*operand, others []Condition) *Query {
	query := &Query{tags: ^uint64(0) >> (ids.MaskBits - scan.Tags)}
	counts := scan.Counts && len(others) == 0
	if counts {
		scan.GroupBy = ""
	}
	var expressions []string
	for _, o := range ranked {
		if counts && o.inHaving {
			query.counts = append(query.counts, o.lookup(scan.Tags))
			continue
		}
		expressions, query.lookups = append(expressions, o.rankSQL), append(query.lookups, o.lookup(scan.Tags))
		for _, c := range o.conditions {
			scan.require(c.InHaving, o.envelope(c))
		}
	}
	for _, c := range others {
		mask, anyTag := c.maskSQL()
		expressions, query.lookups = append(expressions, mask), append(query.lookups, nil)
		scan.require(c.InHaving, anyTag)
	}
	for i := range expressions {
		query.Extra = append(query.Extra, extraName(i))
	}
	query.SQL = scan.sql(expressions)
	return query
}

// operands gathers the comparisons by what they compare.
func (scan Scan) operands() []*operand {
	var operands []*operand
	for _, c := range scan.Conditions {
		if c.Operand == "" {
			continue
		}
		sql := "(" + c.Operand + ")"
		at := slices.IndexFunc(operands, func(o *operand) bool { return o.sql == sql && o.inHaving == c.InHaving })
		if at < 0 {
			at, operands = len(operands), append(operands, &operand{sql: sql, inHaving: c.InHaving})
		}
		operands[at].conditions = append(operands[at].conditions, c)
	}
	return operands
}

// maskSQL has DuckDB test each form of a condition that is no plain comparison.
func (c Condition) maskSQL() (mask, anyTag string) {
	tags := map[string]uint64{}
	for tag, sql := range c.SQL {
		tags[sql] |= 1 << tag
	}
	forms := slices.Sorted(maps.Keys(tags))
	terms := make([]string, len(forms))
	for i, sql := range forms {
		terms[i] = fmt.Sprintf("CASE WHEN %s THEN %d::UBIGINT ELSE 0::UBIGINT END", sql, tags[sql])
	}
	return join(terms, "|"), join(forms, "OR")
}

// extraName is one that a template cannot bind to by accident.
func extraName(i int) string { return fmt.Sprintf(`"winnow operand %d"`, i) }

func (scan Scan) sql(extra []string) string {
	var sql strings.Builder
	sql.WriteString(scan.Select)
	for i, expression := range extra {
		sql.WriteString(", " + expression + " AS " + extraName(i))
	}
	return sql.String() + clause("FROM", scan.From) + clause("WHERE", join(scan.Where, "AND")) +
		clause("GROUP BY", scan.GroupBy) + clause("HAVING", join(scan.Having, "AND"))
}
