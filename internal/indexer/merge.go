package indexer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

// A tier is the shards with fewer live documents than its limit and no fewer than the last tier's.
// They are merged once there are width of them, so a document is rewritten about once for each tier.
// The first is narrow because its merges cost next to nothing, while every shard costs every query.
var tiers = []struct {
	limit int64
	width int
}{{1 << 10, 3}, {1 << 13, 6}, {1 << 16, 6}}

// merge rewrites some shards as one. It reads their rows from the table again, since a shard need not store every field.
type merge struct {
	sources    map[string]*roaring.Bitmap // By name: the documents that were live when the merge began.
	ids        []schema.ID
	dimensions []int32
	merged     []*pb.ShardFile
}

// chooseMerge returns the places of the shards that should be merged next, if any, leaving alone those that are busy.
func chooseMerge(p *index.Package, busy func(name string) bool) []int {
	var floor int64
	for _, tier := range tiers {
		var members []int
		for i, listed := range p.Manifest.Shards {
			live := p.LiveCount(i)
			if floor <= live && live < tier.limit && !busy(listed.Name) && (listed.Delta || 2*live < listed.Documents) {
				members = append(members, i)
			}
		}
		if floor = tier.limit; len(members) >= tier.width {
			if chosen := smallestThatFit(p, members); len(chosen) > 1 {
				return chosen
			}
		}
	}
	return nil
}

// smallestThatFit picks shards until together they would be larger than a range.
func smallestThatFit(p *index.Package, members []int) []int {
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(p.LiveCount(a), p.LiveCount(b)) })
	var documents, bytes int64
	for n, i := range members {
		listed := p.Manifest.Shards[i]
		documents += p.LiveCount(i)
		// Half a range's bytes, since shards are compressed and rows are not.
		if bytes += listed.Size * p.LiveCount(i) / max(listed.Documents, 1); documents > sstio.DefaultRangeRows || bytes > sstio.MaxRangeBytes/2 {
			return members[:n]
		}
	}
	return members
}

func (d *draft) beginMerge(chosen []int) (*merge, error) {
	m := &merge{sources: map[string]*roaring.Bitmap{}, dimensions: d.Dimensions()}
	for _, i := range chosen {
		listed := d.Manifest.Shards[i]
		live := roaring.Flip(d.Deleted(i), 0, uint64(listed.Documents))
		ids, err := d.IDs(i, live)
		if err != nil {
			return nil, err
		}
		m.sources[listed.Name], m.ids = live, append(m.ids, ids...)
	}
	return m, nil
}

// runMerge may run beside other work on the draft.
func (d *draft) runMerge(ctx context.Context, m *merge, files *fileNamer) (err error) {
	m.ids = schema.SortIDs(m.ids)
	m.merged, _, err = d.encodeRows(ctx, files, m.ids, m.dimensions)
	return err
}

// finishMerge puts the merged shards in place of their sources. A document stays live only if it still is in a
// source: otherwise a delta has replaced or deleted it since. A source that is no longer listed has none left.
func (d *draft) finishMerge(m *merge) (err error) {
	var shards []*pb.ShardFile
	var stillLive []schema.ID
	for i, listed := range d.Manifest.Shards {
		live := m.sources[listed.Name]
		if live == nil {
			shards = append(shards, listed)
			continue
		}
		ids, err := d.IDs(i, roaring.AndNot(live, d.Deleted(i)))
		if err != nil {
			return err
		}
		stillLive = append(stillLive, ids...)
	}
	merged, err := d.With(&pb.IndexManifest{Config: d.Manifest.Config, Shards: m.merged})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, merged.Close()) }()
	for i, listed := range m.merged {
		live, err := merged.Find(i, stillLive)
		if err == nil {
			shards, err = appendWithDeleted(shards, listed, roaring.Flip(live, 0, uint64(listed.Documents)))
		}
		if err != nil {
			return err
		}
	}
	return d.revise(shards, PositionOf(d.Manifest))
}

func (d *draft) mergeNow(ctx context.Context, chosen []int) error {
	m, err := d.beginMerge(chosen)
	if err == nil {
		err = d.runMerge(ctx, m, d.files)
	}
	if err != nil {
		return err
	}
	return d.finishMerge(m)
}

// mergeAll merges for as long as that reduces the number of shards.
func (d *draft) mergeAll(ctx context.Context) error {
	for before := 0; before != len(d.Manifest.Shards); {
		before = len(d.Manifest.Shards)
		if chosen := chooseMerge(d.Package, func(string) bool { return false }); chosen != nil {
			if err := d.mergeNow(ctx, chosen); err != nil {
				return err
			}
		}
	}
	return nil
}
