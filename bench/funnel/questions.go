package main

import (
	"fmt"

	"github.com/winnow-project/winnow/bench/internal/events"
)

// A question is a funnel or a retention table, which Winnow and its peers can each be asked.
type question interface {
	// command is Winnow's command, and section the part of winnow.yaml that holds the definition.
	command() string
	section() string
	definition() section
	// The SQL returns the counts in Winnow's order. It leaves out the times to convert,
	// which Winnow always computes.
	clickHouseSQL(source clickHouseSource) string
	duckDBSQL(data events.Data) string
}

// A pair is a question that is asked with no state at all, and a different one that is asked after it.
type pair struct{ first, later question }

const laterSuffix = "-later"

var pairs = map[string]pair{
	"any":    {funnel{[3]string{"view", "cart", "buy"}, 7, false}, funnel{[3]string{"cart", "view", "buy"}, 3, false}},
	"first":  {funnel{[3]string{"view", "cart", "buy"}, 7, true}, funnel{[3]string{"cart", "view", "buy"}, 3, true}},
	"weekly": {retention{}, retention{"view"}},
}

type section = map[string]any

var templates = map[string]string{
	"did":    `SELECT user_id AS xxid, ts AS "time" FROM events WHERE action = ${action}`,
	"active": `SELECT user_id AS xxid, ts AS "time" FROM events`,
}

func did(action string) section {
	if action == "" {
		return section{"template": "active"}
	}
	return section{"template": "did", "params": section{"action": action}}
}

// funnel has three steps within some days of any event of step 1, or of a user's first.
type funnel struct {
	actions   [3]string
	days      int
	fromFirst bool
}

func (funnel) command() string { return "funnel" }
func (funnel) section() string { return "funnels" }

func (f funnel) definition() section {
	defined := section{"window": fmt.Sprint(f.days, "d"), "steps": []section{did(f.actions[0]), did(f.actions[1]), did(f.actions[2])}}
	if f.fromFirst {
		defined["start"] = "first"
	}
	return defined
}

// retention counts by week those who repeat an action, or any if it is empty.
type retention struct{ action string }

func (retention) command() string { return "retention" }
func (retention) section() string { return "retention" }

func (r retention) definition() section {
	return section{"period": "week", "start": did(r.action), "return": did(r.action)}
}

// sections returns the parts of winnow.yaml that define all the questions.
func sections() section {
	all := section{"funnels": section{}, "retention": section{}}
	for name, p := range pairs {
		all[p.first.section()].(section)[name] = p.first.definition()
		all[p.later.section()].(section)[name+laterSuffix] = p.later.definition()
	}
	return all
}
