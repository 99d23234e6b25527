package patch

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

var (
	errNotBase64 = errors.New("is not base64, as bytes must be")
	errEpochUnit = &spelling.Error{
		Cause: "is not clearly seconds or milliseconds since 1970",
		Fix:   spelling.Option("date_format", "epoch, epoch_ms or a pattern such as yyyyMMdd"),
	}
	nonFinite = map[string]float64{
		"nan": math.NaN(), "inf": math.Inf(1), "infinity": math.Inf(1), "-inf": math.Inf(-1), "-infinity": math.Inf(-1),
	}
)

// putText sets a field's one value, or adds an item to a list, from text that is valid UTF-8.
func (c *Converter) putText(n *node, f *field, text string, style *spelling.Style) (err error) {
	switch f.kind {
	case protoreflect.StringKind:
		s := n.beginValue(f)
		s.data = protowire.AppendString(s.data, text)
	case protoreflect.MessageKind:
		return c.putTextMessage(n, f, text, style)
	case protoreflect.BytesKind:
		standard := strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "="))
		data, err := base64.RawStdEncoding.DecodeString(standard)
		if err != nil {
			return record.BadValue(text, errNotBase64)
		}
		return c.putBinary(n, f, borrow(data))
	default:
		bits, err := parseNumber(f, text, style)
		if err != nil {
			return record.BadValue(text, err)
		}
		n.putNumber(f, bits)
	}
	return nil
}

func (c *Converter) putTextMessage(n *node, f *field, text string, style *spelling.Style) error {
	child, err := n.open(f)
	if err != nil {
		return err
	}
	switch f.message.form {
	case formWrapper:
		err = c.putText(child, child.fields[0], text, style)
	case formTimestamp:
		t, timeErr := c.parseTime(text, style)
		if timeErr != nil {
			return record.BadValue(text, timeErr)
		}
		child.putNumber(child.fields[0], uint64(t.Unix()))
		child.putNumber(child.fields[1], uint64(t.Nanosecond()))
	default:
		err = badKind([]byte(text), "a JSON object")
	}
	if err != nil {
		return err
	}
	return n.close(f)
}

// putNumber appends bits, which are a varint's value or a fixed-width number's bits.
func (n *node) putNumber(f *field, bits uint64) {
	switch s := n.beginValue(f); f.wireType {
	case protowire.Fixed32Type:
		s.data = protowire.AppendFixed32(s.data, uint32(bits))
	case protowire.Fixed64Type:
		s.data = protowire.AppendFixed64(s.data, bits)
	default:
		s.data = protowire.AppendVarint(s.data, bits)
	}
}

func parseNumber(f *field, text string, style *spelling.Style) (uint64, error) {
	switch f.kind {
	case protoreflect.BoolKind:
		value, err := spelling.Bool(text)
		return protowire.EncodeBool(value), err
	case protoreflect.EnumKind:
		number, err := parseEnum(f, text)
		return uint64(number), err
	case protoreflect.FloatKind:
		value, err := parseFloat(text, 32, style)
		return uint64(math.Float32bits(float32(value))), err
	case protoreflect.DoubleKind:
		value, err := parseFloat(text, 64, style)
		return math.Float64bits(value), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return style.Uint(text)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		value, err := style.Uint(text)
		if value > math.MaxUint32 {
			err = spelling.ErrRange
		}
		return value, err
	default:
	}
	value, err := style.Int(text)
	narrow := f.kind == protoreflect.Int32Kind || f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sfixed32Kind
	if narrow && int64(int32(value)) != value {
		err = spelling.ErrRange
	}
	if f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sint64Kind {
		return protowire.EncodeZigZag(value), err
	}
	return uint64(value), err
}

func parseFloat(text string, bits int, style *spelling.Style) (float64, error) {
	value, err := style.Float(text, bits)
	if err != nil {
		if value, ok := nonFinite[strings.ToLower(text)]; ok {
			return value, nil
		}
	}
	return value, err
}

func parseEnum(f *field, text string) (protoreflect.EnumNumber, error) {
	enum := f.descriptor.Enum()
	if value := enum.Values().ByName(protoreflect.Name(text)); value != nil {
		return value.Number(), nil
	}
	if number, err := strconv.ParseInt(text, 10, 32); err == nil {
		if !enum.IsClosed() || enum.Values().ByNumber(protoreflect.EnumNumber(number)) != nil {
			return protoreflect.EnumNumber(number), nil
		}
	}
	for _, name := range []string{text, string(enum.Name()) + text} {
		if number, ok := f.enum[looseName(name)]; ok {
			return number, nil
		}
	}
	names := make([]string, enum.Values().Len())
	for i := range names {
		names[i] = string(enum.Values().Get(i).Name())
	}
	return 0, fmt.Errorf("is not in enum %s: %w", enum.Name(), suggest.Unknown("value", record.Excerpt(text), names))
}

// Counts of seconds between these bounds, or of milliseconds, lie in the years 1973 to 2286.
// Smaller numbers are more often dates such as 20240131, or a spreadsheet's day numbers.
const minEpochSeconds, maxEpochSeconds = 1e8, 1e10

// withinTimestamps keeps 0001-01-01 and 9999-12-31, which mean "no start" and "no end", from being moved by their
// zone past the years that a Timestamp holds.
func withinTimestamps(t time.Time) time.Time {
	switch year := t.UTC().Year(); {
	case year < 1:
		return time.Time{}
	case year > 9999:
		return time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC)
	}
	return t
}

func (c *Converter) parseTime(text string, style *spelling.Style) (time.Time, error) {
	moment, err := style.Time(text)
	if err == nil {
		if year := moment.Time.Year(); year < 1 || year > 9999 {
			return time.Time{}, spelling.ErrNotTime
		}
		return withinTimestamps(moment.In(c.location)), nil
	}
	whole, fraction, _ := strings.Cut(text, ".")
	count, countErr := strconv.ParseInt(whole, 10, 64)
	nanos, nanosErr := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	switch {
	case countErr != nil || nanosErr != nil || strings.Trim(fraction, "0123456789") != "":
		return time.Time{}, err
	case text == "0" || count >= minEpochSeconds && count < maxEpochSeconds:
		return time.Unix(count, int64(nanos)), nil
	case nanos == 0 && count >= minEpochSeconds*1000 && count < maxEpochSeconds*1000:
		return time.UnixMilli(count), nil
	}
	return time.Time{}, errEpochUnit
}
