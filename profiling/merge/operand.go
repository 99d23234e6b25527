package merge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/sqltext"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

// operand is an expression that tags compare with different values. DuckDB
// converts both to its type; their ranks are integers in the same order.
type operand struct {
	sql        string
	inHaving   bool
	conditions []Condition

	rankSQL string
	ranks   map[string]int64 // by a value's SQL
	// timestamp is the column whose day the operand is, if any. DuckDB skips blocks by a column, but not by its cast.
	timestamp string
}

var dayOfColumn = regexp.MustCompile(`(?i)^\((?:([\w."]+)\s*::\s*DATE|CAST\s*\(\s*([\w."]+)\s+AS\s+DATE\s*\)|(?:to_)?date\s*\(\s*([\w."]+)\s*\))\)$`)

func (o *operand) findTimestamp(ctx context.Context, session *warehouse.Session, scan Scan) {
	m := dayOfColumn.FindStringSubmatch(o.sql)
	if m == nil || o.inHaving {
		return
	}
	column := m[1] + m[2] + m[3]
	if columns, err := session.Describe(ctx, scan.With+" SELECT "+column+" FROM "+scan.From); err == nil && columns[0].Type == "TIMESTAMP" {
		o.timestamp = column
	}
}

var rankedTypes = regexp.MustCompile(`^(BOOLEAN|U?(TINYINT|SMALLINT|INTEGER)|BIGINT|HUGEINT|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|DATE|TIMESTAMP(_[MN]?S| WITH TIME ZONE)?)$`)

// rank reports whether every value is a constant that the operand's type holds exactly.
func (o *operand) rank(ctx context.Context, session *warehouse.Session, typ string) bool {
	isText := typ == "VARCHAR"
	if isText && slices.ContainsFunc(o.conditions, func(c Condition) bool { return !c.isEquality() }) || !isText && !rankedTypes.MatchString(typ) {
		return false
	}
	values := distinctValues(o.conditions...)
	if len(values) == 0 {
		return false
	}
	o.rankSQL, o.ranks = o.sql, map[string]int64{}
	texts := map[string]int64{}
	for some := range slices.Chunk(values, convertedAtOnce) {
		err := session.Scan(ctx, conversionSQL(some, typ), func(chunk *warehouse.Chunk) error {
			for i, value := range some {
				if converted := &chunk.Columns[i]; converted.IsNull(0) {
					break
				} else if isText {
					text := sqltext.Quote(string(converted.Text(0)))
					if _, known := texts[text]; !known {
						texts[text] = int64(len(texts))
					}
					o.ranks[value] = texts[text]
				} else if rank := converted.Int64s()[0]; rank > math.MinInt64 && rank < math.MaxInt64 { // the extremes stand for many values
					o.ranks[value] = rank
				}
			}
			return nil
		})
		if err != nil {
			return false
		}
	}
	if isText {
		inOrder := slices.SortedFunc(maps.Keys(texts), func(a, b string) int { return cmp.Compare(texts[a], texts[b]) })
		o.rankSQL = fmt.Sprintf("enum_code(TRY_CAST(%s AS ENUM(%s)))", o.sql, strings.Join(inOrder, ", "))
	}
	return len(o.ranks) == len(values)
}

// convertedAtOnce bounds the columns of a conversion, for each of which DuckDB sets a whole vector aside.
const convertedAtOnce = 256

// conversionSQL returns one row with each value converted, or NULL if it does not
// convert exactly. Where a comparison would convert the operand instead, from
// text or into a time zone, different operands can equal one value.
// Text must need no rounding: in BETWEEN and IN it takes the type of the other values, which may be finer.
func conversionSQL(values []string, typ string) string {
	columns := make([]string, len(values))
	for i, value := range values {
		columns[i] = value + " AS " + extraName(i)
	}
	converted := "TRY_CAST(COLUMNS(*) AS " + typ + ")"
	fits := fmt.Sprintf("typeof(COLUMNS(*)) NOT LIKE '%% WITH TIME ZONE' AND (typeof(COLUMNS(*)) <> 'VARCHAR' OR %s = TRY_CAST(COLUMNS(*) AS %s))",
		converted, finerType(typ))
	if typ == "VARCHAR" {
		fits = "false"
	}
	return fmt.Sprintf("SELECT CASE WHEN %[1]s = COLUMNS(*) AND (typeof(COLUMNS(*)) = '%[2]s' OR %[3]s) THEN %[1]s END FROM (SELECT %[4]s)",
		converted, typ, fits, strings.Join(columns, ", "))
}

// finerType returns a type that keeps the fraction, or the time of day, that typ would round off.
func finerType(typ string) string {
	switch typ {
	case "DATE", "TIMESTAMP_S", "TIMESTAMP_MS":
		return "TIMESTAMP"
	case "VARCHAR", "BOOLEAN", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP WITH TIME ZONE":
		return typ
	}
	return "DOUBLE"
}

func distinctValues(conditions ...Condition) []string {
	var values []string
	for _, c := range conditions {
		values = append(values, slices.Concat(c.Values...)...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (c Condition) isEquality() bool { return c.Relation == "=" || c.Relation == "IN" }

// shortestInList is the length below which DuckDB turns IN into ORs, and then sorts
// the rows that they select. That doubles the cost of a scan, and repeats in the list avoid it.
const shortestInList = 6

// envelope returns one condition that every tag's rows meet, by which DuckDB can skip files and blocks.
func (o *operand) envelope(c Condition) string {
	values := distinctValues(c)
	if len(values) == 0 {
		return "false"
	}
	if c.isEquality() {
		for len(values) > 1 && len(values) < shortestInList {
			values = append(values, values[0])
		}
		return o.sql + " IN (" + join(values, ",") + ")"
	}
	byRank := func(a, b string) int { return cmp.Compare(o.ranks[a], o.ranks[b]) }
	atLeast := o.sql + " >= (" + slices.MinFunc(values, byRank) + ")"
	atMost := o.sql + " <= (" + slices.MaxFunc(values, byRank) + ")"
	if o.timestamp != "" {
		atLeast = o.timestamp + " >= CAST((" + slices.MinFunc(values, byRank) + ") AS DATE)"
		atMost = o.timestamp + " < CAST((" + slices.MaxFunc(values, byRank) + ") AS DATE) + 1"
	}
	switch c.Relation {
	case ">", ">=":
		return atLeast
	case "<", "<=":
		return atMost
	}
	return atLeast + " AND " + atMost
}

func (o *operand) lookup(tags int) *lookup {
	var starts []int64
	for _, rank := range o.ranks {
		starts = append(starts, rank, rank+1)
	}
	l := newLookup(starts)
	for _, c := range o.conditions {
		accepted := make([]uint64, len(l.masks))
		for tag := range tags {
			for _, span := range o.accepts(c, tag) {
				for i := l.find(span[0]); span[0] <= span[1] && i <= l.find(span[1]); i++ {
					accepted[i] |= 1 << tag
				}
			}
		}
		for i := range l.masks {
			l.masks[i] &= accepted[i]
		}
	}
	return l.seal()
}

// accepts returns the first and last rank of each span that meets a tag's condition.
func (o *operand) accepts(c Condition, tag int) [][2]int64 {
	values := c.Values[tag]
	if c.Relation == "BETWEEN" {
		return [][2]int64{{o.ranks[values[0]], o.ranks[values[1]]}}
	}
	spans := make([][2]int64, len(values))
	for i, value := range values {
		switch rank := o.ranks[value]; c.Relation {
		case "<":
			spans[i] = [2]int64{math.MinInt64, rank - 1}
		case "<=":
			spans[i] = [2]int64{math.MinInt64, rank}
		case ">":
			spans[i] = [2]int64{rank + 1, math.MaxInt64}
		case ">=":
			spans[i] = [2]int64{rank, math.MaxInt64}
		default:
			spans[i] = [2]int64{rank, rank}
		}
	}
	return spans
}
