// Package spelling reads numbers, dates and truth values as people and their programs write them.
// It never guesses: text with two readings is an error that names the option that settles it.
package spelling

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Style is how one file spells its values. The zero Style reads what has a single reading.
type Style struct {
	// DecimalMark is '.' or ',', or 0 if nothing has shown which.
	DecimalMark byte
	// PointMayGroup makes 1.234 ambiguous while DecimalMark is 0, as it is between semicolons.
	PointMayGroup bool
	// Dates is the declared date format, if any.
	Dates *DateFormat
	// Order settles a date such as 01/02/2024, if other dates have shown it.
	Order Order
	// ListSeparator divides the items of a list that is held in one cell. Empty means a comma.
	ListSeparator string
}

// Error says why text is not the value that was wanted.
type Error struct {
	Cause, Fix string
	// Ambiguous is set if the text is such a value, but an option must say which.
	Ambiguous bool
}

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

// Option words the advice to set a file option, for readers of winnow.yaml and of flags alike.
func Option(name, value string) string {
	return fmt.Sprintf("set %s: %s (--%s)", name, value, strings.ReplaceAll(name, "_", "-"))
}

var (
	fixValue   = "correct it or, if it stands for a missing value, " + Option("null_text", "TEXT")
	pythonItem = regexp.MustCompile(`'[^'\\]*'|"[^"\\]*"`)
	pythonList = regexp.MustCompile(`^\[(?:(?:` + pythonItem.String() + `)(?:, ?(?:` + pythonItem.String() + `))*)?\]$`)
	errNotBool = &Error{Cause: "is not true or false", Fix: fixValue}
)

// Bool reads true, yes, t, y or 1 and their opposites, in any letter case.
func Bool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "t", "y", "1":
		return true, nil
	case "false", "no", "f", "n", "0":
		return false, nil
	}
	return false, errNotBool
}

var placeholders = []string{
	"n/a", "na", "nan", "inf", "-inf", "infinity", "null", "none", "nil", "not found", "unknown", "-", "--", "?", `\n`, "无", "暂无",
	"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "0000-00-00 00:00:00",
}

// IsPlaceholder reports whether text is a usual way to say that a value is missing.
func IsPlaceholder(text string) bool {
	return slices.ContainsFunc(placeholders, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
}

// Separator returns the text between the items of a list.
func (s *Style) Separator() string {
	if s.ListSeparator == "" {
		return ","
	}
	return s.ListSeparator
}

// Items divides a cell into the items of a list, without padding or empty items.
func (s *Style) Items(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, s.Separator()) {
		if item = strings.Trim(item, " "); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// PythonList reads ['a', "b's"], as pandas writes a list into a cell. It takes no backslash escapes.
func PythonList(text string) (items []string, ok bool) {
	if !pythonList.MatchString(text) {
		return nil, false
	}
	for _, quoted := range pythonItem.FindAllString(text, -1) {
		items = append(items, quoted[1:len(quoted)-1])
	}
	return items, true
}
