package infer

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/schema/spelling"
)

// Type is the type of a source's column.
type Type struct {
	Kind Kinds // KindObject stands for any type that needs no conversion
	SQL  string
	List bool
	// A decimal has these many digits before and after its point.
	whole, scale int
}

var (
	// SQLTypes has DuckDB's type for each kind.
	SQLTypes = map[Kinds]string{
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

// ParseType reads a type as it is declared under `columns`.
func ParseType(name string) (Type, error) {
	base, list := strings.CutSuffix(strings.ToLower(strings.ReplaceAll(name, " ", "")), "[]")
	if kind := typeNames[base]; kind != 0 {
		return Type{Kind: kind, SQL: SQLTypes[kind], List: list}, nil
	}
	if match := decimalType.FindStringSubmatch(base); match != nil {
		digits, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if digits > 0 && digits <= maxDecimalDigits && scale <= digits {
			return Type{KindFloat, strings.ToUpper(base), list, digits - scale, scale}, nil
		}
	}
	return Type{}, fmt.Errorf("type %q is not text, int, float, decimal(p,s), bool, date, timestamp or json, or a list such as text[]", name)
}

func (t Type) String() string {
	if t.List {
		return t.SQL + "[]"
	}
	return t.SQL
}

// check refuses a value that the declared type would not hold exactly, and notes its spelling in shape.
func (t Type) check(shape *Shape, at cursor, text string, style *spelling.Style) (err error) {
	if text == "" {
		return nil
	}
	switch t.Kind {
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
		if shape.Kinds |= kind; t.Kind == KindDate && kind != KindDate && !isMidnight(text, style) {
			return errHasClock
		}
	default:
	}
	if err != nil || t.Kind&KindsOfNumber == 0 {
		return err
	}
	plain, err := style.Number(text)
	shape.Respelled = shape.Respelled || plain != text
	if t.whole+t.scale > 0 && !t.holdsDecimal(plain) {
		return &spelling.Error{Cause: "has more digits than " + t.SQL + " holds", Fix: "declare a wider decimal, or float"}
	}
	return err
}

func isMidnight(text string, style *spelling.Style) bool {
	moment := style.AppendReadings(nil, text)[0]
	hour, minute, second := moment.Time.Clock()
	return !moment.Zoned && hour+minute+second+moment.Time.Nanosecond() == 0
}

func (t Type) holdsDecimal(plain string) bool {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimLeft(plain, "+-")), "e")
	shift, _ := strconv.Atoi(exponent) // 0 if there is none
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	before := len(strings.TrimLeft(digits, "0")) - len(fraction) + shift
	after := len(strings.TrimRight(digits, "0")) - len(whole) - shift
	return strings.Trim(digits, "0") == "" || before <= t.whole && after <= t.scale
}
