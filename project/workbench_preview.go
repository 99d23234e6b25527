package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/source"
	"github.com/winnow-project/winnow/profiling/template"
	"github.com/winnow-project/winnow/profiling/warehouse"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	previewRows      = 100
	previewCellRunes = 300
)

// SourceColumns lists what templates can read from a source.
type SourceColumns struct {
	Name    string            `json:"name"`
	Columns warehouse.Columns `json:"columns"`
	Problem string            `json:"problem,omitempty"`
}

// Sources describes every source, or says why it cannot be read.
func (w *Workbench) Sources(ctx context.Context, p *Project) []SourceColumns {
	names := slices.Sorted(maps.Keys(p.Config.Sources))
	described := make([]SourceColumns, len(names))
	err := w.withSession(ctx, p, func(ctx context.Context, session *source.Session) (first error) {
		for i, name := range names {
			columns, err := session.Columns(ctx, name)
			described[i].Columns, first = columns, cmp.Or(first, err)
		}
		return first
	})
	for i, name := range names {
		if described[i].Name = name; err != nil && described[i].Columns == nil {
			described[i].Problem = err.Error()
		}
	}
	return described
}

// DataDay returns the latest day, up to yesterday, that every source with a date column reaches.
func (w *Workbench) DataDay(ctx context.Context, p *Project) (string, error) {
	day := p.Audiences.Definitions().Yesterday().Format(time.DateOnly)
	err := w.withSession(ctx, p, func(ctx context.Context, session *source.Session) error {
		for name, declared := range p.Config.Sources {
			if declared.Date == "" {
				continue
			}
			newest, err := session.NewestDay(ctx, name, p.Audiences.Definitions().Yesterday())
			if err != nil {
				return err
			}
			day = min(day, cmp.Or(newest, day))
		}
		return nil
	})
	return day, err
}

// WorkingDay is the day for which definitions are tried out: that of the latest run, or else DataDay.
func (w *Workbench) WorkingDay(ctx context.Context, p *Project) (string, error) {
	versions, err := p.Audiences.Versions(ctx)
	if err != nil {
		return "", err
	}
	if len(versions) == 0 {
		return w.DataDay(ctx, p)
	}
	return versions[len(versions)-1].Day, nil
}

// PreviewRequest is a template, saved or not, with values for its placeholders.
type PreviewRequest struct {
	Name, Text string
	Params     map[string]config.Param
	// Day is ${stat_date}, or empty for WorkingDay.
	Day string
}

// TemplatePreview is the start of a template's result.
type TemplatePreview struct {
	*warehouse.Preview
	Day string `json:"day"`
	// Total counts all rows, IDs the distinct ids, and Dropped the rows with a NULL or empty id.
	Total   int64 `json:"total"`
	IDs     int64 `json:"ids"`
	Dropped int64 `json:"dropped"`
	// Problem says why the result could not make a tag. Nothing is counted then.
	Problem string `json:"problem,omitempty"`
}

// Preview runs a template under the time limit for previews.
func (w *Workbench) Preview(ctx context.Context, p *Project, request PreviewRequest) (*TemplatePreview, error) {
	parsed, err := template.Parse(profiling.TemplateFile(request.Name), request.Text)
	if err == nil && request.Day == "" {
		request.Day, err = w.WorkingDay(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	day, err := p.Audiences.ParseDay(request.Day)
	if err != nil {
		return nil, err
	}
	bound, err := parsed.Bind(request.Name, day, request.Params)
	if err != nil {
		return nil, err
	}
	preview := &TemplatePreview{Day: request.Day}
	return preview, w.withSession(ctx, p, func(ctx context.Context, session *source.Session) error {
		if err := profiling.NewValueChecker(session.Session).Check(ctx, bound); err != nil {
			return err
		}
		return parsed.Explain(preview.fill(ctx, session, bound.SQL))
	})
}

func (p *TemplatePreview) fill(ctx context.Context, session *source.Session, sql string) (err error) {
	if p.Preview, err = session.Preview(ctx, sql, previewRows); err != nil {
		return err
	}
	for _, cell := range slices.Concat(p.Rows...) {
		if cell != nil {
			if start := fmt.Sprintf("%.*s", previewCellRunes, *cell); start != *cell {
				*cell = start + "…"
			}
		}
	}
	id, err := p.Columns.IDSQL()
	if err != nil {
		p.Problem = err.Error()
		return nil
	}
	counts, err := session.Preview(ctx, fmt.Sprintf("SELECT count(*), count(DISTINCT id), count(*) - count(id) "+
		"FROM (SELECT nullif(CAST(%s AS VARCHAR), '') AS id FROM %s)", id, warehouse.Subquery(sql)), 1)
	for i, count := range []*int64{&p.Total, &p.IDs, &p.Dropped} {
		if err == nil {
			*count, err = strconv.ParseInt(*counts.Rows[0][i], 10, 64)
		}
	}
	return err
}
