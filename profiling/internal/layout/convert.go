package layout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/infer"
	"github.com/winnow-project/winnow/schema/spelling"
)

// convert returns the SQL that turns text into the column's type. Every value has been checked,
// so DuckDB's casts, which round and guess, have nothing to round or guess.
func (c *sourceColumn) convert(text string, own *infer.Shape, style *spelling.Style) string {
	if c.Kind == infer.KindText {
		return text
	}
	text = "nullif(" + text + ", '')"
	if own.Respelled && c.Kind&infer.KindsOfNumber != 0 {
		for _, pair := range style.Replacements() {
			text = fmt.Sprintf("replace(%s, %s, %s)", text, duckdb.Quote(pair[0]), duckdb.Quote(pair[1]))
		}
	}
	switch {
	case c.Kind&infer.KindsOfTime == 0:
		return "CAST(" + text + " AS " + c.SQL + ")"
	case own.ZoneApart:
		return c.convertZoned(text, style)
	}
	return c.convertTime(text, c.SQL, style)
}

func (c *sourceColumn) convertTime(text, sqlType string, style *spelling.Style) string {
	cast := "CAST(" + text + " AS " + sqlType + ")"
	if len(c.Patterns) == 0 {
		return cast
	}
	var readings, patterns []string
	for _, pattern := range c.Patterns {
		monthFirst := strings.HasPrefix(pattern, "%m/%d/%Y") || strings.HasPrefix(pattern, "%m-%d-%Y")
		dayFirst := strings.HasPrefix(pattern, "%d/%m/%Y") || strings.HasPrefix(pattern, "%d-%m-%Y")
		switch {
		case pattern == spelling.EpochPattern:
			readings = append(readings, fmt.Sprintf("make_timestamptz(TRY_CAST(%s AS BIGINT) * %d)::%s", text, style.Dates.EpochUnit/time.Microsecond, sqlType))
		case monthFirst && c.Orders == spelling.DayFirst, dayFirst && c.Orders == spelling.MonthFirst:
		case strings.Contains(pattern, "%S") && !strings.Contains(pattern, "%g"):
			patterns = append(patterns, duckdb.Quote(pattern), duckdb.Quote(strings.Replace(pattern, "%S", "%S.%f", 1)))
		default:
			patterns = append(patterns, duckdb.Quote(pattern))
		}
	}
	if len(patterns) > 0 {
		readings = append(readings, fmt.Sprintf("try_strptime(%s, [%s])::%s", text, strings.Join(patterns, ", "), sqlType))
	}
	return "coalesce(" + strings.Join(append(readings, cast), ", ") + ")"
}

// convertZoned cuts the zone off each time as package spelling does. The lambda has the pattern run once for a value.
func (c *sourceColumn) convertZoned(text string, style *spelling.Style) string {
	minutes := "CASE cut.name WHEN '' THEN (cut.sign || '1')::INTEGER * (60 * ('0' || cut.hours)::INTEGER + ('0' || cut.minutes)::INTEGER)"
	for _, name := range slices.Sorted(maps.Keys(spelling.ZoneMinutes)) {
		minutes += fmt.Sprintf(" WHEN '%s' THEN %d", name, spelling.ZoneMinutes[name])
	}
	minutes += " ELSE 0 END"
	clock := c.convertTime("nullif(cut.clock, '')", infer.SQLTypes[infer.KindClock], style)
	instant := fmt.Sprintf("timezone(if(contains(cut.name, '/'), cut.name, 'UTC'), %s - to_minutes(%s))", clock, minutes)
	groups := fmt.Sprintf("regexp_extract(%s, %s, ['clock', 'sign', 'hours', 'minutes', 'name'])", text, duckdb.Quote(spelling.ZonePattern))
	return fmt.Sprintf("coalesce(list_transform([%s], lambda cut: %s)[1], %s)", groups, instant, c.convertTime(text, c.SQL, style))
}
