package input

import (
	"context"
	"fmt"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

type snapshotInput struct {
	url      string
	schema   *schema.Table
	families []string
	ranges   []sstio.Range
}

// Snapshot returns the rows of a snapshot, or of an existing RocksDB if the schema has a layout.
// Each of its cells replaces the stored one. Derived cells are left out.
func Snapshot(ctx context.Context, snapshot *sstio.Snapshot, described *schema.Table) (table.Input, error) {
	ranges, err := snapshot.Plan(ctx, described)
	if err != nil {
		return nil, err
	}
	in := &snapshotInput{url: snapshot.URL, schema: described, ranges: ranges}
	for _, family := range described.Families {
		in.families = append(in.families, family.Name)
	}
	return in, nil
}

func (in *snapshotInput) Size() (size int64) {
	for _, r := range in.ranges {
		size += r.PayloadBytes()
	}
	return size
}

func (in *snapshotInput) Read(ctx context.Context, add func(table.Piece) error) error {
	for _, r := range in.ranges {
		convert := func(converter *patch.Converter, rows *table.Collector) error {
			return r.Read(ctx, in.schema, in.families, func(row *sstio.Row) error { return in.convert(row, converter, rows) })
		}
		if err := add(table.Piece{Bytes: r.PayloadBytes(), Convert: convert}); err != nil {
			return err
		}
	}
	return nil
}

func (in *snapshotInput) convert(row *sstio.Row, converter *patch.Converter, rows *table.Collector) error {
	p, err := converter.ProtoWithID(row.ID, row.Message(), true)
	if err != nil {
		return rows.Reject(fmt.Errorf("%s, row %s: %w", in.url, in.schema.IDKind.Format(row.ID), err), fmt.Sprintf("%x", row.Message()))
	}
	for i, family := range p.Families {
		// A family that the row lacks must not be created empty.
		if _, present := row.Payload(i); !present && family != nil && len(patch.Payload(family)) == 0 {
			p.Families[i] = nil
		}
	}
	return rows.Add(p)
}
