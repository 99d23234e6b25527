package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// Compile works out the batch's query, with the help of the operands' types. If it
// fails, or the query does, the tags are still right when run alone.
func (scan Scan) Compile(ctx context.Context, session *warehouse.Session) (*Query, error) {
	if !session.SameTree(ctx, scan.Written, scan.Understood) {
		return nil, errors.New("DuckDB groups the conditions in another way")
	}
	if facts, err := session.Inspect(ctx, scan.sql(nil)); err != nil || facts.Collates {
		return nil, cmp.Or(err, errors.New("a source has a collation, and a look-up compares text exactly"))
	}
	operands := scan.operands()
	var expressions []string
	for _, o := range operands {
		expressions = append(expressions, o.sql)
	}
	columns, err := session.Describe(ctx, scan.withKeys(operands).sql(expressions))
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(scan.Conditions), func(c Condition) bool { return c.Operand != "" })
	var ranked []*operand
	for i, o := range operands {
		typ := columns[len(columns)-len(operands)+i].Type
		ordersText := typ == "VARCHAR" && slices.ContainsFunc(o.conditions, func(c Condition) bool { return !c.isEquality() })
		switch {
		case !ordersText && o.rank(ctx, session, typ, scan.isKey(o)):
			o.findTimestamp(ctx, session, scan)
			ranked = append(ranked, o)
		case scan.isKey(o):
			return nil, fmt.Errorf("%s and its values are not of one type, so it cannot be a key", o.sql)
		default:
			others = append(others, o.conditions...)
		}
	}
	return scan.withKeys(operands).query(ranked, others), nil
}

func (scan Scan) isKey(o *operand) bool { return scan.GroupBy != "" && !o.inHaving }

// withKeys returns the scan grouped also by the operands that are keys.
func (scan Scan) withKeys(operands []*operand) Scan {
	for _, o := range operands {
		if scan.isKey(o) && !strings.EqualFold(scan.GroupBy, "ALL") {
			scan.GroupBy += ", " + cmp.Or(o.day, o.sql)
		}
	}
	return scan
}

// query selects what the tags compare, from the rows that any of them may want.
func (scan Scan) query(ranked []*operand, others []Condition) *Query {
	query := &Query{tags: ^uint64(0) >> (ids.MaskBits - scan.Tags)}
	var extra []string
	for _, o := range ranked {
		extra, query.lookups = append(extra, o.rankSQL), append(query.lookups, o.lookup(scan.Tags))
		for _, c := range o.conditions {
			scan.require(c.InHaving, o.envelope(c))
		}
	}
	for _, c := range others {
		mask, anyTag := c.maskSQL()
		extra, query.lookups = append(extra, mask), append(query.lookups, nil)
		scan.require(c.InHaving, anyTag)
	}
	for i := range extra {
		query.Extra = append(query.Extra, extraName(i))
	}
	query.SQL = scan.sql(extra)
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
	tags := tagsBy(c.SQL)
	forms := slices.Sorted(maps.Keys(tags))
	terms := make([]string, len(forms))
	for i, sql := range forms {
		terms[i] = fmt.Sprintf("CASE WHEN %s THEN %d::UBIGINT ELSE 0::UBIGINT END", sql, tags[sql])
	}
	return join(terms, "|"), join(forms, "OR")
}
