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
	f.columns = map[string]sqltext.Span{}
	for _, item := range f.shape.items {
		name, value := splitItem(item)
		if hasPlaceholder(item) || f.columns[name] != nil || name == "" {
			return nil, errNotEvents
		}
		f.columns[name] = value
	}
	if f.id = f.columns["xxid"]; len(f.id) == 0 || len(f.columns["time"]) == 0 {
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
	rule, err := f.Compile(ctx, session, queries, func(sqltext.Span) bool { return false })
	for name, value := range f.columns {
		if err == nil && name != "xxid" && name != "time" && !isName(value) {
			_, err = f.EventColumn(ctx, session, queries[0], name)
		}
	}
	if err != nil {
		return nil, warehouse.Column{}, err
	}
	time, err := f.EventColumn(ctx, session, queries[0], "time")
	return rule, time, err
}

// EventColumn returns a column of a form of events with an expression of one row as its Name, or the zero Column if there is none.
func (f *Form) EventColumn(ctx context.Context, session *warehouse.Session, query *template.Bound, name string) (warehouse.Column, error) {
	value := f.columns[strings.ToLower(name)]
	if name == "" || value == nil {
		return warehouse.Column{}, nil
	}
	sql := "(" + query.Render(value) + ")"
	// WHERE refuses an expression that needs other rows, or makes several.
	columns, err := session.Describe(ctx, "SELECT "+sql+" FROM "+f.From+" WHERE "+sql+" IS NULL")
	if err != nil || len(columns) != 1 {
		return warehouse.Column{}, errAlone
	}
	return warehouse.Column{Name: sql, Type: columns[0].Type}, nil
}

// Run is the rows of a block from Start up to End, which meet the WHERE of some tags.
type Run struct {
	Start, End uint16
	Tags       uint64
}

// Runs returns the rows of a block that meet the WHERE of any tag. They lie in the bench.
func (j *Judge) Runs(block *days.Block, bench *Bench) []Run {
	spans, tags := j.sift(block, bench, j.rule.Tags)
	runs := bench.runs[:0]
	if len(bench.varying) == 0 {
		for _, s := range spans {
			runs = append(runs, Run{block.Starts[s.first], block.Starts[s.end], s.tags & tags})
		}
		return runs
	}
	for _, row := range bench.takenRows(block, spans, tags) {
		if last := len(runs) - 1; last >= 0 && int(runs[last].End) == row && runs[last].Tags == bench.masks[row] {
			runs[last].End++
		} else {
			runs = append(runs, Run{uint16(row), uint16(row + 1), bench.masks[row]})
		}
	}
	return runs
}
