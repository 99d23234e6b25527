package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/server"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
)

const (
	maxPageSize = 200
	maxCompared = 8
	sampleSize  = 12
)

// setRequest asks something about an expression.
type setRequest struct {
	Expression string `json:"expression"`
	// Group, Text and Limit are for a make-up.
	Group string `json:"group"`
	Text  string `json:"text"`
	Limit int    `json:"limit"`
	ID    string `json:"id"`
	app.Download
}

func (c *console) addSetRoutes() {
	route(c, "sets", server.Read, c.listSets)
	route(c, "parse", server.Read, func(_ context.Context, _ *app.App, request setRequest) (any, error) {
		node, err := expr.Parse(request.Expression)
		if err != nil {
			return nil, err
		}
		return outline(node), nil
	})
	route(c, "sizes", server.Read, c.tried(sizes))
	route(c, "make-up", server.Read, c.tried(func(ctx context.Context, s *app.Selection, request setRequest) (any, error) {
		return s.MakeUp(ctx, request.Group, request.Text, min(request.Limit, maxPageSize))
	}))
	route(c, "sample", server.Read, c.tried(func(ctx context.Context, s *app.Selection, _ setRequest) (any, error) {
		members, err := s.Members(ctx)
		if err != nil {
			return nil, err
		}
		return app.SampleOf(ctx, members, sampleSize)
	}))
	route(c, "explain", server.Read, c.tried(func(ctx context.Context, s *app.Selection, request setRequest) (any, error) {
		return s.Run.Explain(ctx, s.Node, request.ID)
	}))
	route(c, "overlap", server.Read, c.overlap)
	route(c, "changes", server.Read, c.changes)
	route(c, "tags-of", server.Read, func(ctx context.Context, _ *app.App, request setRequest) (any, error) {
		run, err := c.server.Run(ctx, "")
		if err != nil {
			return nil, err
		}
		return run.TagsOf(ctx, "", request.ID)
	})
	route(c, "download-size", server.Read, func(ctx context.Context, a *app.App, request setRequest) (any, error) {
		selection, err := c.published(ctx, a, request.Expression)
		if err != nil {
			return nil, err
		}
		return a.Download(ctx, io.Discard, selection, request.Download)
	})
	c.server.Handle("POST "+apiPrefix+"download", server.Read, c.download)
}

func (c *console) listSets(ctx context.Context, a *app.App, query app.SetQuery) (any, error) {
	run, err := c.latestRun(ctx)
	if err != nil {
		return nil, err
	}
	query.Limit = min(query.Limit, maxPageSize)
	return c.workbench.Sets(ctx, a, run, query)
}

func outline(node *expr.Node) *runs.Tree {
	tree := &runs.Tree{Expression: node.String(), Op: node.Op}
	for _, operand := range node.Operands {
		tree.Operands = append(tree.Operands, outline(operand))
	}
	return tree
}

// try answers from the latest run or from a draft, and says which.
func (c *console) try(ctx context.Context, a *app.App, expressions []string, answer func([]*app.Selection) (any, error)) (result object, err error) {
	latest, err := c.latestRun(ctx)
	if err != nil {
		return nil, err
	}
	err = c.workbench.Try(ctx, a, latest, expressions, func(run *app.AudienceRun, draft bool) (err error) {
		selections := make([]*app.Selection, len(expressions))
		for i, expression := range expressions {
			if selections[i], err = a.Select(ctx, run, expression); err != nil {
				return err
			}
		}
		result = object{"day": run.Day, "draft": draft}
		result["answer"], err = answer(selections)
		return err
	})
	return result, err
}

func (c *console) tried(answer func(context.Context, *app.Selection, setRequest) (any, error)) func(context.Context, *app.App, setRequest) (any, error) {
	return func(ctx context.Context, a *app.App, request setRequest) (any, error) {
		expressions := []string{request.Expression}
		if request.Group != "" {
			expressions = append(expressions, request.Group)
		}
		return c.try(ctx, a, expressions, func(selections []*app.Selection) (any, error) { return answer(ctx, selections[0], request) })
	}
}

func sizes(ctx context.Context, s *app.Selection, _ setRequest) (any, error) {
	entity, err := s.Run.Check(s.Node)
	if err != nil {
		return nil, err
	}
	result := object{"entity": entity, "flags": s.Flags}
	if universe := s.Run.Sets[runs.UniverseName(entity)]; universe != nil {
		result["universe"] = universe.Count
	}
	result["tree"], err = s.Run.Sizes(ctx, s.Node)
	return result, err
}

func (c *console) overlap(ctx context.Context, a *app.App, expressions []string) (any, error) {
	if len(expressions) == 0 || len(expressions) > maxCompared {
		return nil, fmt.Errorf("compare from 1 to %d sets at a time", maxCompared)
	}
	return c.try(ctx, a, expressions, func(selections []*app.Selection) (any, error) { return app.Overlap(ctx, selections) })
}

// published selects from the latest run and never from a draft, so that what leaves the console can be traced to a run.
func (c *console) published(ctx context.Context, a *app.App, expression string) (*app.Selection, error) {
	run, err := c.server.Run(ctx, "")
	if err != nil {
		return nil, err
	}
	return a.Select(ctx, run, expression)
}

func (c *console) changes(ctx context.Context, a *app.App, request setRequest) (any, error) {
	selection, err := c.published(ctx, a, request.Expression)
	if err != nil {
		return nil, err
	}
	changes, err := selection.Changes(ctx, request.Since)
	if err != nil {
		return nil, err
	}
	entered, enteredErr := app.SampleOf(ctx, changes.Entered, sampleSize)
	left, leftErr := app.SampleOf(ctx, changes.Left, sampleSize)
	return object{"since": changes.Since.Day, "entered": entered, "left": left}, errors.Join(enteredErr, leftErr)
}

func (c *console) download(w http.ResponseWriter, r *http.Request) error {
	var request setRequest
	if err := server.ReadJSON(r, &request); err != nil {
		return err
	}
	a := c.server.App()
	selection, err := c.published(r.Context(), a, request.Expression)
	if err == nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Winnow-Day", selection.Run.Day)
		_, err = a.Download(r.Context(), w, selection, request.Download)
	}
	return server.Invalid(err)
}
