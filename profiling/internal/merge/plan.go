// Package merge answers many tags of one template with one pass, over the rows of a [Query] or over kept days by a [Rule].
//
// The conditions in which the tags differ are taken out of the query, which
// returns what they compare instead. A look-up then turns each row into a mask
// with one bit for each tag, at a cost that hardly depends on how many there are.
package merge

import (
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/ids"
	"github.com/winnow-project/winnow/profiling/internal/template"
)

// Batch is up to 64 tags that are computed together. Tag i is bit i of a mask.
type Batch struct {
	Tags []*template.Bound
	Scan *Scan // nil for a tag that can only run alone
}

// Scan is the query that a batch shares. It can be sent to a worker as JSON.
type Scan struct {
	With, Select, From, GroupBy string
	Where, Having               []string // the conditions that all tags have in common
	Conditions                  []Condition
	Tags                        int
	Written, Understood         string // see shape.readings
}

// Condition is a place where the tags differ.
type Condition struct {
	InHaving bool
	SQL      []string // for each tag

	// These are set if it reads `Operand Relation Values`.
	Operand  string
	Relation string     // =, <, <=, >, >=, IN or BETWEEN
	Values   [][]string // for each tag
}

// Plan divides tags into batches. They must share one template, which must not be volatile.
func Plan(tags []*template.Bound) []Batch {
	s := parseShape(tags[0].Template.Tokens)
	var keys []string
	alike := map[string][]*template.Bound{}
	for _, tag := range tags {
		key := tag.Tag
		if s != nil {
			key = s.immovableSQL(tag)
		}
		if alike[key] == nil {
			keys = append(keys, key)
		}
		alike[key] = append(alike[key], tag)
	}
	var batches []Batch
	for _, key := range keys {
		for members := range slices.Chunk(alike[key], ids.MaskBits) {
			batch := Batch{Tags: members}
			if s != nil && len(members) > 1 {
				batch.Scan = s.scan(members)
			}
			batches = append(batches, batch)
		}
	}
	return batches
}

// immovableSQL returns all that tags must have in common to share a scan.
func (s *shape) immovableSQL(tag *template.Bound) string {
	parts := []string{tag.Render(s.with), tag.Render(s.from), tag.Render(s.groupBy)}
	for i, item := range s.items {
		if !s.labelsTag(i) {
			parts = append(parts, tag.Render(item))
		}
	}
	for _, c := range s.conjuncts {
		if !c.movable {
			parts = append(parts, tag.Render(c.tokens))
		}
	}
	return strings.Join(parts, "\x00")
}

func (s *shape) scan(tags []*template.Bound) *Scan {
	first := tags[0]
	items := make([]string, len(s.items))
	for i, item := range s.items {
		items[i] = first.Render(item)
	}
	scan := &Scan{
		Select:  "SELECT " + strings.Join(items, ", "),
		With:    first.Render(s.with),
		From:    first.Render(s.from),
		GroupBy: first.Render(s.groupBy),
		Tags:    len(tags),
	}
	scan.Written, scan.Understood = s.readings(first)
	for _, c := range s.conjuncts {
		condition := c.condition(tags)
		differs := slices.ContainsFunc(condition.SQL, func(sql string) bool { return sql != condition.SQL[0] })
		if differs {
			scan.Conditions = append(scan.Conditions, condition)
		} else {
			scan.require(c.inHaving, condition.SQL[0])
		}
	}
	return scan
}

// readings returns a tag's conditions as written, and with parentheses that show how they were taken apart.
func (s *shape) readings(tag *template.Bound) (written, understood string) {
	parts := map[bool][]string{}
	for _, c := range s.conjuncts {
		parts[c.inHaving] = append(parts[c.inHaving], c.understood(tag))
	}
	return "SELECT 1" + clause("WHERE", tag.Render(s.where)) + clause("HAVING", tag.Render(s.having)),
		"SELECT 1" + clause("WHERE", join(parts[false], "AND")) + clause("HAVING", join(parts[true], "AND"))
}

func (scan *Scan) require(inHaving bool, condition string) {
	if inHaving {
		scan.Having = append(slices.Clip(scan.Having), condition)
	} else {
		scan.Where = append(slices.Clip(scan.Where), condition)
	}
}

func (c *conjunct) condition(tags []*template.Bound) Condition {
	condition := Condition{InHaving: c.inHaving, Operand: tags[0].Render(c.operand), Relation: c.relation()}
	for _, tag := range tags {
		var values []string
		for _, value := range c.values {
			if c.op == "IN" {
				values = tag.Items(value)
			} else {
				values = append(values, tag.Render(value))
			}
		}
		condition.SQL = append(condition.SQL, tag.Render(c.tokens))
		condition.Values = append(condition.Values, values)
	}
	return condition
}

func (c *conjunct) understood(tag *template.Bound) string {
	if c.op == "" {
		return tag.Render(c.tokens)
	}
	operand := "(" + tag.Render(c.operand) + ")"
	if c.op == "IN" {
		return operand + " " + tag.Render(c.tokens[c.tokens.Find("IN"):])
	}
	values := make([]string, len(c.values))
	for i, value := range c.values {
		values[i] = tag.Render(value)
	}
	if c.flipped {
		return join(values, "AND") + " " + c.op + " " + operand
	}
	return operand + " " + c.op + " " + join(values, "AND")
}

func clause(keyword, body string) string {
	if body == "" {
		return ""
	}
	return " " + keyword + " " + body
}

// join puts each part in parentheses, with an operator between them.
func join(parts []string, operator string) string {
	if len(parts) == 0 {
		return ""
	}
	return "(" + strings.Join(parts, ") "+operator+" (") + ")"
}
