package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/profiling/sqltext"
)

// A peer's script is a list of statements. Those that return rows give a set's
// size under the set's name, and it keeps the sets in memory only.

func duckDBSetup(dataDir string, s shape) []string {
	script := []string{"SET preserve_insertion_order = false", "SET parquet_metadata_cache = true"}
	for _, table := range tables {
		files := filepath.Join(dataDir, table+".parquet")
		if s.hourly && table == "events" {
			files += "/*/*"
		}
		script = append(script, fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet(%s, hive_partitioning = false)", table, sqltext.Quote(files)))
	}
	return script
}

func sparkSetup(dataDir string) (script []string) {
	for _, table := range tables {
		script = append(script, fmt.Sprintf("CREATE TEMPORARY VIEW %s USING parquet OPTIONS (path %s)", table, sqltext.Quote(filepath.Join(dataDir, table+".parquet"))))
	}
	return script
}

func literal(value any) string {
	switch value := value.(type) {
	case string:
		return sqltext.Quote(value)
	case []string:
		return "'" + strings.Join(value, "', '") + "'"
	}
	return fmt.Sprint(value)
}

// querySQL returns the tag's template with its values filled in.
func (t tag) querySQL() string {
	sql := strings.ReplaceAll(templates[t.template], "${stat_date}", literal(lastDay))
	for name, value := range t.params {
		sql = strings.ReplaceAll(sql, "${"+name+"}", literal(value))
	}
	return sql
}

func (t tag) storeSQL() []string {
	distinct := "DISTINCT "
	if strings.Contains(templates[t.template], "GROUP BY") || t.template == "profile" {
		distinct = ""
	}
	return []string{
		fmt.Sprintf("CREATE TABLE %s AS SELECT %sxxid FROM (%s)", t.name(), distinct, t.querySQL()),
		fmt.Sprintf("SELECT count(*) AS %s FROM %[1]s", t.name()),
	}
}

// perTagSQL has one query for each tag and one for each audience.
func (w *workload) perTagSQL() (script []string) {
	for _, t := range w.tags {
		script = append(script, t.storeSQL()...)
	}
	for _, a := range w.audiences {
		sets := a.spell(func(t tag) string { return "FROM " + t.name() }, "INTERSECT", "UNION", "EXCEPT")
		script = append(script, fmt.Sprintf("SELECT count(*) AS %s FROM (%s)", a.name, sets))
	}
	return script
}

// maskTable returns an inline table with, for each key, the bits of the template's tags that accept it.
func (w *workload) maskTable(template string, keys []any, accepts func(p params, key any) bool) string {
	var rows []string
	for _, key := range keys {
		var mask int64
		for _, t := range w.byTemplate[template] {
			if accepts(t.params, key) {
				mask |= 1 << t.index
			}
		}
		if mask != 0 {
			rows = append(rows, fmt.Sprintf("(%s, %d)", literal(key), mask))
		}
	}
	return "(SELECT k, CAST(m AS BIGINT) AS m FROM (VALUES " + strings.Join(rows, ", ") + ") AS v(k, m))"
}

func keysOf(count int, key func(i int) any) []any {
	keys := make([]any, count)
	for i := range keys {
		keys[i] = key(i)
	}
	return keys
}

func named(prefix string, count int) []any {
	return keysOf(count, func(i int) any { return fmt.Sprint(prefix, i) })
}

// mergedSQL is the workload merged by hand, in SQL that DuckDB and Spark both run. It
// builds one row for each user, with a mask or a total for each template, and counts
// all sets from that. Small tables turn a row's values into its masks.
func (w *workload) mergedSQL(dialect dialect) []string {
	dates := keysOf(days, func(i int) any { return daysAgo(i) })
	byDay := func(template string, accepts func(p params, day string) bool) string {
		return "(SELECT CAST(k AS DATE) AS k, m FROM " + w.maskTable(template, dates, func(p params, key any) bool { return accepts(p, key.(string)) }) + ")"
	}
	sameCategory := func(p params, key any) bool { return p["category"] == key }
	fanTimes := w.maskTable("fan", keysOf(6, func(i int) any { return i }), func(p params, key any) bool { return key.(int) >= p["times"].(int) })
	wide := strings.NewReplacer(
		"$viewedCategory", w.maskTable("viewed", named("category", categories), sameCategory),
		"$viewedDay", byDay("viewed", func(p params, day string) bool { return day >= p["start"].(string) }),
		"$activeDay", byDay("active", func(p params, day string) bool { return day >= p["start"].(string) && day <= p["end"].(string) }),
		"$price", w.maskTable("priced", keysOf(1000, func(i int) any { return i }), func(p params, key any) bool {
			return key.(int) >= p["low"].(int) && key.(int) < p["high"].(int)
		}),
		"$brand", w.maskTable("bought", named("brand", brands), func(p params, key any) bool { return strings.Contains(literal(p["brands"]), literal(key)) }),
		"$fanCategory", w.maskTable("fan", named("category", categories), sameCategory),
		"$fanTimes", fanTimes, "$nextDay", literal(daysAgo(-1)), "$since", literal(daysAgo(30)), "$wholePrice", dialect.wholePrice,
	).Replace(`SELECT u.user_id, country, age, coalesce(viewed, 0) AS viewed, coalesce(active, 0) AS active, coalesce(priced, 0) AS priced,
	coalesce(frequent, 0) AS frequent, coalesce(bought, 0) AS bought, coalesce(CAST(floor(spent) AS INTEGER), 0) AS spent, coalesce(fan, 0) AS fan
FROM users u
LEFT JOIN (SELECT user_id, bit_or(d.m) AS active, bit_or(p.m) AS priced, count(*) AS frequent
	FROM events LEFT JOIN $activeDay d ON CAST(ts AS DATE) = d.k LEFT JOIN $price p ON $wholePrice = p.k
	WHERE ts < DATE $nextDay GROUP BY user_id) a ON a.user_id = u.user_id
LEFT JOIN (SELECT user_id, bit_or(c.m & d.m) AS viewed
	FROM events JOIN $viewedCategory c ON category = c.k JOIN $viewedDay d ON CAST(ts AS DATE) = d.k
	WHERE action = 'view' AND ts >= DATE $since GROUP BY user_id) v ON v.user_id = u.user_id
LEFT JOIN (SELECT user_id, bit_or(i.m) AS bought, sum(price) AS spent
	FROM events e LEFT JOIN (SELECT item_id, m FROM items JOIN $brand b ON brand = b.k) i ON e.item_id = i.item_id
	WHERE action = 'buy' GROUP BY user_id) b ON b.user_id = u.user_id
LEFT JOIN (SELECT user_id, bit_or(g.m & t.m) AS fan
	FROM (SELECT user_id, m, least(count(*), 5) AS times FROM events JOIN $fanCategory c ON category = c.k GROUP BY user_id, m) g
	JOIN $fanTimes t ON times = t.k GROUP BY user_id) f ON f.user_id = u.user_id`)
	script := []string{dialect.keep + wide}
	count := func(condition, name string) string {
		return fmt.Sprintf("sum(CAST(%s AS INTEGER) * users) AS %s", condition, name)
	}
	for _, template := range slices.Sorted(maps.Keys(w.byTemplate)) {
		var counts []string
		for _, t := range w.byTemplate[template] {
			counts = append(counts, count(t.mergedCondition(), t.name()))
		}
		// Most templates have few different totals or masks, so grouping first saves work.
		columns := strings.Replace(template, "profile", "country, age", 1)
		script = append(script, fmt.Sprintf("SELECT %s FROM (SELECT %s, count(*) AS users FROM wide GROUP BY %[2]s)", strings.Join(counts, ", "), columns))
	}
	var counts []string
	for _, a := range w.audiences {
		condition := a.spell(func(t tag) string { return "(" + t.mergedCondition() + ")" }, "AND", "OR", "AND NOT")
		counts = append(counts, fmt.Sprintf("sum(CAST(%s AS INTEGER)) AS %s", condition, a.name))
	}
	return append(script, "SELECT "+strings.Join(counts, ", ")+" FROM wide")
}

type dialect struct{ keep, wholePrice string }

var (
	duckDBDialect = dialect{"CREATE TABLE wide AS ", "CAST(floor(price) AS INTEGER)"}
	sparkDialect  = dialect{"CACHE TABLE wide AS ", "CAST(price AS INTEGER)"}
)

func (t tag) mergedCondition() string {
	switch t.template {
	case "spent":
		return fmt.Sprint("spent >= ", t.params["minimum"])
	case "frequent":
		return fmt.Sprint("frequent >= ", t.params["times"])
	case "profile":
		return fmt.Sprintf("country = %s AND age BETWEEN %d AND %d", literal(t.params["country"]), t.params["youngest"], t.params["oldest"])
	}
	return fmt.Sprintf("(%s & %d) <> 0", t.template, int64(1)<<t.index)
}
