package indexer

import (
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// ownNames matches a full build's shard and its result, a delta or a manifest, and a file of a build's own export.
var ownNames = regexp.MustCompile(`^([0-9a-f]{32}\.(shard|result)|` + publish.IDPattern + `(-(\d+|built)\.(shard|columns|pb)|/[^/]+))$`)

// Prune keeps the current version and the newest keep, removes the rest with their files, and lets t's
// change log be trimmed past them. t is nil if there is no table.
func (r *Repository) Prune(ctx context.Context, t *table.Table, keep int) (catalog.Pruned, error) {
	return r.keepOnly(ctx, t, func(c *catalog.Catalog) []catalog.Version { return c.Versions[firstKept(c, keep):] })
}

// Expire is the Prune that follows a build. It spares the versions that were published with no promise to remove them.
func (r *Repository) Expire(ctx context.Context, t *table.Table, keep int) (catalog.Pruned, error) {
	return r.keepOnly(ctx, t, func(c *catalog.Catalog) (kept []catalog.Version) {
		for i, v := range c.Versions {
			if i >= firstKept(c, keep) || !v.Expires {
				kept = append(kept, v)
			}
		}
		return kept
	})
}

func firstKept(c *catalog.Catalog, keep int) int { return max(len(c.Versions)-max(keep, 0), 0) }

func (r *Repository) keepOnly(ctx context.Context, t *table.Table, keep func(*catalog.Catalog) []catalog.Version) (catalog.Pruned, error) {
	pruned, err := r.prune(ctx, keep, shardsDir, deltasDir, manifestsDir, snapshotsDir)
	if t != nil { // Versions may have gone even if some files could not.
		err = errors.Join(err, r.ReleaseHolds(ctx, t))
	}
	return pruned, err
}

// SweepFailed removes the holds and shards that builds left unpublished, so that one which fails every day does not
// fill the folder. The shards of job, which has failed and is closed, stay for its next try.
func (r *Repository) SweepFailed(ctx context.Context, t *table.Table, job Job, ranges []sstio.Range) error {
	if t != nil {
		if err := r.ReleaseHolds(ctx, t); err != nil {
			return err
		}
	}
	w, err := NewWorker(ctx, job)
	if err != nil {
		return err
	}
	files, err := r.folder.List(ctx, shardsDir)
	if err != nil {
		return err
	}
	stems := map[string]bool{}
	for _, rows := range ranges {
		stems[w.stem(rows)] = true
	}
	isOthers := func(file blob.File) bool { return !stems[strings.TrimSuffix(file.Name, path.Ext(file.Name))] }
	if !slices.ContainsFunc(files, isOthers) {
		return nil
	}
	// The lease is all that spares them. One with no prefix would spare everything.
	spared, err := publish.Lease(ctx, r.folder, append(slices.Collect(maps.Keys(stems)), manifestsDir+"/"+job.ID)...)
	if err != nil {
		return err
	}
	defer spared.Release()
	_, err = r.sweep(ctx, shardsDir, deltasDir, manifestsDir)
	return err
}

// Tidied reports a failure to clean up. As an error, it would tell the caller that nothing was published.
func (r *Repository) Tidied(err error) {
	if err != nil {
		r.Report.Notice("Could not clean up in %s: %v\nNo package is affected, and `winnow index prune` removes what is left.", r.URL(), err)
	}
}

// tidy removes the files that only earlier deltas needed, and the holds that no version does.
func (r *Repository) tidy(ctx context.Context, t *table.Table) error {
	if _, err := r.sweep(ctx, deltasDir, manifestsDir); err != nil {
		return err
	}
	return r.ReleaseHolds(ctx, t)
}

// sweep removes the files in dirs that no version needs.
func (r *Repository) sweep(ctx context.Context, dirs ...string) (catalog.Pruned, error) {
	return r.prune(ctx, func(c *catalog.Catalog) []catalog.Version { return c.Versions }, dirs...)
}

func (r *Repository) prune(ctx context.Context, keep func(*catalog.Catalog) []catalog.Version, dirs ...string) (catalog.Pruned, error) {
	return publish.Prune(ctx, r.folder, publish.Retention{Dirs: dirs, Names: ownNames, Keep: keep, Files: func(v catalog.Version) (files []string, err error) {
		if len(dirs) == 1 && dirs[0] == snapshotsDir {
			return nil, nil
		}
		manifest, err := r.readManifest(ctx, v.Manifest)
		for _, listed := range manifest.GetShards() {
			files = append(files, listed.Name, strings.TrimSuffix(listed.Name, shardSuffix)+resultSuffix)
			if listed.Columns != nil {
				files = append(files, listed.Columns.Name)
			}
		}
		return files, err
	}})
}
