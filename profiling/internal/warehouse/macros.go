package warehouse

import "cmp"

// macro returns the parameters and body of a macro that sessions provide, or "".
func macro(name string) string { return cmp.Or(hiveMacros[name], dayMacros[name]) }

// javaPattern turns the date pattern f from Java's notation into strftime's.
// One that it cannot translate becomes a pattern that DuckDB refuses and quotes.
const javaPattern = `CASE WHEN regexp_full_match(f, '(yy|MM|dd|HH|mm|ss|[^A-Za-z%''])*') AND NOT regexp_matches(f, 'MMM|ddd')
	THEN replace(replace(replace(replace(replace(replace(replace(replace(f,
		'yyyy', '%Y'), 'yy', '%y'), 'MM', '%1'), 'mm', '%M'), '%1', '%m'), 'dd', '%d'), 'HH', '%H'), 'ss', '%S')
	ELSE '%! ' || f || ' has fields other than yyyy, yy, MM, dd, HH, mm and ss' END`

// Hive reads a date from the start of a text or a time, and gives NULL for anything else.
const (
	dateA = "TRY_CAST(a AS DATE)"
	dateB = "TRY_CAST(b AS DATE)"
)

// hiveMacros are the Hive functions that DuckDB lacks. A macro hides every
// built-in of its name, so where there is one its form is passed on.
var hiveMacros = map[string]string{
	"datediff": "(a, b) AS " + dateA + " - " + dateB + ", (part, a, b) AS system.main.datediff(part, a, b)",
	"date_sub": "(a, n) AS " + dateA + " - CAST(n AS INTEGER), (part, a, b) AS system.main.date_sub(part, a, b)",
	"to_date":  "(a) AS " + dateA,
	"add_months": "(a, n) AS CASE WHEN " + dateA + " = last_day(" + dateA + ") THEN last_day(" + dateA + " + to_months(CAST(n AS INTEGER)))" +
		" ELSE CAST(" + dateA + " + to_months(CAST(n AS INTEGER)) AS DATE) END",
	"date_format": "(a, f) AS strftime(TRY_CAST(a AS TIMESTAMP), " + javaPattern + ")",
	"from_unixtime": "(n) AS strftime(to_timestamp(n), '%Y-%m-%d %H:%M:%S'), " +
		"(n, f) AS strftime(to_timestamp(n), " + javaPattern + ")",
	"unix_timestamp": "() AS CAST(floor(epoch(now())) AS BIGINT), " +
		"(a) AS CAST(floor(epoch(TRY_CAST(a AS TIMESTAMPTZ))) AS BIGINT), " +
		"(a, f) AS CAST(epoch(CAST(try_strptime(CAST(a AS VARCHAR), " + javaPattern + ") AS TIMESTAMPTZ)) AS BIGINT)",

	"nvl":  "(a, b) AS coalesce(a, b)",
	"nvl2": "(a, b, c) AS CASE WHEN a IS NOT NULL THEN b ELSE c END",
	"pmod": "(a, b) AS (a % nullif(b, 0) + b) % nullif(b, 0)",
	"rand": "() AS random()",

	"collect_list": "(a) AS coalesce(list(a) FILTER (a IS NOT NULL), [])",
	"collect_set":  "(a) AS coalesce(list(DISTINCT a) FILTER (a IS NOT NULL), [])",
	"explode":      "(a) AS unnest(a)",
	"size":         "(a) AS coalesce(len(a), -1)",
	"sort_array":   "(a) AS list_sort(a, 'ASC', 'NULLS FIRST')",

	"percentile":        "(a, q) AS quantile_cont(a, q)",
	"percentile_approx": "(a, q) AS quantile_cont(a, q), (a, q, accuracy) AS quantile_cont(a, q)",

	"get_json_object": "(a, path) AS json_extract_string(TRY_CAST(a AS JSON), path)",
	"locate":          "(part, a) AS instr(a, part)",
	"find_in_set":     "(part, a) AS CASE WHEN part IS NOT NULL AND a IS NOT NULL THEN coalesce(list_position(string_split(a, ','), part), 0) END",
	"substring_index": "(a, separator, n) AS array_to_string(CASE WHEN n >= 0 THEN string_split(a, separator)[:n] ELSE string_split(a, separator)[n:] END, separator)",
}
