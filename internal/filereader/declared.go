package filereader

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/internal/spelling"
)

// columnType is the type of a source's column.
type columnType struct {
	kind Kinds // KindObject stands for any type that needs no conversion
	sql  string
	list bool
	// A decimal has these many digits before and after its point.
	whole, scale int
}

var (
	sqlTypes = map[Kinds]string{
		KindBool: "BOOLEAN", KindInt: "BIGINT", KindFloat: "DOUBLE", KindDate: "DATE",
		KindClock: "TIMESTAMP", KindZoned: "TIMESTAMP WITH TIME ZONE", KindText: "VARCHAR", KindObject: "JSON",
	}
	typeNames = map[string]Kinds{
		"text": KindText, "string": KindText, "varchar": KindText,
		"int": KindInt, "integer": KindInt, "bigint": KindInt, "float": KindFloat, "double": KindFloat,
		"bool": KindBool, "boolean": KindBool, "date": KindDate,
		"timestamp": KindClock, "time": KindClock, "datetime": KindClock, "json": KindObject,
	}
	decimalType = regexp.MustCompile(`^decimal\((\d\d?),(\d\d?)\)$`)

	errHasClock = &spelling.Error{Cause: "has a time of day", Fix: "declare the column as timestamp"}
)

const maxDecimalDigits = 38

func parseType(name string) (columnType, error) {
	base, list := strings.CutSuffix(strings.ToLower(strings.ReplaceAll(name, " ", "")), "[]")
	if kind := typeNames[base]; kind != 0 {
		return columnType{kind: kind, sql: sqlTypes[kind], list: list}, nil
	}
	if match := decimalType.FindStringSubmatch(base); match != nil {
		digits, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if digits > 0 && digits <= maxDecimalDigits && scale <= digits {
			return columnType{KindFloat, strings.ToUpper(base), list, digits - scale, scale}, nil
		}
	}
	return columnType{}, fmt.Errorf("type %q is not text, int, float, decimal(p,s), bool, date, timestamp or json, or a list such as text[]", name)
}

func (t columnType) String() string {
	if t.list {
		return t.sql + "[]"
	}
	return t.sql
}

// check refuses a value that the declared type would not hold exactly, and notes its spelling in shape.
func (t columnType) check(shape *Shape, at cursor, text string, style *spelling.Style) (err error) {
	if text == "" {
		return nil
	}
	switch t.kind {
	case KindBool:
		_, err = spelling.Bool(text)
	case KindInt:
		_, err = style.Int(text)
	case KindFloat:
		_, err = style.Float(text, 64)
	case KindDate, KindClock:
		kind := shape.timeKind(at, text)
		if kind == KindText {
			return spelling.NotTime(text)
		}
		if shape.Kinds |= kind; t.kind == KindDate && kind != KindDate && !isMidnight(text, style) {
			return errHasClock
		}
	default:
	}
	if err != nil || t.kind&kindsOfNumber == 0 {
		return err
	}
	plain, err := style.Number(text)
	shape.Respelled = shape.Respelled || plain != text
	if t.whole+t.scale > 0 && !t.holdsDecimal(plain) {
		return &spelling.Error{Cause: "has more digits than " + t.sql + " holds", Fix: "declare a wider decimal, or float"}
	}
	return err
}

func isMidnight(text string, style *spelling.Style) bool {
	moment := style.AppendReadings(nil, text)[0]
	hour, minute, second := moment.Time.Clock()
	return !moment.Zoned && hour+minute+second+moment.Time.Nanosecond() == 0
}

func (t columnType) holdsDecimal(plain string) bool {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimLeft(plain, "+-")), "e")
	shift, _ := strconv.Atoi(exponent) // 0 if there is none
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	before := len(strings.TrimLeft(digits, "0")) - len(fraction) + shift
	after := len(strings.TrimRight(digits, "0")) - len(whole) - shift
	return strings.Trim(digits, "0") == "" || before <= t.whole && after <= t.scale
}
