package layout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/infer"
	"github.com/winnow-project/winnow/schema/record"
	"github.com/winnow-project/winnow/schema/spelling"
)

// sourceColumn is a column over all the files of a source.
type sourceColumn struct {
	infer.Shape
	infer.Type
	declared bool
	padded   bool
	stored   []string // its types in Parquet files
	files    int
	firstIn  string
}

// resolve gives each column the type that holds its values in every file.
func (l *Layout) resolve() ([]*sourceColumn, error) {
	declared, err := l.Source.declaredTypes()
	if err != nil {
		return nil, err
	}
	columns, err := l.mergeColumns()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, column := range columns {
		key := strings.ToLower(column.Name)
		column.Type, column.declared = declared[key]
		delete(declared, key)
		if err := column.settle(); err != nil {
			return nil, err
		}
		names = append(names, column.Name)
	}
	if len(columns) == 0 {
		return nil, filereader.AllEmpty(l.Files[0].Path)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Source.Columns)) {
		if _, missing := declared[strings.ToLower(name)]; missing {
			return nil, fmt.Errorf("%s has no column %s; it has %s", l.Files[0].Path, name, strings.Join(names, ", "))
		}
	}
	return columns, nil
}

func (l *Layout) mergeColumns() ([]*sourceColumn, error) {
	var columns []*sourceColumn
	byName := map[string]*sourceColumn{}
	for _, file := range l.Files {
		spelled := map[string]string{}
		for i, own := range file.Columns {
			key := strings.ToLower(own.Name)
			if other, twice := spelled[key]; twice {
				return nil, fmt.Errorf("%s has the keys %q and %q, which SQL cannot tell apart; rename one", file.Path, other, own.Name)
			}
			spelled[key] = own.Name
			if _, declared := l.Source.Columns[own.Name]; own.Name == "" || own.Name == filereader.UnnamedColumn(i) && own.Kinds == 0 && own.Stored == "" && !declared {
				continue
			}
			column := byName[key]
			if column == nil {
				column = &sourceColumn{Shape: infer.Shape{Name: own.Name}, firstIn: file.Path}
				byName[key], columns = column, append(columns, column)
			}
			column.Merge(own.Shape)
			column.files++
			column.padded = column.padded || own.Padded
			if own.Stored != "" && !slices.Contains(column.stored, own.Stored) {
				column.stored = append(column.stored, own.Stored)
			}
		}
	}
	return columns, nil
}

// settle infers the column's type unless it is declared, and refuses values with two readings.
func (c *sourceColumn) settle() error {
	switch {
	case c.declared:
		if c.Kind == infer.KindClock && (c.Kinds&infer.KindZoned != 0 || slices.Contains(c.stored, infer.SQLTypes[infer.KindZoned])) {
			c.SQL = infer.SQLTypes[infer.KindZoned]
		}
	case len(c.stored) > 0:
		return c.settleStored()
	case c.Kinds&(infer.KindList|infer.KindObject) != 0:
		c.Type = infer.Type{Kind: infer.KindObject, SQL: nestedType(&c.Shape)}
	case c.IsSpoiled():
		return &record.Error{
			Place: c.Misfit.Place, Column: c.Name, Value: c.Misfit.Value,
			Cause: "is text, in a column of " + infer.SQLTypes[(&infer.Shape{Kinds: c.Kinds &^ infer.KindText}).Scalar()],
			Fix:   "correct it, declare the column as text or, if it stands for a missing value, set null_text",
		}
	default:
		c.Type = infer.Type{Kind: c.Scalar(), SQL: infer.SQLTypes[c.Scalar()]}
	}
	var cause error
	switch {
	case c.Kind&infer.KindsOfTime != 0 && c.Orders == spelling.DayFirst|spelling.MonthFirst:
		return fmt.Errorf("%s: column %s: some dates have the day first and others the month; write them one way, or declare the column as text", c.firstIn, c.Name)
	case c.Doubt == nil:
		return nil
	case c.Kind&infer.KindsOfTime != 0 && c.Orders == 0:
		cause = spelling.ErrDayOrMonth
	case c.Kind&infer.KindsOfNumber != 0:
		cause = spelling.ErrTwoMarks
	default:
		return nil
	}
	bad := record.BadValue(c.Doubt.Value, cause)
	bad.Place, bad.Column, bad.Fix = c.Doubt.Place, c.Name, bad.Fix+", or declare the column as text"
	return bad
}

// widenings lists types that hold every value of the types before them.
var widenings = [][]string{
	{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"},
	{"TINYINT", "SMALLINT", "INTEGER", "DOUBLE"},
	{"FLOAT", "DOUBLE"},
	{"DATE", "TIMESTAMP", "TIMESTAMP_NS"},
}

func (c *sourceColumn) settleStored() error {
	types := c.stored
	if c.Kinds != 0 && !slices.Contains(types, infer.SQLTypes[c.Scalar()]) {
		types = append(slices.Clone(types), infer.SQLTypes[c.Scalar()])
	}
	widest := types[0]
	for _, next := range types[1:] {
		i := slices.IndexFunc(widenings, func(row []string) bool { return slices.Contains(row, widest) && slices.Contains(row, next) })
		switch {
		case i < 0 && (!strings.HasPrefix(next, widest[:len(widest)-1]) || !strings.HasPrefix(next, "STRUCT")):
			return fmt.Errorf("column %s is %s in %s and %s in a later file; declare its type under columns", c.Name, widest, c.firstIn, next)
		case i < 0 || slices.Index(widenings[i], next) > slices.Index(widenings[i], widest):
			widest = next // or a struct that has gained fields
		}
	}
	c.Type = infer.Type{Kind: infer.KindObject, SQL: widest}
	if c.Kinds != 0 {
		c.Kind = c.Scalar()
	}
	return nil
}

// nestedType returns the type of a part of a JSON value. Parts that vary in kind stay JSON.
func nestedType(shape *infer.Shape) string {
	switch kind := shape.Scalar(); {
	case shape.Blanks && shape.Kinds&(infer.KindList|infer.KindObject) != 0:
		return "JSON"
	case shape.Kinds == infer.KindList:
		return nestedType(shape.Items()) + "[]"
	case shape.Kinds == infer.KindObject && !shape.Open && len(shape.Fields) > 0:
		fields, seen := make([]string, len(shape.Fields)), map[string]bool{"": true}
		for i, field := range shape.Fields {
			if seen[strings.ToLower(field.Name)] {
				return "JSON"
			}
			seen[strings.ToLower(field.Name)] = true
			fields[i] = duckdb.QuoteName(field.Name) + " " + nestedType(field)
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	case shape.Kinds&(infer.KindList|infer.KindObject) != 0:
		return "JSON"
	case len(shape.Patterns) > 0 || shape.ZoneApart || shape.Blanks:
		return infer.SQLTypes[infer.KindText]
	default:
		return infer.SQLTypes[kind]
	}
}

// describe fills in what the user is shown.
func (l *Layout) describe(columns []*sourceColumn) {
	withRows := 0
	for _, file := range l.Files {
		l.Notices = append(l.Notices, file.Notices...)
		if len(file.Columns) > 0 {
			withRows++
		}
	}
	if withRows < len(l.Files) {
		l.Notices = append(l.Notices, fmt.Sprintf("%d of the %d files are empty", len(l.Files)-withRows, len(l.Files)))
	}
	for _, c := range columns {
		column := Column{Name: c.Name, Type: c.String()}
		if c.Spoiler() != nil && c.Kind == infer.KindText && !c.declared {
			column.Note = fmt.Sprintf("%s is text because of %q at %s", c.Name, c.Misfit.Value, c.Misfit.Place)
		}
		if c.files < withRows {
			l.Notices = append(l.Notices, fmt.Sprintf("column %s is in %s, but is missing, and so NULL, in %d of the %d files",
				c.Name, c.firstIn, withRows-c.files, withRows))
		}
		l.Columns = append(l.Columns, column)
	}
}
