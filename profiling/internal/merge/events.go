package merge

import (
	"context"
	"errors"
	"strings"

	"github.com/winnow-project/winnow/profiling/internal/days"
	"github.com/winnow-project/winnow/profiling/internal/sqltext"
	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

var errNotEvents = errors.New("its rows are not those of its source, with an xxid and a time")

// ParseEventForm is ParseForm for a template of events:
//
//	SELECT id AS xxid, time AS "time" [, column ...] FROM source [JOIN source ON ...] [WHERE ...]
func ParseEventForm(query *template.Bound) (*Form, error) {
	f, err := parseClauses(query)
	if err != nil {
		return nil, err
	}
	if f.shape.grouped() || f.tokens.Find("DISTINCT") >= 0 {
		return nil, errNotEvents
	}
	for _, item := range f.shape.items {
		switch name, value := splitItem(item); {
		case hasPlaceholder(item):
			return nil, errNotEvents
		case name == "xxid" && f.id == nil:
			f.id = value
		case name == "time" && f.time == nil:
			f.time = value
		case !isName(value) || name == "xxid" || name == "time":
			return nil, errNotEvents
		}
	}
	if len(f.id) == 0 || len(f.time) == 0 {
		return nil, errNotEvents
	}
	return f, nil
}

// HasOrigin reports whether a query of this form may have a table of some origin. It needs no session.
func (f *Form) HasOrigin(query *template.Bound, origin days.Origin) bool {
	return origin.From == f.From && strings.Contains(origin.ID, "("+query.Render(f.id)+")")
}

// CompileEvents is Compile for a form of events. It also returns their time, whose Name is an expression of one row.
func (f *Form) CompileEvents(ctx context.Context, session *warehouse.Session, queries []*template.Bound) (*Rule, warehouse.Column, error) {
	time := warehouse.Column{Name: "(" + queries[0].Render(f.time) + ")"}
	rule, err := f.Compile(ctx, session, queries, func(sqltext.Span) bool { return false })
	if err != nil {
		return nil, time, err
	}
	// WHERE refuses an expression that needs other rows, or makes several.
	columns, err := session.Describe(ctx, "SELECT "+time.Name+" FROM "+f.From+" WHERE "+time.Name+" IS NULL")
	if err != nil || len(columns) != 1 {
		return nil, time, errAlone
	}
	time.Type = columns[0].Type
	return rule, time, nil
}

// RowMasks returns, for each row of a block, the tags whose WHERE it meets. It may be empty if no row meets any.
// The masks lie in the bench, and the caller may change them.
func (j *Judge) RowMasks(block *days.Block, bench *Bench) []uint64 {
	return j.rowMasks(block, bench, j.rule.Tags)
}
