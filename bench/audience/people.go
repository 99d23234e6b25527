package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/events"
)

const peopleRun = "`audience run`, with a view, aliases, attributes and a relation"

// These follow shapeSteps, on the project that writePeople leaves.
var peopleSteps = []shapeStep{
	{peopleRun, firstRun, true},
	{"`audience run --tag --force`", "audience run --no-deliver --force --tag rfm --date " + lastDay, true},
	{"`audience run`, a week's backfill", "audience run --from " + events.Day(events.Days-8) + " --to " + events.Day(events.Days-2), true},
	{"`funnel`, with `same` and `unless`", "funnel straight", true},
	{"`audience preview`", "audience preview rfm", true},
	{"`audience count`, comparing and ranking", "audience count top(1000,rfm,rfm.orders>1)", false},
	{"`audience count`, through a relation", "audience count ordered(dear)", false},
	{"`audience distribution`", "audience distribution rfm", false},
	{"`audience export --wide`", "audience export rfm --wide --to HERE/wide.parquet", false},
	{"`audience deliver`, with a holdout", "audience deliver campaign --allow-change --date " + events.Day(events.Days-8), false},
	{"`audience count`, under a frequency cap", "audience count rfm&!sent(campaign,7d)", false},
	{"`audience lift`", "audience lift campaign --goal bought1", false},
	{"`erase`", "erase ID", true},
	{"`init --audiences`", "init --audiences HERE/events -C HERE/drafted", true},
}

// writePeople has the templates read a view, and adds aliases for a tenth of the buyers, attributes, a relation and an experiment.
func (s shape) writePeople(project events.Project) error {
	all, texts := s.definitions(project)
	for name, text := range texts {
		texts[name] = strings.Replace(text, "FROM events", "FROM actions", 1)
	}
	day := project.DaySQL()
	maps.Copy(texts, map[string]string{
		"rfm": fmt.Sprintf(`-- @attributes orders, last_day
SELECT user_id AS xxid, sum(price) AS p, count(*) AS orders, max(%s) AS last_day FROM actions WHERE action = 'buy' AND %[1]s <= ${stat_date} GROUP BY user_id`, day),
		"ordered": "SELECT user_id AS xxid, category AS other FROM actions WHERE action = 'buy'",
		"dear":    "SELECT category AS xxid FROM actions WHERE action = 'buy' GROUP BY category HAVING max(price) > 100",
		"did":     `SELECT user_id AS xxid, ts AS "time", category FROM actions WHERE action = ${action}`,
	})
	all["entities"] = section{"category": section{}, "user": section{
		"universe": "SELECT user_id AS xxid FROM events",
		"aliases":  "SELECT DISTINCT user_id AS xxid, 'device:' || user_id AS alias FROM events WHERE action = 'buy' AND hash(user_id) % 10 = 0",
	}}
	maps.Copy(all["tags"].(section), section{"rfm": section{"template": "rfm"}, "dear": section{"template": "dear", "entity": "category"}})
	all["relations"] = section{"ordered": section{"from": "user", "to": "category", "template": "ordered"}}
	bought := did("buy")
	bought["unless"] = did("cart")
	all["funnels"].(section)["straight"] = section{"window": "7d", "same": "category", "steps": []section{did("view"), bought}}
	all["deliveries"] = section{"campaign": section{"audience": "rfm", "folder": "campaign", "holdout": section{"percent": 10, "salt": "a"}}}
	project.IDColumns = map[string]string{"user_id": "user"}
	views := filepath.Join(project.Folder, "views")
	return errors.Join(project.Write(all, texts), os.MkdirAll(views, 0o755),
		os.WriteFile(filepath.Join(views, "actions.sql"), []byte("SELECT * FROM events WHERE user_id IS NOT NULL"), 0o644))
}
