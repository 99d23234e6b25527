package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	dataVersion   = 1 // change it with the SQL below, so that cached files are not reused
	eventsPerUser = 20
	eventsFile    = "events.parquet"
)

// generateSQL makes 91 days of events from Monday, 1 January 2024: 80% views, 12% carts and 8% buys.
// Every value is a hash of its row's number. Ids are sparse, and a tenth of the users have a third of the events.
const generateSQL = `
SET preserve_insertion_order = true;
CREATE MACRO uniform(i, field) AS hash(i * 4 + field) / 18446744073709551616.0;
CREATE MACRO sparse(u) AS u * 50000 + CAST(floor(uniform(u, 0) * 50000) AS BIGINT);
COPY (
	SELECT %[4]s sparse(CAST(floor(uniform(i, 1) ** 2 * %[2]d) AS BIGINT)) AS user_id,
		TIMESTAMP '2024-01-01' + to_seconds(CAST(floor(91 * 86400 * if(%[3]t, uniform(i, 2), i / %[1]d)) AS BIGINT)) AS ts,
		CASE WHEN uniform(i, 3) < 0.8 THEN 'view' WHEN uniform(i, 3) < 0.92 THEN 'cart' ELSE 'buy' END AS action
	FROM range(%[1]d) AS t(i)
) TO 'partial.parquet'`

var projectFiles = map[string]string{
	"templates/did.sql":    `SELECT user_id AS xxid, ts AS "time" FROM events WHERE action = ${action}`,
	"templates/active.sql": `SELECT user_id AS xxid, ts AS "time" FROM events`,
	"winnow.yaml": `
sources:
  events: {path: events.parquet}
funnels:
  any:
    window: 7d
    steps: &steps
      - {name: view, template: did, params: {action: view}}
      - {name: cart, template: did, params: {action: cart}}
      - {name: buy, template: did, params: {action: buy}}
  first: {window: 7d, start: first, steps: *steps}
retention:
  weekly: {period: week, start: {template: active}, return: {template: active}}
`,
}

// prepare writes the project, and its events unless they are there.
func (c comparison) prepare() error {
	if err := os.MkdirAll(filepath.Join(c.dir, "templates"), 0o755); err != nil {
		return err
	}
	for name, content := range projectFiles {
		if err := os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	if _, err := os.Stat(filepath.Join(c.dir, eventsFile)); err == nil {
		return nil
	}
	prefix := map[bool]string{true: "'user-' ||"}[c.textIDs]
	if _, err := c.duckDB(fmt.Sprintf(generateSQL, c.events, c.events/eventsPerUser, c.shuffled, prefix), 0); err != nil {
		return err
	}
	return os.Rename(filepath.Join(c.dir, "partial.parquet"), filepath.Join(c.dir, eventsFile))
}
