package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/winnow-project/winnow/profiling/sqltext"
)

const (
	eventsPerUser = 20
	lastDay       = "2024-03-30"
	days          = 90
	categories    = 50
	brands        = 200
	countries     = 10
	items         = 50_000
	dataVersion   = 1 // change it with the SQL below, so that cached files are not reused
)

var tables = []string{"users", "items", "events"}

// generateSQL writes the three tables. Every value is a hash of its row's number.
// Unless the shape says otherwise, ids are sparse, with up to twelve digits. Events are in order of time, and
// skewed: a tenth of the users have a third of them, as do a tenth of the categories.
func generateSQL(dir string, s shape, users int) []string {
	to := func(table string) string { return " TO " + sqltext.Quote(filepath.Join(dir, table+".parquet")) }
	events := users * eventsPerUser
	eventUser := fmt.Sprintf(cmp.Or(s.eventUser, "skewed(i, 4, %d)"), users)
	hour, partitions := "", ""
	if s.hourly {
		hour, partitions = fmt.Sprintf(", i * %d * 24 // %d AS hour", days, events), " (FORMAT parquet, PARTITION_BY (hour))"
	}
	return []string{
		"CREATE MACRO uniform(i, field) AS hash(i * 16 + field) / 18446744073709551616.0",
		"CREATE MACRO pick(i, field, n) AS CAST(floor(uniform(i, field) * n) AS BIGINT)",
		"CREATE MACRO skewed(i, field, n) AS CAST(floor(uniform(i, field) ** 2 * n) AS BIGINT)",
		"CREATE MACRO user_id(u) AS " + cmp.Or(s.userID, "u * 50000 + pick(u, 0, 50000)"),
		fmt.Sprintf(`COPY (SELECT user_id(i) AS user_id, 'country' || skewed(i, 1, %d) AS country, CAST(18 + pick(i, 2, 55) AS INTEGER) AS age
			FROM range(%d) AS t(i))`, countries, users) + to("users"),
		fmt.Sprintf(`COPY (SELECT CAST(i AS INTEGER) AS item_id, 'brand' || skewed(i, 3, %d) AS brand FROM range(%d) AS t(i))`, brands, items) + to("items"),
		fmt.Sprintf(`COPY (SELECT user_id(%s) AS user_id,
				DATE '%s' - %d + to_seconds(i * %d * 86400 // %d) AS ts,
				CASE WHEN uniform(i, 5) < 0.8 THEN 'view' WHEN uniform(i, 5) < 0.92 THEN 'cart' ELSE 'buy' END AS action,
				CAST(pick(i, 6, %d) AS INTEGER) AS item_id, 'category' || skewed(i, 7, %d) AS category,
				CAST(uniform(i, 8) ** 3 * 999 AS DECIMAL(9, 2)) AS price%s
			FROM range(%d) AS t(i))`, eventUser, lastDay, days-1, days, events, items, categories, hour, events) + to("events") + partitions,
	}
}
