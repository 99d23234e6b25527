package spelling

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

const (
	// MaxExactFloat is the size up to which a float64 holds every whole number.
	MaxExactFloat = 1 << 53
	// Spreadsheets turn numbers of twelve digits or more into the like of 1.23457E+11.
	spreadsheetDigits = 12
	maxIntDigits      = 20
)

var (
	errNotNumber = &Error{Cause: "is not a number", Fix: fixValue}
	errFraction  = &Error{Cause: "is not a whole number", Fix: "correct it, or give the column a floating-point type"}
	errRounded   = &Error{Cause: "may have lost its last digits to rounding", Fix: "export the column again with every digit"}
	// ErrTwoMarks is the error for a number such as 1,234.
	ErrTwoMarks = &Error{
		Cause:     "depends on whether the decimal mark is a point or a comma",
		Fix:       Option("decimal_mark", `"." or ","`),
		Ambiguous: true,
	}
	// ErrRange is the error for a number that its type cannot hold.
	ErrRange = &Error{Cause: "is out of range", Fix: "correct it, or give the column a wider type or make it text"}

	withPoint = numberPattern(`\.`, `,`)
	withComma = numberPattern(`,`, `\.`)
)

func numberPattern(mark, group string) *regexp.Regexp {
	whole := `(?:\d+|[1-9]\d{0,2}(?:[` + group + `\x{a0}\x{202f}]\d{3})+)`
	return regexp.MustCompile(`^[-+−]?(?:` + whole + `(?:` + mark + `\d+)?|` + mark + `\d+)(?:[eE][-+]?\d{1,3}|万|亿)?$`)
}

// Replacements lists the pairs of old and new text that, applied in order, make a number plain.
func (s *Style) Replacements() [][2]string {
	pairs := [][2]string{{"−", "-"}, {"\u00a0", ""}, {"\u202f", ""}, {"万", "e4"}, {"亿", "e8"}}
	if s.DecimalMark == ',' {
		return append(pairs, [2]string{".", ""}, [2]string{",", "."})
	}
	return append(pairs, [2]string{",", ""})
}

// MarkOf returns the decimal mark that text proves, or 0 if it proves none.
func MarkOf(text string) byte {
	if _, points := countDigits(text); points == 1 && strings.IndexByte(text, '.') != len(text)-len(".000") {
		return '.'
	}
	if !mayBeNumber(text) || !strings.ContainsAny(text, ".,") {
		return 0
	}
	switch point, comma := withPoint.MatchString(text), withComma.MatchString(text); {
	case point && !comma:
		return '.'
	case comma && !point:
		return ','
	}
	return 0
}

// Number rewrites text such as 1,234.5 or 283.4万 in the plain form that strconv reads.
func (s *Style) Number(text string) (string, error) {
	digits, points := countDigits(text)
	if digits > 0 && (points == 0 || points == 1 && s.DecimalMark != ',' && (s.DecimalMark == '.' || !s.PointMayGroup)) {
		return text, nil
	}
	if !mayBeNumber(text) {
		return "", errNotNumber
	}
	pattern := withPoint
	if s.DecimalMark == ',' {
		pattern = withComma
	}
	if s.DecimalMark == 0 && withComma.MatchString(text) &&
		(strings.Contains(text, ",") || s.PointMayGroup && strings.Contains(text, ".")) {
		return "", ErrTwoMarks
	}
	if !pattern.MatchString(text) {
		return "", errNotNumber
	}
	for _, pair := range s.Replacements() {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text, nil
}

// mayBeNumber spares most text the patterns.
func mayBeNumber(text string) bool {
	return text != "" && (text[0] >= '+' && text[0] <= '9' || strings.HasPrefix(text, "−"))
}

// countDigits returns zeros unless text is digits, with points between them and perhaps a minus sign.
func countDigits(text string) (digits, points int) {
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
			digits++
		case c == '.' && digits > 0 && i < len(text)-1:
			points++
		case c != '-' || i > 0:
			return 0, 0
		}
	}
	return digits, points
}

// Float reads a finite number, rounded to 32 or 64 bits.
func (s *Style) Float(text string, bits int) (float64, error) {
	plain, err := s.Number(text)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseFloat(plain, bits)
	if err != nil {
		return 0, ErrRange
	}
	return value, nil
}

// Int reads a whole number exactly: 12, 12.0 and 1.2E+1 are 12, and 1.7 is an error.
func (s *Style) Int(text string) (int64, error) {
	size, negative, err := s.whole(text)
	switch {
	case err != nil:
		return 0, err
	case negative && size <= -math.MinInt64:
		return int64(-size), nil
	case size > math.MaxInt64:
		return 0, ErrRange
	}
	return int64(size), nil
}

// Uint is Int for numbers from 0 to 2^64-1.
func (s *Style) Uint(text string) (uint64, error) {
	size, negative, err := s.whole(text)
	if negative && size > 0 {
		return 0, ErrRange
	}
	return size, err
}

func (s *Style) whole(text string) (size uint64, negative bool, err error) {
	if len(text) == 0 || len(text) >= maxIntDigits {
		return s.spelledWhole(text)
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return s.spelledWhole(text)
		}
		size = size*10 + uint64(digit)
	}
	return size, false, nil
}

// spelledWhole moves the decimal point within the text, so that no digit passes through a float.
func (s *Style) spelledWhole(text string) (size uint64, negative bool, err error) {
	plain, err := s.Number(text)
	if err != nil {
		return 0, false, err
	}
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(strings.TrimLeft(plain, "+-")), "e")
	whole, fraction, pointed := strings.Cut(mantissa, ".")
	shift := 0
	if scaled {
		if shift, err = strconv.Atoi(exponent); err != nil {
			return 0, false, errNotNumber
		}
	}
	digits := whole + fraction
	missing := shift - len(fraction)
	if missing >= 0 {
		digits += strings.Repeat("0", missing)
	} else {
		kept := max(len(digits)+missing, 0)
		if strings.Trim(digits[kept:], "0") != "" {
			return 0, false, errFraction
		}
		digits = "0" + digits[:kept]
	}
	if size, err = strconv.ParseUint(digits, 10, 64); err != nil {
		return 0, false, ErrRange
	}
	shortened := size > 0 && missing > 0 && len(fraction) > 2 && len(digits) >= spreadsheetDigits && strings.ContainsAny(text, "eE")
	if shortened || (scaled || pointed) && size >= MaxExactFloat {
		return 0, false, errRounded
	}
	return size, plain[0] == '-', nil
}
