package main

import (
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/events"
)

// The packed form needs integer ids below 2^37, and the generated ids grow with the events.
const mostPackedEvents = 50_000_000

// Times are integers here, whose arithmetic is cheaper than that of intervals.
const (
	// A second step does best with the last first step before it. Of the first steps, only each user's earliest goes on
	// to the second window.
	windowsSQL = `
		WITH keyed AS (SELECT user_id AS u, $second * 4 + $step AS k FROM events),
		started AS (SELECT u, k, last_value(if(k & 3 = 0, k, NULL) IGNORE NULLS) OVER (PARTITION BY u ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS start
			FROM keyed QUALIFY if(k & 3 = 0, start IS NULL, (k >> 2) - (start >> 2) <= $window)),
		continued AS (SELECT u, k, last_value(if(k & 3 = 1, start, NULL) IGNORE NULLS) OVER (PARTITION BY u ORDER BY k ROWS UNBOUNDED PRECEDING) AS start FROM started),
		users AS (SELECT bool_or(k & 3 = 1) AS two, bool_or(k & 3 = 2 AND (k >> 2) - (start >> 2) <= $window) AS three FROM continued GROUP BY u)
		SELECT count(*), count(*) FILTER (two), count(*) FILTER (three) FROM users`
	// The same with the id, the second and the step in one integer, which works only for ids and times as short as these.
	packedSQL = `
		WITH keyed AS (SELECT user_id * (1 << 26) + $second * 4 + $step AS k FROM events),
		started AS (SELECT k, last_value(if(k & 3 = 0, k, NULL) IGNORE NULLS) OVER (ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS start
			FROM keyed QUALIFY if(k & 3 = 0, start >> 26 IS DISTINCT FROM k >> 26, (k >> 2) - (start >> 2) <= $window)),
		continued AS (SELECT k, last_value(if(k & 3 = 1, start, NULL) IGNORE NULLS) OVER (ORDER BY k ROWS UNBOUNDED PRECEDING) AS start FROM started),
		users AS (SELECT bool_or(k & 3 = 1) AS two, bool_or(k & 3 = 2 AND (k >> 2) - (start >> 2) <= $window) AS three FROM continued GROUP BY k >> 26)
		SELECT count(*), count(*) FILTER (two), count(*) FILTER (three) FROM users`
	fromFirstSQL = `
		WITH timed AS NOT MATERIALIZED (SELECT user_id AS u, $second AS t, action FROM events),
		one AS MATERIALIZED (SELECT u, min(t) AS start FROM timed WHERE action = $one GROUP BY u),
		two AS MATERIALIZED (SELECT u, start, min(t) AS next FROM timed JOIN one USING (u) WHERE action = $two AND t BETWEEN start AND start + $window GROUP BY ALL)
		SELECT (SELECT count(*) FROM one), (SELECT count(*) FROM two),
			(SELECT count(DISTINCT u) FROM timed JOIN two USING (u) WHERE action = $three AND t BETWEEN next AND start + $window)`
)

var secondSQL = fmt.Sprintf("(epoch_us(ts) - epoch_us(TIMESTAMP '%s')) // 1000000", events.Day(0))

// fill puts the funnel's actions, and its window in seconds, into SQL.
func (f funnel) fill(sql string) string {
	return strings.NewReplacer("$one", "'"+f.actions[0]+"'", "$two", "'"+f.actions[1]+"'", "$three", "'"+f.actions[2]+"'",
		"$window", fmt.Sprint(f.days*86400)).Replace(sql)
}

func (f funnel) duckDBSQL(data events.Data) string {
	sql := windowsSQL
	if f.fromFirst {
		sql = fromFirstSQL
	} else if data.IDs == events.Integers && data.Events <= mostPackedEvents {
		sql = packedSQL
	}
	return f.fill(strings.NewReplacer("$second", secondSQL, "$step", "CASE action WHEN $one THEN 0 WHEN $two THEN 1 ELSE 2 END").Replace(sql))
}

func (r retention) whereSQL() string {
	if r.action == "" {
		return ""
	}
	return "WHERE action = '" + r.action + "'"
}

// A user's weeks are the bits of one integer, which works for up to 63 of them.
func (r retention) duckDBSQL(events.Data) string {
	return fmt.Sprintf(`
		WITH users AS (SELECT bit_or(1::BIGINT << CAST(%s // 604800 AS INTEGER)) AS weeks FROM events %s GROUP BY user_id),
		patterns AS (SELECT weeks, bit_count((weeks & -weeks) - 1) AS cohort, count(*) AS n FROM users GROUP BY weeks)
		SELECT CAST(sum(n) AS BIGINT) FROM patterns, range(63) AS r(w) WHERE (weeks >> w) & 1 = 1 GROUP BY cohort, w ORDER BY cohort, w`, secondSQL, r.whereSQL())
}
