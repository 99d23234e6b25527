package template

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/profiling/internal/sqltext"
	"github.com/winnow-project/winnow/schema/config"
)

// Type is the type of a parameter.
type Type string

// The types of parameter.
const (
	Text   Type = "text"
	Int    Type = "int"
	Number Type = "number"
	Bool   Type = "bool"
	Date   Type = "date"
)

var types = []Type{Text, Int, Number, Bool, Date}

var (
	wholeNumber  = regexp.MustCompile(`^[-+]?\d+$`)
	anyNumber    = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	plainNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	isoDate      = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	relativeDate = regexp.MustCompile(`^stat_date\s*(?:([-+])\s*(\d{1,5})\s*([dwmy]))?$`)
	dayWord      = regexp.MustCompile(`^stat_date\s*($|[-+])`)
	quotedList   = regexp.MustCompile(`^\s*'.*'\s*,\s*'.*'\s*$|^\s*".*"\s*,\s*".*"\s*$`)
	thousands    = regexp.MustCompile(`^\d{3}(\.\d+)?$`)
	quotedDay    = regexp.MustCompile(`^'\d{4}[-/]\d\d?[-/]\d\d?'$`)
	intervalUnit = regexp.MustCompile(`(?i)^(year|quarter|month|week|day|hour|minute|(milli|micro)?second)s?$`)
	patternField = regexp.MustCompile(`y+|M+|d+|\pL`)
)

// value is one checked value. Its text is as written, or YYYY-MM-DD for a date.
type value struct {
	typ  Type
	text string
}

// inferType types a value whose parameter is not declared. Anything in doubt,
// such as 007, stays text, which DuckDB converts to whatever it is compared with.
func inferType(given config.Param) Type {
	switch {
	case dayWord.MatchString(given.Text):
		return Date
	case given.Quoted:
		return Text
	case plainNumber.MatchString(given.Text):
		return Number
	case isoDate.MatchString(given.Text):
		return Date
	case isBool(given.Text):
		return Bool
	}
	return Text
}

func isBool(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

func newValue(given config.Param, typ Type, day time.Time) (value, error) {
	if typ == "" {
		typ = inferType(given)
	}
	text := given.Text
	switch {
	case strings.ContainsRune(text, 0):
		return value{}, errors.New("a value cannot hold a NUL character")
	case typ == Int && !wholeNumber.MatchString(text):
		return value{}, IntForm.refuse(text)
	case typ == Number && !anyNumber.MatchString(text):
		return value{}, NumberForm.refuse(text)
	case typ == Bool && !isBool(text):
		return value{}, BoolForm.refuse(text)
	case typ == Date:
		date, err := ResolveDate(text, day)
		return value{Date, date.Format(time.DateOnly)}, err
	}
	return value{typ, text}, nil
}

// ResolveDate reads YYYY-MM-DD, or a date relative to day such as `stat_date - 30d`.
// The units are d, w, m and y; a month too short for the day gives its last day.
func ResolveDate(text string, day time.Time) (time.Time, error) {
	m := relativeDate.FindStringSubmatch(text)
	if m == nil {
		date, err := time.Parse(time.DateOnly, text)
		if err != nil {
			return date, DateForm.refuse(text)
		}
		return date, nil
	}
	count, _ := strconv.Atoi(m[1] + m[2]) // 0 for a bare stat_date
	switch m[3] {
	case "w":
		return day.AddDate(0, 0, 7*count), nil
	case "m":
		return addMonths(day, count), nil
	case "y":
		return addMonths(day, 12*count), nil
	}
	return day.AddDate(0, 0, count), nil
}

func addMonths(day time.Time, months int) time.Time {
	moved := day.AddDate(0, months, 0)
	if moved.Day() != day.Day() { // it ran over into the next month
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

// formatted writes a date as text in a pattern of yyyy, yy, MM, M, dd and d.
func (v value) formatted(pattern string) (value, error) {
	date, err := time.Parse(time.DateOnly, v.text)
	if err != nil {
		return v, fmt.Errorf("only a date takes a format, and %q is not one", v.text)
	}
	layouts := map[string]string{"yyyy": "2006", "yy": "06", "MM": "01", "M": "1", "dd": "02", "d": "2"}
	text := patternField.ReplaceAllStringFunc(pattern, func(field string) string {
		if layout, ok := layouts[field]; ok {
			return date.Format(layout)
		}
		if field[0] < 0x80 { // other letters, such as 年, stand for themselves
			err = fmt.Errorf("the date format %q has %q; use yyyy, yy, MM, M, dd and d", pattern, field)
		}
		return field
	})
	return value{Text, text}, err
}

// markIfDay marks quoted text that spells a day, as ${stat_date_s} does.
func markIfDay(quoted string) string {
	if quotedDay.MatchString(quoted) {
		return sqltext.MarkDay(quoted)
	}
	return quoted
}

func (v value) literal() string {
	switch {
	case v.typ == Text:
		return markIfDay(duckdb.Quote(v.text))
	case v.typ == Date:
		return sqltext.MarkDay("DATE " + duckdb.Quote(v.text))
	case v.text[0] == '-' || v.text[0] == '+':
		return "(" + v.text + ")"
	}
	return v.text
}
