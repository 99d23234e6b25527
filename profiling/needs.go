package profiling

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/template"
	"github.com/winnow-project/winnow/profiling/internal/warehouse"
)

// Need is what a template's SQL needs of a parameter.
type Need struct {
	// Type is the nearest type of parameter. A date also serves where a time is needed.
	Type string `json:"type"`
	// Form completes "the value must be". It is empty for text.
	Form string `json:"form,omitempty"`
}

type need struct {
	Type template.Type
	Form template.Form
}

// needOfType has the types of warehouse.Session.ParameterType.
var needOfType = map[string]need{
	"VARCHAR":     {Type: template.Text},
	"BOOLEAN":     {template.Bool, template.BoolForm},
	"DOUBLE":      {template.Number, template.NumberForm},
	"DATE":        {template.Date, template.DateForm},
	"TIMESTAMPTZ": {template.Date, template.MomentForm},
	"TIME":        {template.Text, template.ClockForm},
	"INTERVAL":    {template.Text, template.IntervalForm},
	"UUID":        {template.Text, template.UUIDForm},
}

// typedUse is a use of a parameter, and the SQL type that its place needs.
type typedUse struct {
	template.Use
	sqlType string
}

// valueChecker tells whether values fit their places in templates. DuckDB binds
// a query with any text in it, and fails only on the first row. It is safe for concurrent use.
type valueChecker struct {
	session *warehouse.Session
	uses    sync.Map // *template.Template to a func() []typedUse that asks DuckDB once
	trials  sync.Map // a trial to a func() bool that makes it once
}

// newValueChecker returns a checker for templates over a session's sources.
func newValueChecker(session *warehouse.Session) *valueChecker {
	return &valueChecker{session: session}
}

// typedUses leaves out those whose type DuckDB cannot tell. If the template has a fault, binding it shows that.
func (c *valueChecker) typedUses(ctx context.Context, t *template.Template) []typedUse {
	probe, _ := c.uses.LoadOrStore(t, sync.OnceValue(func() (uses []typedUse) {
		for _, use := range t.Uses() {
			sql, err := t.Probe(use)
			if err != nil {
				continue
			}
			if sqlType, err := c.session.ParameterType(ctx, sql); err == nil && sqlType != "" {
				uses = append(uses, typedUse{use, sqlType})
			}
		}
		return uses
	}))
	return probe.(func() []typedUse)()
}

// Needs returns what a template's SQL needs of each parameter for which that can be told.
func (s *Session) Needs(ctx context.Context, t *Template) map[string]Need {
	needs := map[string]Need{}
	for _, use := range newValueChecker(s.sql.Session).typedUses(ctx, t.parsed) {
		if use.Whole && !template.IsBuiltIn(use.Param) && needs[use.Param].Form == "" {
			needed := needOfType[use.sqlType]
			needs[use.Param] = Need{string(needed.Type), string(needed.Form)}
		}
	}
	return needs
}

// Check returns a *sqltext.Error, which names the parameter, for the first value that does not fit.
func (c *valueChecker) Check(ctx context.Context, query *template.Bound) error {
	for _, use := range c.typedUses(ctx, query.Template) {
		need := needOfType[use.sqlType]
		var doubtful []string
		for _, given := range query.At(use.Use) {
			if !need.surelyTakes(given.Type) {
				doubtful = append(doubtful, duckdb.Quote(given.Text))
			}
		}
		if len(doubtful) == 0 {
			continue
		}
		misfits, err := c.session.Preview(ctx, fmt.Sprintf("SELECT v FROM unnest([%s]) AS given(v) WHERE TRY_CAST(v AS %s) IS NULL",
			strings.Join(doubtful, ", "), use.sqlType), 1)
		if err != nil {
			return err
		}
		if len(misfits.Rows) > 0 {
			return query.Misfit(use.Use, *misfits.Rows[0][0], need.Form)
		}
	}
	return c.checkNumbersAsText(ctx, query)
}

// checkNumbersAsText comes last, since its trial would fail on any other misfit too.
func (c *valueChecker) checkNumbersAsText(ctx context.Context, query *template.Bound) error {
	for _, use := range c.typedUses(ctx, query.Template) {
		for _, given := range query.At(use.Use) {
			isNumber := given.Type == template.Number || given.Type == template.Int
			if isNumber && use.sqlType == "VARCHAR" && c.failsOnText(ctx, query, use.Use) {
				return query.Misfit(use.Use, given.Text, template.QuotedForm)
			}
		}
	}
	return nil
}

// trialLimit ends a trial. Text that is no number is nearly always among the first rows.
const trialLimit = 2 * time.Second

type trial struct {
	template *template.Template
	use      template.Use
}

// failsOnText tries a query that compares a number with text. DuckDB then reads all that text as numbers, which is right if it can.
func (c *valueChecker) failsOnText(ctx context.Context, query *template.Bound, use template.Use) bool {
	fails, _ := c.trials.LoadOrStore(trial{query.Template, use}, sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(ctx, trialLimit)
		defer cancel()
		err := c.session.Scan(ctx, query.SQL, func(*duckdb.Chunk) error { return nil })
		return err != nil && strings.Contains(err.Error(), "Could not convert string")
	}))
	return fails.(func() bool)()
}

func (n need) surelyTakes(given template.Type) bool {
	switch n.Type {
	case template.Number, template.Bool: // SQL compares these with each other.
		return given == template.Number || given == template.Int || given == template.Bool
	case template.Date:
		return given == template.Date
	}
	return n.Form == ""
}
