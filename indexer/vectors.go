package indexer

import (
	"context"
	"errors"
	"fmt"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/schema/pb"
)

// checkVectors keeps a build from replacing a package that has its vectors with one that still waits for most of them.
func (r *Repository) checkVectors(ctx context.Context, next, current *pb.IndexManifest) error {
	missing := next.Stats.MissingVectors
	if missing == 0 {
		return nil
	}
	has, err := r.countEmbeddings(ctx, next)
	if err != nil {
		return err
	}
	// Publishing is how a package that cannot be read is put right.
	if had, err := r.countEmbeddings(ctx, current); err == nil && 2*has < had && has < missing {
		return fmt.Errorf("the build has %d vectors where the published package has %d, so it was not published: "+
			"let `winnow table derive %s` finish and build from the table, or pass --allow-shrink", has, had, next.Config.Table.Name)
	}
	return nil
}

func (r *Repository) countEmbeddings(ctx context.Context, manifest *pb.IndexManifest) (total int64, err error) {
	p, err := index.OpenManifest(r.Storage(ctx), manifest)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	for place, field := range manifest.Config.Fields {
		for shard := 0; field.Embedding != nil && shard < len(manifest.Shards); shard++ {
			count, err := p.ValueCount(shard, place)
			total += count
			if err != nil {
				return 0, err
			}
		}
	}
	return total, nil
}
