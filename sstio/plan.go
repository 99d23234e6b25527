package sstio

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/rocks"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// Plan cuts the snapshot's rows into ranges, in id order. The boundaries depend
// only on the rows' ids and payload sizes and on the table's range_rows. An export
// has them in its manifest, and a capture from [SavePlan]. A foreign snapshot is read through once.
func (s *Snapshot) Plan(ctx context.Context, table *schema.Table) ([]Range, error) {
	reader, err := s.rowReader(ctx, table)
	if err != nil {
		return nil, err
	}
	saved, err := s.savedPlan(ctx)
	if err != nil {
		return nil, err
	}
	summaries := saved.GetRanges()
	if want := budgetOf(table); want != (budget{saved.GetMaxRangeRows(), saved.GetMaxRangeBytes()}) {
		pieces, err := reader.survey(ctx, reader.spans(nil, nil))
		if err != nil {
			return nil, err
		}
		summaries = want.plan(pieces)
	}
	ranges := make([]Range, len(summaries))
	var rows int64
	for i, summary := range summaries {
		rows += summary.Rows
		ranges[i].task = &pb.SnapshotRangeTask{
			FolderUrl: s.folder.URL(), Kind: string(s.Kind), ColumnFamily: reader.space.columnFamily, IdWidths: reader.idWidths,
			Files: reader.space.within(reader.spans(summary.FirstId, summary.LastId)...).files,
			Index: int64(i), Range: summary,
		}
	}
	if s.Kind.foreign() {
		return ranges, s.checkFound(reader, rows)
	}
	if s.Kind == Export && rows != s.Rows() {
		return nil, corruptf(s.URL, "the files hold %d rows but the manifest counts %d", rows, s.Rows())
	}
	return ranges, nil
}

func (s *Snapshot) rowReader(ctx context.Context, table *schema.Table) (*rowReader, error) {
	reader := &rowReader{table: table, families: newFamilyNames(), keepAll: true}
	spaces, err := s.keyspaces(ctx)
	if err != nil {
		return nil, err
	}
	if !s.Kind.foreign() {
		reader.space = spaces[0]
		return reader, s.checkTable(table)
	}
	layout := table.Spec.Layout
	if reader.space, err = s.pickKeyspace(spaces, cmp.Or(layout.GetColumnFamily(), rocks.DefaultColumnFamily)); err != nil {
		return nil, err
	}
	if layout.GetId() == decimalIDs {
		reader.idWidths, err = findIDWidths(ctx, reader.space, layout)
	}
	return reader, err
}

// checkTable refuses an export whose cells the table would misread. Fields may have come or gone since.
func (s *Snapshot) checkTable(table *schema.Table) error {
	if s.Table != table.Name {
		return fmt.Errorf("%s is a snapshot of table %s, not of table %s", s.URL, s.Table, table.Name)
	}
	exported, err := s.Schema()
	if err != nil || exported == nil {
		return err
	}
	if exported.IDKind != table.IDKind {
		return fmt.Errorf("%s was exported when table %s had another type of id; export it again", s.URL, table.Name)
	}
	if changes := exported.Shape().Misreadings(table.Shape()); len(changes) > 0 {
		return fmt.Errorf("%s holds rows that the schema of table %s would now misread: %s; export it again",
			s.URL, table.Name, strings.Join(changes, "; "))
	}
	return nil
}

// checkFound refuses a foreign snapshot in which the table finds nothing, since
// that is a wrong prefix or family name far more often than an empty table.
func (s *Snapshot) checkFound(reader *rowReader, rows int64) error {
	table := reader.table
	if rows == 0 {
		return fmt.Errorf("%s has no rows in column family %q with key prefix %q; `winnow snapshot inspect` shows what it holds",
			s.URL, reader.space.columnFamily, table.Spec.Layout.GetPrefix())
	}
	var found []string
	for _, family := range reader.families.known {
		if table.FamilyIndex(family.name) >= 0 {
			return nil
		}
		found = append(found, fmt.Sprintf("%q", family.name))
	}
	slices.Sort(found)
	const maxListed = 10
	return fmt.Errorf("%s holds no family of table %s; its families are [%s]", s.URL, table.Name, strings.Join(found[:min(len(found), maxListed)], ", "))
}
