package indexer

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// merge rewrites some shards as one. It reads their rows from the table again, since a shard need not store every field.
type merge struct {
	sources    map[string]*roaring.Bitmap // By name: the documents that were live when the merge began.
	ids        []schema.ID
	dimensions []int32
	merged     []*pb.ShardFile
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

// mergeAll merges until no tier is full.
func (d *draft) mergeAll(ctx context.Context) error {
	for t := 0; t < len(tiers); t++ {
		if chosen := tiers[t].choose(d.Package, nil); chosen != nil {
			if err := d.mergeNow(ctx, chosen); err != nil {
				return err
			}
			t = -1
		}
	}
	return nil
}
