package project

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/winnow-project/winnow/table"
)

// BackUp writes a table's rows, deletions and precedence, in a form that RestoreTable reads under any schema.
func (s *Tables) BackUp(ctx context.Context, name string, to io.Writer) error {
	return s.With(ctx, name, func(t *table.Table) error { return t.Backup(ctx, to) })
}

// Restore fills a new table from a file that BackUpTable wrote.
func (s *Tables) Restore(ctx context.Context, name, path string) (result *table.RestoreResult, err error) {
	backup, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer backup.Close()
	err = s.With(ctx, name, func(t *table.Table) error {
		if result, err = t.Restore(ctx, backup); err != nil {
			return fmt.Errorf("restore %s: %w", path, err)
		}
		s.trimLog(ctx, t)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if fields := slices.Sorted(maps.Keys(result.UnknownColumns)); len(fields) > 0 {
		s.report.Notice("Left out, as the schema has no such field: %s.", quoteAll(fields))
	}
	return result, nil
}
