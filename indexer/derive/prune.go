package derive

import (
	"context"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
)

// Prune removes the cells of every derived family but those to keep, and returns how many they were.
func Prune(ctx context.Context, t *table.Table, keep []string) (removed int64, err error) {
	// The notes go first: one that outlived its cells would say that there is nothing to compute.
	notes, err := t.DerivedNotes(ctx)
	if err != nil {
		return 0, err
	}
	for name := range notes {
		if family, _, _ := strings.Cut(name, "/"); !slices.Contains(keep, family) {
			if err := t.SetDerivedNote(ctx, name, nil); err != nil {
				return 0, err
			}
		}
	}
	var cells []table.Derived
	remove := func() error {
		_, err := t.WriteDerived(ctx, cells)
		removed, cells = removed+int64(len(cells)), cells[:0]
		return err
	}
	for row, err := range t.Scan(ctx, nil, nil) {
		for _, cell := range row.Cells {
			if schema.IsDerived(cell.Family) && !slices.Contains(keep, cell.Family) {
				cells = append(cells, row.Derive(cell.Family, nil))
			}
		}
		if err == nil && len(cells) >= tokensBatchRows {
			err = remove()
		}
		if err != nil {
			return removed, err
		}
	}
	err = remove()
	return removed, err
}
