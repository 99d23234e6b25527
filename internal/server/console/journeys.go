package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/winnow-project/winnow/internal/app"
	"github.com/winnow-project/winnow/internal/config"
	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/internal/server"
)

// journeyCommands holds the command that computes each kind of journey.
var journeyCommands = map[string]string{app.KindFunnel: "funnel", app.KindRetention: "retention"}

type journeyRequest struct {
	app.Reference
	app.JourneyOptions
	// CSV asks for the report as the text of a CSV file.
	CSV bool `json:"csv"`
}

// listedJourney is a funnel with its window, or a retention table with its period.
type listedJourney struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Steps       []string `json:"steps"`
	Time        string   `json:"time"`
}

func (c *console) addJourneyRoutes() {
	route(c, "journeys", server.Read, listJourneys)
	route(c, "journey", server.Read, inTurn(c, c.computeJourney))
}

func listJourneys(_ context.Context, a *app.App, _ none) (any, error) {
	funnels, tables := []listedJourney{}, []listedJourney{}
	for _, name := range sortedKeys(a.Project.Funnels) {
		funnel, steps := a.Project.Funnels[name], []string{}
		for _, step := range funnel.Steps {
			steps = append(steps, cmp.Or(step.Name, step.Template))
		}
		funnels = append(funnels, listedJourney{name, funnel.Description, steps, funnel.Window})
	}
	for _, name := range sortedKeys(a.Project.Retention) {
		table := a.Project.Retention[name]
		tables = append(tables, listedJourney{name, table.Description, []string{table.Start.Template, table.Return.Template}, table.Period})
	}
	return object{app.KindFunnel: funnels, app.KindRetention: tables}, nil
}

// computeJourney runs the pipeline in a child process, which ends at the time limit or when the browser stops waiting.
func (c *console) computeJourney(ctx context.Context, a *app.App, r journeyRequest) (any, error) {
	command, err := config.Lookup("kind", journeyCommands, r.Kind)
	if err != nil {
		return nil, err
	}
	args := []string{
		command, flag("csv", r.CSV), flag("json", !r.CSV), flag("date", r.Date), flag("from", r.From), flag("to", r.To),
		flag("audience", r.Audience), flag("by", r.By), "--", r.Name,
	}
	var report bytes.Buffer
	if err := a.WithinLimit(ctx, func(ctx context.Context) error { return c.command(ctx, args, &report, unheard{}) }); err != nil {
		return nil, err
	}
	if r.CSV {
		return report.String(), nil
	}
	return json.RawMessage(report.Bytes()), nil
}

// unheard drops a journey's notices, which its report repeats.
type unheard struct{}

func (unheard) Notice(string)           {}
func (unheard) Progress(progress.State) {}
