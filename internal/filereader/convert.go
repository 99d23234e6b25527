package filereader

import (
	"fmt"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/spelling"
)

// convert returns the SQL that turns text into the column's type. Every value has been checked,
// so DuckDB's casts, which round and guess, have nothing to round or guess.
func (c *sourceColumn) convert(text string, respelled bool, style *spelling.Style) string {
	if c.kind == KindText {
		return text
	}
	text = "nullif(" + text + ", '')"
	if respelled && c.kind&kindsOfNumber != 0 {
		for _, pair := range style.Replacements() {
			text = fmt.Sprintf("replace(%s, %s, %s)", text, QuoteText(pair[0]), QuoteText(pair[1]))
		}
	}
	cast := "CAST(" + text + " AS " + c.sql + ")"
	if c.kind&kindsOfTime == 0 || len(c.Patterns) == 0 {
		return cast
	}
	var readings, patterns []string
	for _, pattern := range c.Patterns {
		monthFirst := strings.HasPrefix(pattern, "%m/%d/%Y") || strings.HasPrefix(pattern, "%m-%d-%Y")
		dayFirst := strings.HasPrefix(pattern, "%d/%m/%Y") || strings.HasPrefix(pattern, "%d-%m-%Y")
		switch {
		case pattern == spelling.EpochPattern:
			readings = append(readings, fmt.Sprintf("make_timestamptz(TRY_CAST(%s AS BIGINT) * %d)", text, style.Dates.EpochUnit/time.Microsecond))
		case monthFirst && c.Orders == spelling.DayFirst, dayFirst && c.Orders == spelling.MonthFirst:
		case strings.Contains(pattern, "%S") && !strings.Contains(pattern, "%g"):
			patterns = append(patterns, QuoteText(pattern), QuoteText(strings.Replace(pattern, "%S", "%S.%f", 1)))
		default:
			patterns = append(patterns, QuoteText(pattern))
		}
	}
	if len(patterns) > 0 {
		readings = append(readings, fmt.Sprintf("try_strptime(%s, [%s])::%s", text, strings.Join(patterns, ", "), c.sql))
	}
	return "coalesce(" + strings.Join(append(readings, cast), ", ") + ")"
}
