package mysql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
)

// form is how a column's values become text. A value must give the same text from a SELECT and from the binlog.
type form uint8

const (
	formUnknown form = iota
	formInteger
	formDecimal
	formFloat
	formDouble
	formBits
	formDate      // DATE and DATETIME, which name no zone
	formTimestamp // an instant, read in UTC
	formTime
	formText
	formBinary
	formJSON
	formEnum
	formSet
	formUUID
)

var forms = func() map[string]form {
	forms := map[string]form{}
	for f, types := range map[form]string{
		formInteger: "tinyint smallint mediumint int bigint year", formDecimal: "decimal", formFloat: "float", formDouble: "double",
		formBits: "bit", formDate: "date datetime", formTimestamp: "timestamp", formTime: "time",
		formText: "char varchar tinytext text mediumtext longtext", formBinary: "binary varbinary tinyblob blob mediumblob longblob",
		formJSON: "json", formEnum: "enum", formSet: "set", formUUID: "uuid",
	} {
		for name := range strings.FieldsSeq(types) {
			forms[name] = f
		}
	}
	return forms
}()

// pages reports whether values compare with their own text as they sort.
func (f form) pages() bool {
	return f == formInteger || f == formDecimal || f == formDate || f == formTimestamp || f == formText || f == formBinary || f == formUUID
}

func (f form) kind() record.Kind {
	switch f {
	case formText, formEnum, formSet:
		return record.Text
	case formBinary:
		return record.Binary
	case formJSON:
		return record.JSON
	default:
		return record.Plain
	}
}

// column is a column that fills a field.
type column struct {
	name   string
	target patch.Target
	form   form

	// From the table's description.
	declared string
	nullable bool

	// From the binlog.
	index  int
	width  int      // of a BINARY column, which the binlog has without its trailing zeros
	labels []string // of an ENUM or a SET
	decode func(string) string
}

// encodings names the server's character sets as htmlindex does.
var encodings = map[string]string{
	"gbk": "gbk", "gb2312": "gbk", "gb18030": "gb18030", "big5": "big5", "cp932": "shift_jis", "euckr": "euc-kr",
	"latin2": "iso-8859-2", "cp1250": "windows-1250", "cp1251": "windows-1251", "koi8r": "koi8-r",
	"ucs2": "utf-16be", "utf16": "utf-16be", "utf16le": "utf-16le",
}

// setCharset prepares to read the column's text from the binlog, which has it as stored.
func (c *column) setCharset(charset string) error {
	switch {
	case charset == "" || charset == "ascii" || charset == "binary" || strings.HasPrefix(charset, "utf8"):
	case charset == "latin1":
		c.decode = decodeLatin1
	case encodings[charset] == "":
		return unreadable(c.name, "character set "+charset)
	default:
		known, err := htmlindex.Get(encodings[charset])
		c.decode = func(text string) string { return decodeWith(known, text) }
		return err
	}
	return nil
}

func decodeWith(e encoding.Encoding, text string) string {
	decoded, _ := e.NewDecoder().String(text) // which replaces what it cannot read
	return decoded
}

// decodeLatin1 reads the server's latin1: Windows-1252, with its five gaps kept as control characters.
func decodeLatin1(text string) string {
	var decoded strings.Builder
	for _, b := range []byte(text) {
		r := charmap.Windows1252.DecodeByte(b)
		if r == '\ufffd' {
			r = rune(b)
		}
		decoded.WriteRune(r)
	}
	return decoded.String()
}

// selected returns the expression by which the copy reads the column.
func (c *column) selected() string {
	switch c.form {
	case formBits:
		return "CAST(" + quote(c.name) + " AS UNSIGNED)"
	case formDecimal: // without ZEROFILL's zeros
		return quote(c.name) + " + 0"
	case formDate, formTimestamp, formTime: // with as many decimals as the type has
		return "CAST(" + quote(c.name) + " AS CHAR)"
	default:
		return quote(c.name)
	}
}

// valueText returns a value of a result as text, which is empty for NULL.
func valueText(value gomysql.FieldValue, floatBits int) string {
	switch value.Type {
	case gomysql.FieldValueTypeUnsigned:
		return strconv.FormatUint(value.AsUint64(), 10)
	case gomysql.FieldValueTypeSigned:
		return strconv.FormatInt(value.AsInt64(), 10)
	case gomysql.FieldValueTypeFloat:
		return strconv.FormatFloat(value.AsFloat64(), 'g', -1, floatBits)
	default:
		return string(value.AsString())
	}
}

// selectedCell returns the cell for a value that the copy has read.
func (c *column) selectedCell(value gomysql.FieldValue) record.Cell {
	switch {
	case value.Type == gomysql.FieldValueTypeNull:
		return record.Cell{Null: true}
	case c.form == formFloat:
		return c.cell(valueText(value, 32))
	}
	return c.cell(valueText(value, 64))
}

// loggedCell returns the cell for a value of a binlog's row.
func (c *column) loggedCell(value any) record.Cell {
	switch v := value.(type) {
	case nil:
		return record.Cell{Null: true}
	case string:
		return c.cell(c.loggedText(v))
	case []byte:
		return c.cell(c.loggedText(string(v)))
	case int64:
		return c.cell(c.loggedNumber(v))
	case int32:
		return c.cell(strconv.FormatInt(int64(v), 10))
	case uint32:
		return c.cell(strconv.FormatUint(uint64(v), 10))
	case uint64:
		return c.cell(strconv.FormatUint(v, 10))
	default: // Narrower integers, and floats in their shortest form.
		return c.cell(fmt.Sprint(v))
	}
}

func (c *column) loggedText(text string) string {
	if len(text) < c.width {
		text += strings.Repeat("\x00", c.width-len(text))
	}
	switch {
	case c.form == formUUID && len(text) == 16:
		return fmt.Sprintf("%x-%x-%x-%x-%x", text[:4], text[4:6], text[6:8], text[8:10], text[10:])
	case c.decode != nil:
		return c.decode(text)
	}
	return text
}

func (c *column) loggedNumber(number int64) string {
	switch c.form {
	case formBits:
		return strconv.FormatUint(uint64(number), 10)
	case formEnum:
		if number < 1 || number > int64(len(c.labels)) {
			return ""
		}
		return c.labels[number-1]
	case formSet:
		var members []string
		for bit, label := range c.labels {
			if uint64(number)>>bit&1 == 1 {
				members = append(members, label)
			}
		}
		return strings.Join(members, ",")
	default:
		return strconv.FormatInt(number, 10)
	}
}

// plainMarks undoes the escapes that the binlog's decoder adds to JSON and a SELECT does not.
var plainMarks = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

// cell finishes the text of a value, whichever way it came.
func (c *column) cell(text string) record.Cell {
	switch c.form {
	case formDate, formTimestamp:
		if strings.HasPrefix(text, "0000-00-00") {
			return record.Cell{Null: true}
		} else if c.form == formTimestamp {
			text += "Z"
		}
	case formJSON:
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(text)) == nil {
			text = plainMarks.Replace(compact.String())
		}
		return record.Cell{Text: text, Null: text == "null" || text == ""}
	case formText: // which is also what MariaDB's JSON is
		return record.Cell{Text: text, Null: text == "null" && c.holdsStructure()}
	default:
	}
	return record.Cell{Text: text}
}

func (c *column) holdsStructure() bool {
	field := c.target.Field
	return field.IsList() || field.Message() != nil && field.Message().FullName() != "google.protobuf.StringValue"
}
