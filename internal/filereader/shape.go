package filereader

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow-project/winnow/internal/record"
	"github.com/winnow-project/winnow/internal/spelling"
)

// Kinds is a set of kinds of value.
type Kinds uint16

// The kinds of value.
const (
	KindBool Kinds = 1 << iota
	KindInt
	KindLongInt // a whole number that a float would round
	KindFloat
	KindDate
	KindClock // a date and time of day
	KindZoned // the same, with a time zone
	KindText
	KindList
	KindObject

	kindsOfNumber = KindInt | KindLongInt | KindFloat
	kindsOfTime   = KindDate | KindClock | KindZoned
)

// Witness is a value, and where it was found.
type Witness struct {
	Place string `json:"place"`
	Value string `json:"value"`
}

// Shape sums up the values of a column, or of a part of a JSON value.
type Shape struct {
	Name  string `json:"name,omitempty"`
	Kinds Kinds  `json:"kinds,omitempty"`
	// Respelled is set if some number is not in plain form.
	Respelled bool `json:"respelled,omitempty"`
	// Patterns are the strptime patterns of the dates that are not ISO 8601.
	Patterns []string `json:"patterns,omitempty"`
	// Orders holds each order that some date proves, as 31/01/2024 does.
	Orders spelling.Order `json:"orders,omitempty"`
	// Doubt is the first value with two readings.
	Doubt *Witness `json:"doubt,omitempty"`
	// Misfit is the first value that made the column text, after values that were not.
	Misfit *Witness `json:"misfit,omitempty"`
	Fields []*Shape `json:"fields,omitempty"`
	Item   *Shape   `json:"item,omitempty"`
	// Nulls is set if some JSON value is null.
	Nulls bool `json:"-"`
	// Open is set if the objects have too many different keys to be a struct.
	Open bool `json:"open,omitempty"`

	byName map[string]*Shape
}

// Scalar returns the one kind that holds every value exactly, which is KindText if no other does.
func (s *Shape) Scalar() Kinds {
	switch k := s.Kinds; {
	case k == 0:
	case k == KindBool:
		return KindBool
	case k&^(KindInt|KindLongInt) == 0:
		return KindInt
	case k&^(KindInt|KindFloat) == 0:
		return KindFloat
	case k == KindDate:
		return KindDate
	case k&^(KindDate|KindClock) == 0:
		return KindClock
	case k&^kindsOfTime == 0:
		return KindZoned
	}
	return KindText
}

// field returns the shape of the part called name, which it adds if it is new.
func (s *Shape) field(name string) *Shape {
	field := s.byName[name]
	if field == nil {
		if s.byName == nil {
			s.byName = map[string]*Shape{}
		}
		field = &Shape{Name: strings.Clone(name)}
		s.byName[field.Name], s.Fields = field, append(s.Fields, field)
	}
	return field
}

// merge adds what other has seen. It keeps no part of other that it would later change.
func (s *Shape) merge(other *Shape) {
	s.Kinds, s.Orders, s.Open = s.Kinds|other.Kinds, s.Orders|other.Orders, s.Open || other.Open
	s.Respelled = s.Respelled || other.Respelled
	for _, pattern := range other.Patterns {
		s.addPattern(pattern)
	}
	if s.Doubt == nil {
		s.Doubt = other.Doubt
	}
	if s.Misfit == nil {
		s.Misfit = other.Misfit
	}
	for _, field := range other.Fields {
		s.field(field.Name).merge(field)
	}
	if other.Item != nil {
		s.item().merge(other.Item)
	}
}

func (s *Shape) item() *Shape {
	if s.Item == nil {
		s.Item = &Shape{}
	}
	return s.Item
}

func (s *Shape) addPattern(pattern string) {
	if pattern != "" && !slices.Contains(s.Patterns, pattern) {
		s.Patterns = append(s.Patterns, pattern)
	}
}

// cursor is the row whose values are being observed.
type cursor struct {
	batch *record.Batch
	row   int
}

func (c cursor) witness(value string) *Witness {
	return &Witness{Place: c.batch.Place(c.row), Value: record.Excerpt(value)}
}

// observeText notes a value. Text in JSON is quoted: it may be a date, but not a number.
func (s *Shape) observeText(at cursor, text string, quoted bool) {
	if s.Kinds&KindText != 0 || text == "" && !quoted {
		return
	}
	var kind Kinds
	if !quoted && s.Kinds&kindsOfTime == 0 {
		kind = s.numberKind(at, text, &at.batch.Style)
	}
	switch {
	case kind != 0:
	case !quoted && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		kind = KindBool
	default:
		kind = s.timeKind(at, text)
	}
	s.add(at, text, kind)
}

func (s *Shape) add(at cursor, text string, kind Kinds) {
	if s.Kinds&kind != 0 {
		return
	}
	wasText := s.Scalar() == KindText
	if s.Kinds |= kind; !wasText && s.Scalar() == KindText {
		s.Misfit = at.witness(text)
	}
}

// numberKind returns 0 for text that is no number, and KindText for a code that only looks like one.
func (s *Shape) numberKind(at cursor, text string, style *spelling.Style) Kinds {
	plain, err := style.Number(text)
	if err != nil {
		if spelled, ok := errors.AsType[*spelling.Error](err); !ok || !spelled.Ambiguous {
			return 0
		}
		if s.Doubt == nil {
			s.Doubt = at.witness(text)
		}
		return KindFloat
	}
	digits := strings.TrimPrefix(plain, "-")
	if digits[0] == '+' || len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9' {
		return KindText // 007, or a telephone number
	}
	s.Respelled = s.Respelled || plain != text
	if strings.ContainsAny(plain, ".eE") && !strings.ContainsAny(text, "万亿") {
		value, err := strconv.ParseFloat(plain, 64)
		if err != nil || math.Abs(value) >= spelling.MaxExactFloat && !strings.ContainsAny(plain, "eE") {
			return KindText
		}
		return KindFloat
	}
	switch value, err := style.Int(text); {
	case err != nil && strings.Contains(plain, "."):
		return KindFloat
	case err != nil:
		return KindText
	case value > spelling.MaxExactFloat || value < -spelling.MaxExactFloat:
		return KindLongInt
	}
	return KindInt
}

func (s *Shape) timeKind(at cursor, text string) Kinds {
	var buffer [2]spelling.Moment
	readings := at.batch.Style.AppendReadings(buffer[:0], text)
	switch {
	case len(readings) == 0:
		return KindText
	case len(readings) == 1:
		s.Orders |= readings[0].Order
	case s.Doubt == nil && !readings[0].Time.Equal(readings[1].Time):
		s.Doubt = at.witness(text)
	}
	for _, reading := range readings {
		s.addPattern(reading.Strptime)
	}
	switch {
	case readings[0].Zoned:
		return KindZoned
	case readings[0].Clock:
		return KindClock
	}
	return KindDate
}
