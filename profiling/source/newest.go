package source

import (
	"context"

	"github.com/winnow-project/winnow/profiling/warehouse"
)

// NewestDay returns the latest day in a source's declared date column as YYYY-MM-DD, or "" if there is none.
func (s *Session) NewestDay(ctx context.Context, name string) (string, error) {
	date, err := s.DateSQL(ctx, name)
	if err != nil || date == "" {
		return "", err
	}
	newest, err := s.Preview(ctx, "SELECT CAST(max("+date+") AS DATE) FROM "+warehouse.QuoteSource(name), 1)
	if err != nil || newest.Rows[0][0] == nil {
		return "", err
	}
	return *newest.Rows[0][0], nil
}
