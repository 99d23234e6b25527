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
	// changed is the rows of its sources that deltas have looked up since.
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
	m.merged, _, err = p.encodeRows(ctx, files, schema.SortIDs(ids), m.dimensions, nil)
	return err
}

func appendLiveIDs(ids []schema.ID, p *index.Package, shard int) ([]schema.ID, error) {
	live, err := p.IDs(shard, roaring.Flip(p.Deleted(shard), 0, uint64(p.Manifest.Shards[shard].Documents)))
	return append(ids, live...), err
}

// finishMerge puts the merged shards in place of their sources. Of the rows that deltas have looked up since it began,
// those whose documents stayed in the sources are looked up once more, for their amendments.
func (p *pending) finishMerge(ctx context.Context, m *merge) (err error) {
	isSource := func(listed *pb.ShardFile) bool { return slices.Contains(m.names, listed.Name) }
	var stayed, left []schema.ID
	for _, id := range schema.SortIDs(m.changed) {
		place, found, err := p.Locate(id)
		switch {
		case err != nil:
			return err
		case found && isSource(p.Manifest.Shards[place.Shard]):
			stayed = append(stayed, id)
		default:
			left = append(left, id)
		}
	}
	merged, err := p.With(&pb.IndexManifest{Config: p.Manifest.Config, Shards: m.merged})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, merged.Close()) }()
	revision, err := merged.Revise(left)
	if err != nil {
		return err
	}
	shards, err := revision.Shards()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(p.Manifest.Shards), isSource)
	if err := p.revise(append(others, shards...), p.Manifest.RejectedRows, PositionOf(p.Manifest)); err != nil || len(stayed) == 0 {
		return err
	}
	_, err = p.applyRows(ctx, stayed, PositionOf(p.Manifest))
	return err
}

func (p *pending) mergeNow(ctx context.Context, chosen []int) error {
	m, err := p.beginMerge(chosen)
	if err == nil {
		err = p.runMerge(ctx, m, p.files)
	}
	if err != nil {
		return err
	}
	return p.finishMerge(ctx, m)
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
