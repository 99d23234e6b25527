package main

import (
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/engines"
	"github.com/winnow-project/winnow/bench/internal/events"
)

// A peer computes the tags and keeps nothing. Its query returns what peerSets reads.
type peer struct {
	title  string
	engine engines.Engine
	// query adds up the given SQL over each set's members, which it calls user_id.
	query func(data events.Data, checksum string) string
	// A slow peer runs once.
	slow bool
}

var peers = map[string]peer{
	"clickhouse":     {title: "ClickHouse, merged by hand", engine: engines.ClickHouse, query: clickHouseSQL},
	"duckdb":         {title: "DuckDB, merged by hand", engine: engines.DuckDB, query: mergedSQL},
	"duckdb-per-tag": {title: "DuckDB, one query per tag", engine: engines.DuckDB, query: perTagSQL, slow: true},
	"spark":          {title: "Spark SQL, merged by hand", engine: engines.Spark, query: mergedSQL, slow: true},
}

// checksumSQL is one member's part of a set's checksum.
var checksumSQL = map[engines.Engine]string{
	engines.ClickHouse: "bitShiftRight(halfMD5(toString(user_id)), 32)",
	engines.DuckDB:     "CAST('0x' || md5(CAST(user_id AS VARCHAR))[:8] AS BIGINT)",
	engines.Spark:      "CAST(conv(substr(md5(CAST(user_id AS STRING)), 1, 8), 16, 10) AS BIGINT)",
}

func (p peer) job(data events.Data, members bool) engines.Job {
	checksum := "0"
	if members {
		checksum = checksumSQL[p.engine]
	}
	return engines.Job{Engine: p.engine, Script: append(data.Setup(p.engine), p.query(data, checksum))}
}

func (t tag) startSQL() string { return "DATE '" + events.Day(events.Days-t.days()) + "'" }

// perTagSQL is the templates as they are written.
func perTagSQL(data events.Data, checksum string) string {
	texts := templatesFor(data)
	var queries []string
	for _, t := range newTags(tagsPerTemplate) {
		filled := strings.NewReplacer("${category}", "'"+t.category()+"'", "${start}", t.startSQL(),
			"${stat_date}", "DATE '"+lastDay+"'", "${least}", fmt.Sprint(t.least())).Replace(texts[templates[t.template].name])
		queries = append(queries, fmt.Sprintf("SELECT %d, %d, count(*), CAST(coalesce(sum(%s), 0) AS BIGINT) FROM (SELECT DISTINCT xxid AS user_id FROM (%s))",
			t.template, t.index, checksum, filled))
	}
	return strings.Join(queries, " UNION ALL ")
}

// mergedSQL, which DuckDB and Spark both run, reads the events once and groups them by user and category.
// A small table gives each category its four windows and two thresholds.
func mergedSQL(data events.Data, checksum string) string {
	var rows []string
	for i := range tagsPerTemplate {
		rows = append(rows, fmt.Sprintf("('%s', %d, %s, %s, %s, %s, %d, %d)", tag{seen, i}.category(), i,
			tag{seen, i}.startSQL(), tag{bought, i}.startSQL(), tag{spent, i}.startSQL(), tag{frequent, i}.startSQL(),
			tag{spent, i}.least(), tag{frequent, i}.least()))
	}
	return strings.NewReplacer("$rows", strings.Join(rows, ", "), "$day", data.DaySQL(), "$lastDay", lastDay, "$checksum", checksum).Replace(`
		WITH tags AS (SELECT * FROM (VALUES $rows) AS v(category, c, seen_from, bought_from, spent_from, frequent_from, least_sum, least_count)),
		marked AS (
			SELECT user_id, c, CAST(action = 'view' AND $day >= seen_from AS INTEGER) + 2 * CAST(action = 'buy' AND $day >= bought_from AS INTEGER) AS bits,
				CASE WHEN action = 'buy' AND $day >= spent_from THEN price END AS paid, CASE WHEN $day >= frequent_from THEN 1 END AS counted
			FROM events JOIN tags USING (category) WHERE $day <= DATE '$lastDay'),
		pairs AS (
			SELECT user_id, c, bit_or(bits) AS bits, sum(paid) AS paid, count(counted) AS times
			FROM marked WHERE bits > 0 OR paid IS NOT NULL OR counted IS NOT NULL GROUP BY user_id, c),
		patterns AS (
			SELECT c, bits + if(paid >= least_sum, 4, 0) + if(times >= least_count, 8, 0) AS held, count(*) AS users, sum($checksum) AS checksum
			FROM pairs JOIN tags USING (c) GROUP BY 1, 2)
		SELECT template, c, CAST(sum(users) AS BIGINT), CAST(sum(checksum) AS BIGINT)
		FROM patterns JOIN (VALUES (0, 1), (1, 2), (2, 4), (3, 8)) AS v(template, place) ON (held & place) > 0 GROUP BY template, c`)
}
