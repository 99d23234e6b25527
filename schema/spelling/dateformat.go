package spelling

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// DateFormat is a pattern such as dd/MM/yyyy, in the forms that Go and SQL read.
type DateFormat struct {
	layout   string
	strptime string
	// EpochUnit is set, and the pattern is not, if times are numbers of this unit since 1970.
	EpochUnit time.Duration
}

var (
	patternToken = regexp.MustCompile(`'[^']*'|y+|M+|E+|d+|H+|h+|m+|s+|S+|(?s:.)`)
	// Each token's Go layout, the layout that also takes one digit, and its strptime directive.
	patternTokens = map[string][3]string{
		"yyyy": {"2006", "2006", "%Y"}, "yy": {"06", "06", "%y"},
		"MMMM": {"January", "January", "%B"}, "MMM": {"Jan", "Jan", "%b"},
		"MM": {"01", "1", "%m"}, "M": {"01", "1", "%m"},
		"dd": {"02", "2", "%d"}, "d": {"02", "2", "%d"},
		"HH": {"15", "15", "%H"}, "H": {"15", "15", "%H"},
		"hh": {"03", "3", "%I"}, "h": {"03", "3", "%I"},
		"mm": {"04", "04", "%M"}, "ss": {"05", "05", "%S"},
		"SSS": {"000", "000", "%g"}, "a": {"PM", "PM", "%p"}, "EEE": {"Mon", "Mon", "%a"},
	}
	safeLiteral = regexp.MustCompile(`^(?:T|[^0-9A-Za-z%_']+)$`)
)

// ParseDateFormat compiles a pattern of yyyy, MM, dd, HH, mm, ss and the like, or epoch or epoch_ms.
func ParseDateFormat(pattern string) (*DateFormat, error) {
	switch pattern {
	case "epoch":
		return &DateFormat{EpochUnit: time.Second}, nil
	case "epoch_ms":
		return &DateFormat{EpochUnit: time.Millisecond}, nil
	}
	if !strings.Contains(pattern, "yy") || !strings.Contains(pattern, "M") {
		return nil, fmt.Errorf("date_format %q needs a year and a month, as in dd/MM/yyyy HH:mm:ss, or is epoch or epoch_ms", pattern)
	}
	var format DateFormat
	tokens := patternToken.FindAllString(pattern, -1)
	isField := func(i int) bool { return i >= 0 && i < len(tokens) && patternTokens[tokens[i]][0] != "" }
	for i, token := range tokens {
		forms, literal := patternTokens[token], strings.Trim(token, "'")
		switch {
		case !isField(i) && !safeLiteral.MatchString(literal):
			return nil, fmt.Errorf("date_format %q: unknown part %q; use yyyy, MM, MMM, dd, EEE, HH, hh, mm, ss, SSS and a", pattern, token)
		case !isField(i):
			forms = [3]string{literal, literal, literal}
		case isField(i-1) || isField(i+1):
			forms[1] = forms[0] // only their widths divide fields that touch
		}
		format.layout += forms[1]
		format.strptime += forms[2]
	}
	return &format, nil
}

func mustParseDateFormat(pattern string) *DateFormat {
	format, err := ParseDateFormat(pattern)
	if err != nil {
		panic(err)
	}
	return format
}
