package project

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/scratch"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

// maxDrafted is how many sets a draft gathers before the next one starts afresh.
const maxDrafted = 24

// Try calls use with a run that can answer some expressions. That is latest, which may be nil, if it has
// all that they need as it is defined now. Otherwise it is a draft, computed on the spot and never published.
func (w *Workbench) Try(ctx context.Context, p *Project, latest *AudienceRun, expressions []string, use func(run *AudienceRun, draft bool) error) error {
	node, err := union(expressions)
	if err != nil {
		return err
	}
	if run := p.Audiences.current(ctx, latest, node); run != nil {
		return use(run, false)
	}
	select {
	case w.drafting <- struct{}{}:
		defer func() { <-w.drafting }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	day, err := w.WorkingDay(ctx, p)
	if err != nil {
		return err
	}
	if !p.Audiences.isCurrent(ctx, w.draft, node) || w.draft.Day != day {
		if err := p.WithinLimit(ctx, func(ctx context.Context) error { return w.redraft(ctx, p, w.withDrafted(ctx, p, node, day), day) }); err != nil {
			return err
		}
	}
	return use(w.draft, true)
}

// union returns an expression that needs all that some others do.
func union(expressions []string) (*expr.Node, error) {
	for _, expression := range expressions { // A fault's position must be one in the user's text.
		if _, err := expr.Parse(expression); err != nil {
			return nil, err
		}
	}
	return expr.Parse("(" + strings.Join(expressions, ") | (") + ")")
}

// definedAsIn reports whether a run has all that an expression needs as it is defined now.
func definedAsIn(definitions *profiling.Definitions, run *AudienceRun, node *expr.Node) bool {
	_, err := definitions.CheckCurrent(run.Manifest, node)
	return err == nil
}

func (a *Audiences) isCurrent(ctx context.Context, run *AudienceRun, node *expr.Node) bool {
	return a.current(ctx, run, node) != nil
}

// current returns the run that answers an expression in run's place, if it has all that it needs as it is defined now.
func (a *Audiences) current(ctx context.Context, run *AudienceRun, node *expr.Node) *AudienceRun {
	if run == nil {
		return nil
	}
	run, err := run.answering(ctx, node)
	if err != nil {
		return nil
	}
	definitions := a.Definitions()
	sources, err := definitions.CheckCurrent(run.Manifest, node)
	if err != nil || run.isDraft && len(definitions.Newer(ctx, run.Manifest, sources)) > 0 {
		return nil
	}
	return run
}

// withDrafted adds to node the tags that the draft already has right, so that going back to one costs nothing.
func (w *Workbench) withDrafted(ctx context.Context, p *Project, node *expr.Node, day string) *expr.Node {
	if w.draft == nil || w.draft.Day != day || len(w.draft.Sets) > maxDrafted {
		return node
	}
	text := node.String()
	for _, name := range w.draft.Names(runs.Tag) {
		if tag := expr.Named(name); p.Audiences.isCurrent(ctx, w.draft, tag) {
			text += " | " + tag.String()
		}
	}
	wider, _ := expr.Parse(text) // It is nil if that passes a limit.
	return cmp.Or(wider, node)
}

// redraft replaces the draft, whose sets the new one reuses where it can.
func (w *Workbench) redraft(ctx context.Context, p *Project, node *expr.Node, day string) error {
	date, err := time.Parse(time.DateOnly, day)
	if err == nil && w.draftDir == nil {
		w.draftDir, err = scratch.New("drafts")
	}
	if err != nil {
		return err
	}
	store, err := runs.OpenStore(ctx, w.draftDir.Path)
	if err != nil {
		return err
	}
	run, err := p.Audiences.Definitions().Draft(ctx, store, node, date)
	if err != nil {
		return err
	}
	w.draft = &AudienceRun{Run: run, store: store, isDraft: true}
	_, err = store.Prune(ctx, 0)
	return err
}
