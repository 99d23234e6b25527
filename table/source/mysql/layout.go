package mysql

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
)

// layout turns rows that have a certain set of columns into mutations. It is for one goroutine.
type layout struct {
	columns []column
	names   []record.Column
	cells   []record.Cell // of the row at hand
	rows    *patch.Converter
	ids     *patch.Converter
}

// newLayout makes each row replace the families that its columns fill, and leave the source's others alone.
func newLayout(stream *source.Stream, columns []column) (*layout, error) {
	l := &layout{columns: columns, cells: make([]record.Cell, len(columns))}
	view := stream.View
	view.Extent, view.Families = patch.WholeRow, []string{}
	for _, c := range columns {
		l.names = append(l.names, record.Column{Name: c.name, Kind: c.form.kind()})
		view.Families = append(view.Families, c.target.Family)
	}
	rows, err := stream.Table.Mapping.For(view)
	if err != nil {
		return nil, err
	}
	ids, err := stream.IDMapping()
	if err != nil {
		return nil, err
	}
	l.rows, l.ids = rows.NewConverter(), ids.NewConverter()
	return l, nil
}

// upsert adds the row at hand to a chunk, as a mutation or as a dead letter.
func (l *layout) upsert(chunk *source.Chunk, stamp table.Mutation, place func() string) {
	p, err := l.rows.Cells(l.names, l.cells)
	if err != nil {
		chunk.Reject(l.deadLetter(place(), err))
		return
	}
	m := table.Upsert(p)
	m.Time, m.Position = stamp.Time, stamp.Position
	chunk.Add(m)
}

func (l *layout) deadLetter(place string, cause error) source.DeadLetter {
	row := map[string]any{}
	for i, cell := range l.cells {
		switch name := l.columns[i].name; {
		case cell.Null:
			row[name] = nil
		case l.columns[i].form == formBinary:
			row[name] = []byte(cell.Text)
		default:
			row[name] = cell.Text
		}
	}
	value, err := json.Marshal(row)
	return source.DeadLetter{Place: place, Cause: errors.Join(cause, err), Value: value}
}

// read makes a row of the binlog the one at hand.
func (l *layout) read(row []any) {
	for i := range l.columns {
		l.cells[i] = l.columns[i].loggedCell(row[l.columns[i].index])
	}
}

// idOf returns the id of a row of the binlog, or nil if it has none that a table could have stored.
func (l *layout) idOf(row []any) schema.ID {
	for i := range l.columns {
		l.cells[i] = record.Cell{Null: true}
		if l.columns[i].target.Identifies {
			l.cells[i] = l.columns[i].loggedCell(row[l.columns[i].index])
		}
	}
	p, err := l.ids.Cells(l.names, l.cells)
	if err != nil {
		return nil
	}
	return slices.Clone(p.ID)
}

// sameID reports whether an update left the columns of the id as they were.
func (l *layout) sameID(before, after []any) bool {
	for i := range l.columns {
		if c := &l.columns[i]; c.target.Identifies && c.loggedCell(before[c.index]) != c.loggedCell(after[c.index]) {
			return false
		}
	}
	return true
}

// loggedLayout reads the columns that the table had when an event was logged, which may not be those that it has now.
func (f *follower) loggedLayout(event *replication.TableMapEvent) (*layout, error) {
	if len(event.ColumnName) == 0 {
		return nil, copyAgain(f.session.Stream, "the binlog at %s names no columns; set binlog_row_metadata = FULL on the server", f.transaction)
	}
	collations, labelCollations := event.CollationMap(), event.EnumSetCollationMap()
	enums, sets := event.EnumStrValueMap(), event.SetStrValueMap()
	var columns []column
	for i, name := range event.ColumnNameString() {
		target, mapped := f.mapping.Target(name)
		if !mapped {
			continue
		}
		c := column{name: name, target: target, index: i, form: loggedForm(event, i)}
		charset := ""
		if c.form == formText || c.form == formEnum || c.form == formSet {
			collation := strconv.FormatUint(collations[i]+labelCollations[i], 10)
			if charset = f.charsets[collation]; charset == "" {
				return nil, unreadable(name, "collation number "+collation)
			}
		}
		if err := c.setCharset(charset); err != nil {
			return nil, err
		}
		for _, label := range slices.Concat(enums[i], sets[i]) {
			c.labels = append(c.labels, c.loggedText(label))
		}
		if c.form == formText && charset == "binary" {
			c.form = formBinary
			if event.ColumnType[i] == gomysql.MYSQL_TYPE_STRING {
				c.width = int(event.ColumnMeta[i] & 0xFF)
			}
			if now := f.described.find(name); now >= 0 && f.described.columns[now].form == formUUID {
				c.form = formUUID // which the binlog does not tell from BINARY(16)
			}
		}
		columns = append(columns, c)
	}
	return newLayout(f.session.Stream, columns)
}

// loggedForm tells apart the forms that loggedCell treats differently.
func loggedForm(event *replication.TableMapEvent, i int) form {
	switch kind := event.ColumnType[i]; {
	case event.IsEnumColumn(i):
		return formEnum
	case event.IsSetColumn(i):
		return formSet
	case event.IsCharacterColumn(i):
		return formText
	case kind == gomysql.MYSQL_TYPE_JSON:
		return formJSON
	case kind == gomysql.MYSQL_TYPE_BIT:
		return formBits
	case kind == gomysql.MYSQL_TYPE_TIMESTAMP || kind == gomysql.MYSQL_TYPE_TIMESTAMP2:
		return formTimestamp
	case kind == gomysql.MYSQL_TYPE_DATE || kind == gomysql.MYSQL_TYPE_DATETIME || kind == gomysql.MYSQL_TYPE_DATETIME2:
		return formDate
	}
	return formUnknown
}
