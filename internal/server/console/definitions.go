package console

import (
	"context"
	"maps"
	"slices"

	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/edit"
	"github.com/winnow-project/winnow/internal/server"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/profiling/template"
)

// definitionRequest names a template or an entry of the project file, and for a save says what it becomes.
type definitionRequest struct {
	app.Reference
	Revision string `json:"revision"`
	// Text is a template and Value an entry. A save with neither deletes.
	Text  *string    `json:"text"`
	Value edit.Value `json:"value"`
}

type previewRequest struct {
	Name   string     `json:"name"`
	Text   string     `json:"text"`
	Params edit.Value `json:"params"`
	Day    string     `json:"day"`
}

func (c *console) addDefinitionRoutes() {
	route(c, "templates", server.Read, func(_ context.Context, a *app.App, _ none) (any, error) { return a.Templates(), nil })
	route(c, "sources", server.Read, func(ctx context.Context, a *app.App, _ none) (any, error) { return c.workbench.Sources(ctx, a), nil })
	route(c, "data-day", server.Read, func(ctx context.Context, a *app.App, _ none) (any, error) { return c.workbench.DataDay(ctx, a) })
	route(c, "definition", server.Read, c.readDefinition)
	route(c, "placeholders", server.Read, readPlaceholders)
	route(c, "save", server.Write, c.save)
	// A preview can show any row of any source, which is more than the read token gives elsewhere.
	route(c, "preview", server.Write, inTurn(c, c.preview))
}

func (c *console) readDefinition(_ context.Context, a *app.App, request app.Reference) (any, error) {
	if request.Kind == app.KindTemplate {
		return a.TemplateText(request.Name)
	}
	return c.workbench.Entry(a, request.Kind, request.Name)
}

func (c *console) save(ctx context.Context, a *app.App, r definitionRequest) (_ any, err error) {
	var revision string
	if r.Kind == app.KindTemplate {
		revision, err = c.workbench.SaveTemplate(ctx, a, r.Name, r.Revision, r.Text)
	} else if revision, err = c.workbench.SaveEntry(ctx, a, r.Kind, r.Name, r.Revision, r.Value); err == nil {
		_ = c.server.Reload(ctx) // The save stands, and every page shows a failure to load.
	}
	return object{"revision": revision}, err
}

func readPlaceholders(_ context.Context, _ *app.App, request previewRequest) (any, error) {
	parsed, err := template.Parse(profiling.TemplateFile(request.Name), request.Text)
	if err != nil {
		return object{"problem": err.Error()}, nil
	}
	notes := []object{}
	for _, note := range parsed.HiveNotes() {
		notes = append(notes, object{"line": note.Line, "advice": note.Advice})
	}
	return object{"params": append([]template.Param{}, parsed.Params...), "notes": notes}, nil
}

func (c *console) preview(ctx context.Context, a *app.App, request previewRequest) (any, error) {
	preview := app.PreviewRequest{Name: request.Name, Text: request.Text, Day: request.Day}
	if err := request.Params.Decode(&preview.Params); err != nil {
		return nil, err
	}
	return c.workbench.Preview(ctx, a, preview)
}

func sortedKeys[V any](m map[string]V) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}
