package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/engines"
	"github.com/winnow-project/winnow/bench/internal/events"
)

// clickHouseSource says how to query the table or view "events": the SQL for a user and for a day, and any settings.
type clickHouseSource struct{ user, day, settings string }

func filesOf(data events.Data) clickHouseSource {
	return clickHouseSource{user: data.ClickHouseKey(), day: data.DaySQL()}
}

var sortedTable = clickHouseSource{user: "user_id", day: "toDate(ts)", settings: "SETTINGS optimize_aggregation_in_order = 1"}

// databaseOf names a folder in the cache. Change its number with the SQL of loadTable.
func databaseOf(data events.Data) string { return filepath.Join(data.Dir(), "clickhouse-1") }

// loadTable gives ClickHouse a table of one part, sorted by user and time and with the narrowest types.
func loadTable(ctx context.Context, data events.Data) error {
	return events.Cached(databaseOf(data), func(dir string) error {
		script := append(data.Setup(engines.ClickHouse),
			fmt.Sprintf(`CREATE TABLE loading ENGINE = MergeTree ORDER BY (user_id, ts) AS
				SELECT %s AS user_id, toDateTime(ts) AS ts, CAST(action AS Enum8('view', 'cart', 'buy')) AS action FROM events`, data.ClickHouseKey()),
			"OPTIMIZE TABLE loading FINAL",
			// The copy has none of the parts that were merged.
			"CREATE TABLE default.events CLONE AS loading",
			"DROP TABLE loading SYNC")
		_, _, err := engines.Job{Engine: engines.ClickHouse, Script: script, Database: dir}.Run(ctx)
		return err
	})
}

const (
	// A key is a time and a step. Each key is given the last first step before it, and each third step
	// that of the last second step. This takes less CPU time than windowFunnel.
	anyStartArrays = `
		SELECT countIf(starts[-1] > 0),
			countIf(arrayExists((k, s) -> bitAnd(k, 3) = 1 AND k - s < ($window + 1) * 4, keys, starts)),
			countIf(arrayExists((k, s) -> bitAnd(k, 3) = 2 AND k - s < ($window + 1) * 4, keys, continued))
		FROM (
			SELECT arraySort(groupArray(toUInt32(($time - 1600000000) * 4 + (action = $two) + 2 * (action = $three)))) AS keys,
				arrayFill(s -> s > 0, arrayMap(k -> if(bitAnd(k, 3) = 0, k, 0), keys)) AS starts,
				arrayFill(s -> s > 0, arrayMap((k, s) -> if(bitAnd(k, 3) = 1, s, 0), keys, starts)) AS continued
			FROM events GROUP BY $user)`
	firstStartArrays = `
		SELECT countIf(start > 0), countIf(next > 0), countIf(next > 0 AND arrayExists(t -> t BETWEEN next AND start + $window, thirds))
		FROM (
			SELECT minIf($time, action = $one) AS start, groupArrayIf($time, action = $three) AS thirds,
				arrayMin(arrayFilter(t -> t BETWEEN start AND start + $window, groupArrayIf($time, action = $two))) AS next
			FROM events GROUP BY $user)`
)

func (f funnel) clickHouseSQL(source clickHouseSource) string {
	sql := anyStartArrays
	if f.fromFirst {
		sql = firstStartArrays
	}
	return f.fill(strings.NewReplacer("$time", "toUInt32(ts)", "$user", source.user).Replace(sql)) + " " + source.settings
}

// A user's weeks are the bits of one integer, which works for up to 64 of them.
func (r retention) clickHouseSQL(source clickHouseSource) string {
	return fmt.Sprintf(`
		WITH users AS (SELECT groupBitOr(bitShiftLeft(toUInt64(1), intDiv(%s - DATE '%s', 7))) AS weeks FROM events %s GROUP BY %s),
		patterns AS (SELECT bitPositionsToArray(weeks) AS active, count() AS n FROM users GROUP BY weeks)
		SELECT sum(n) FROM patterns ARRAY JOIN active AS week GROUP BY active[1] AS cohort, week ORDER BY cohort, week %s`,
		source.day, events.Day(0), r.whereSQL(), source.user, source.settings)
}
