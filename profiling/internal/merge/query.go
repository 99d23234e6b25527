package merge

import (
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/internal/duckdb"
)

// Query is a SELECT whose rows each belong to some of the tags of a batch.
type Query struct {
	SQL string
	// Extra names the columns that follow the template's own. Masks needs them, in this order.
	Extra []string

	tags uint64
	// lookups has one for each extra column, or nil where the column is itself a mask.
	lookups []*lookup
}

// Alone returns the query of one tag of a batch, which shares no scan.
func Alone(sql string, tag int) *Query { return &Query{SQL: sql, tags: 1 << tag} }

// Masks sets, for each row, the bits of the tags that it belongs to.
func (q *Query) Masks(extra []duckdb.Vector, masks []uint64) {
	fill(masks, q.tags)
	for i, l := range q.lookups {
		column := &extra[i]
		if l != nil {
			l.narrow(masks, column.Int64s())
		} else {
			for row, mask := range column.Int64s() {
				masks[row] &= uint64(mask)
			}
		}
		column.ClearNulls(masks)
	}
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
