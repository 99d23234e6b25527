package project

import (
	"context"
	"slices"

	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/schema/catalog"
)

// Answering returns the run from which some expressions are answered together, leaving out any that is "". That is r unless
// there are incomplete runs: then it is the newest that has all that they need. It never goes back past a day on which one of those failed.
func (r *AudienceRun) Answering(ctx context.Context, expressions ...string) (*AudienceRun, error) {
	expressions = slices.DeleteFunc(slices.Clone(expressions), func(expression string) bool { return expression == "" })
	if len(r.candidates) == 0 || len(expressions) == 0 {
		return r, nil
	}
	node, err := union(expressions)
	if err != nil {
		return nil, err
	}
	return r.answering(ctx, node)
}

func (r *AudienceRun) answering(ctx context.Context, node *expr.Node) (*AudienceRun, error) {
	var refusal *runs.AbsentError
	for _, v := range r.candidates {
		if refusal != nil && refusal.Cause == runs.Failed && v.Order != refusal.Day {
			break
		}
		run, err := r.other(ctx, v)
		if err != nil {
			return nil, err
		}
		lacking := run.Lacks(node)
		if lacking == nil && (refusal == nil || run.knows(node)) {
			return run, nil
		}
		if refusal == nil || lacking != nil && lacking.Cause == runs.Failed && refusal.Cause != runs.Failed {
			refusal = lacking
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	return r, nil
}

// knows reports whether the run has every set that an expression names.
func (r *AudienceRun) knows(node *expr.Node) bool {
	return !slices.ContainsFunc(node.Uses(), func(use expr.Use) bool { return r.Sets[use.Name] == nil })
}

// other returns a candidate as a run that answers only for itself.
func (r *AudienceRun) other(ctx context.Context, v catalog.Version) (_ *AudienceRun, err error) {
	if known, found := r.others.Load(v.ID); found {
		return known.(*AudienceRun), nil
	}
	run := r.Run
	if v.ID != r.ID {
		if run, err = r.store.OpenVersion(ctx, v); err != nil {
			return nil, err
		}
	}
	known, _ := r.others.LoadOrStore(v.ID, &AudienceRun{Run: run, store: r.store, chosen: r.chosen})
	return known.(*AudienceRun), nil
}
