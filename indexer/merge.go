package indexer

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
)

// merge rewrites the live documents of some shards as one shard.
type merge struct {
	// sources is those shards as they were when the merge began. runMerge closes it.
	sources    *index.Package
	names      []string
	dimensions []int32
	merged     []*pb.ShardFile
	// changed is the rows that deltas have looked up since.
	changed []schema.ID
}

func (p *pending) beginMerge(chosen []int) (m *merge, err error) {
	m = &merge{dimensions: p.Dimensions()}
	part := &pb.IndexManifest{Config: p.Manifest.Config}
	for _, i := range chosen {
		part.Shards = append(part.Shards, p.Manifest.Shards[i])
		m.names = append(m.names, p.Manifest.Shards[i].Name)
	}
	m.sources, err = p.With(part)
	return m, err
}

// runMerge may run beside other work on the package. It copies documents if the sources hold all that it takes,
// since looking their rows up again costs more than indexing them.
func (p *pending) runMerge(ctx context.Context, m *merge, files *fileNamer) (err error) {
	defer func() { err = errors.Join(err, m.sources.Close()) }()
	unstored := func(field *pb.IndexField) bool { return field.Type == pb.IndexField_TEXT && !field.Stored }
	if !slices.ContainsFunc(m.sources.Manifest.Config.Fields, unstored) {
		// Damage would otherwise get a new checksum.
		if err := m.sources.Verify(); err != nil {
			return err
		}
		m.merged, err = p.copyDocuments(ctx, files, m.sources)
		return err
	}
	var ids []schema.ID
	for i := range m.names {
		if ids, err = appendLiveIDs(ids, m.sources, i); err != nil {
			return err
		}
	}
	m.merged, _, err = p.encodeRows(ctx, files, schema.SortIDs(ids), m.dimensions)
	return err
}

func appendLiveIDs(ids []schema.ID, p *index.Package, shard int) ([]schema.ID, error) {
	live, err := p.IDs(shard, roaring.Flip(p.Deleted(shard), 0, uint64(p.Manifest.Shards[shard].Documents)))
	return append(ids, live...), err
}

// finishMerge puts the merged shards in place of their sources, without the documents that deltas
// have replaced or deleted since it began.
func (p *pending) finishMerge(m *merge) (err error) {
	var shards []*pb.ShardFile
	for _, listed := range p.Manifest.Shards {
		if !slices.Contains(m.names, listed.Name) {
			shards = append(shards, listed)
		}
	}
	merged, err := p.With(&pb.IndexManifest{Config: p.Manifest.Config, Shards: m.merged})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, merged.Close()) }()
	for i, listed := range m.merged {
		replaced, err := merged.Find(i, m.changed)
		if err == nil {
			shards, err = appendWithDeleted(shards, listed, replaced)
		}
		if err != nil {
			return err
		}
	}
	return p.revise(shards, p.Manifest.RejectedRows, PositionOf(p.Manifest))
}

func (p *pending) mergeNow(ctx context.Context, chosen []int) error {
	m, err := p.beginMerge(chosen)
	if err == nil {
		err = p.runMerge(ctx, m, p.files)
	}
	if err != nil {
		return err
	}
	return p.finishMerge(m)
}

// mergeAll merges until no tier is full.
func (p *pending) mergeAll(ctx context.Context) error {
	for t := 0; t < len(tiers); t++ {
		if chosen := tiers[t].choose(p.Package, nil); chosen != nil {
			if err := p.mergeNow(ctx, chosen); err != nil {
				return err
			}
			t = -1
		}
	}
	return nil
}
