package warehouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/duckdb"
)

// Column describes a column of a query's result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"` // as DuckDB writes it
}

// Columns are the columns of a query's result.
type Columns []Column

// Describe binds a query against its sources without running it.
func (s *Session) Describe(ctx context.Context, sql string) (Columns, error) {
	if known, found := s.described.Load(sql); found {
		return slices.Clone(known.(Columns)), nil
	}
	var columns Columns
	err := s.run(ctx, "DESCRIBE ", sql, func(chunk *duckdb.Chunk) error {
		columns = appendColumns(columns, chunk)
		return nil
	})
	if err == nil && s.bare != nil { // It is short-lived, has no files that might change, and is asked the same for many templates.
		s.described.Store(sql, slices.Clone(columns))
	}
	return columns, err
}

// appendColumns takes rows of a DESCRIBE.
func appendColumns(columns Columns, chunk *duckdb.Chunk) Columns {
	for row := range chunk.Rows {
		columns = append(columns, Column{string(chunk.Columns[0].Text(row)), string(chunk.Columns[1].Text(row))})
	}
	return columns
}

// Find returns the first column with this name, in any letter case.
func (columns Columns) Find(name string) (Column, bool) {
	for _, column := range columns {
		if strings.EqualFold(column.Name, name) {
			return column, true
		}
	}
	return Column{}, false
}

var (
	integerTypes = []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
	fractional   = regexp.MustCompile(`^(FLOAT|DOUBLE|DECIMAL\(\d+,\s*[1-9]\d*\))$`)
	nested       = regexp.MustCompile(`^(STRUCT|MAP|UNION)|\]$`)
)

// IsInteger reports whether every value of a type is a BIGINT.
func IsInteger(typ string) bool { return slices.Contains(integerTypes, typ) }

// IDSQL returns an expression for the xxid column that is BIGINT or VARCHAR,
// or says why the query has no usable ids.
func (columns Columns) IDSQL() (string, error) { return columns.NamedIDSQL("xxid") }

// NamedIDSQL is IDSQL for any column of ids.
func (columns Columns) NamedIDSQL(name string) (string, error) {
	id, found := columns.Find(name)
	if !found {
		return "", fmt.Errorf("the query returns %s but no %s; name the id column with AS %[2]s", strings.Join(columns.names(), ", "), name)
	}
	return id.idSQL()
}

func (columns Columns) names() []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

func (c Column) idSQL() (string, error) {
	switch {
	case fractional.MatchString(c.Type):
		return "", fmt.Errorf("%s is a %s, and an id is never a floating-point number or a fraction; "+
			"declare the column as text under the source's `columns`, or cast it to BIGINT", c.Name, c.Type)
	case nested.MatchString(c.Type):
		return "", fmt.Errorf("%s is a %s; return one id a row, with unnest() if need be", c.Name, c.Type)
	case slices.Contains(integerTypes, c.Type):
		return "CAST(" + duckdb.QuoteName(c.Name) + " AS BIGINT)", nil
	}
	return c.TextSQL(), nil
}

// TextSQL returns an expression for the column as text. A JSON string loses its quotes.
func (c Column) TextSQL() string {
	if c.Type == "JSON" {
		return "json_extract_string(" + duckdb.QuoteName(c.Name) + ", '$')"
	}
	return "CAST(" + duckdb.QuoteName(c.Name) + " AS VARCHAR)"
}

// Subquery returns sql in parentheses, with its lines where they were.
func Subquery(sql string) string { return "(" + sql + "\n)" }

// Preview is the start of a query's result, as text.
type Preview struct {
	Columns Columns     `json:"columns"`
	Rows    [][]*string `json:"rows"` // nil is NULL
}

// Preview returns up to limit rows of a query. A deadline on ctx stops it.
func (s *Session) Preview(ctx context.Context, sql string, limit int) (*Preview, error) {
	columns, err := s.Describe(ctx, sql)
	if err != nil {
		return nil, err
	}
	preview := &Preview{Columns: columns, Rows: [][]*string{}}
	return preview, s.Scan(ctx, fmt.Sprintf("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM %s LIMIT %d", Subquery(sql), limit), func(chunk *duckdb.Chunk) error {
		for row := range chunk.Rows {
			cells := make([]*string, len(chunk.Columns))
			for i := range cells {
				if column := &chunk.Columns[i]; !column.IsNull(row) {
					cells[i] = new(string(column.Text(row)))
				}
			}
			preview.Rows = append(preview.Rows, cells)
		}
		return nil
	})
}
