package source

import (
	"context"
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/internal/suggest"
	"github.com/winnow-project/winnow/profiling/sqltext"
	"github.com/winnow-project/winnow/profiling/warehouse"
)

// Columns returns a source's columns, after cleaning.
func (s *Session) Columns(ctx context.Context, name string) (warehouse.Columns, error) {
	return s.Describe(ctx, "FROM "+warehouse.QuoteSource(name))
}

// DateSQL returns the date or time of a source's row as an expression, or "" if it declares no date column.
func (s *Session) DateSQL(ctx context.Context, name string) (string, error) {
	declared := s.sources[name].Date
	if declared == "" {
		return "", nil
	}
	columns, err := s.Columns(ctx, name)
	if err != nil {
		return "", err
	}
	column, found := columns.Find(declared)
	if !found {
		var names []string
		for _, column := range columns {
			names = append(names, column.Name)
		}
		return "", fmt.Errorf("sources.%s.date: %w", name, suggest.Unknown("column", declared, names))
	}
	if column.Type == "DATE" || strings.HasPrefix(column.Type, "TIMESTAMP") {
		return sqltext.QuoteName(column.Name), nil
	}
	return fmt.Sprintf("coalesce(TRY_CAST(%s AS DATE), CAST(try_strptime(%[1]s, '%%Y%%m%%d') AS DATE))", column.TextSQL()), nil
}

// CheckFresh fails if a source's declared date column does not reach day, which is YYYY-MM-DD.
func (s *Session) CheckFresh(ctx context.Context, name, day string) error {
	date, err := s.DateSQL(ctx, name)
	if err != nil || date == "" {
		return err
	}
	from := " FROM " + warehouse.QuoteSource(name)
	reached, err := s.Preview(ctx, "SELECT 1"+from+" WHERE "+date+" >= DATE "+sqltext.Quote(day), 1)
	if err != nil || len(reached.Rows) > 0 {
		return err
	}
	newest, err := s.Preview(ctx, "SELECT CAST(max("+date+") AS DATE)"+from, 1)
	if err != nil {
		return err
	}
	column := s.sources[name].Date
	if newest.Rows[0][0] == nil {
		return fmt.Errorf("source %s has no row with a date in %s; if it has rows, declare the column's type and `date_format`", name, column)
	}
	return fmt.Errorf("source %s does not reach the run's day, %s: its newest %s is %s. Wait for the data, or run with --date %[4]s",
		name, day, column, *newest.Rows[0][0])
}
