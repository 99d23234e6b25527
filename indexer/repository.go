// Package indexer writes and maintains an index's packages: the shards of full builds, deltas,
// compaction, and the switch from one version to another. It knows nothing of Beam.
package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/pb"
)

// The subfolders of an index's folder.
const (
	manifestsDir = "manifests"
	// shardsDir holds full builds' shards, named by what they were built from.
	shardsDir = "shards"
	deltasDir = "deltas"
	// snapshotsDir holds the exports that running builds made for themselves.
	snapshotsDir = "snapshots"
)

// Repository is the folder that holds one index's packages.
type Repository struct {
	Report progress.Reporter
	// Place names the folder in the table's holds. It should stay the same when the two are moved together.
	Place string

	folder blob.Folder
}

// OpenRepository returns the repository at a path or URL, which need not exist yet. report may be nil.
func OpenRepository(ctx context.Context, url string, report progress.Reporter) (*Repository, error) {
	folder, err := blob.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	return &Repository{folder: folder, Report: cmp.Or[progress.Reporter](report, progress.Discard{}), Place: folder.URL()}, nil
}

// URL returns the absolute path or the URL of the repository's folder.
func (r *Repository) URL() string { return r.folder.URL() }

// Catalog lists the published versions.
func (r *Repository) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	return publish.Read(ctx, r.folder)
}

// Storage lets package index read the repository. It outlives ctx, as an open package may.
func (r *Repository) Storage(ctx context.Context) index.Storage {
	return folderStorage{ctx: context.WithoutCancel(ctx), folder: r.folder}
}

type folderStorage struct {
	ctx    context.Context
	folder blob.Folder
}

func (s folderStorage) Locate(name string) string { return blob.Join(s.folder.URL(), name) }

func (s folderStorage) ReadFile(name string) ([]byte, error) { return s.folder.ReadFile(s.ctx, name) }

func (s folderStorage) Open(name string) (index.File, error) {
	path, release, err := s.folder.LocalPath(s.ctx, name)
	if err != nil {
		return nil, err
	}
	defer release() // A mapping outlives its file.
	return index.MapFile(path)
}

func (r *Repository) readManifest(ctx context.Context, name string) (*pb.IndexManifest, error) {
	data, err := r.folder.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}
	return index.ParseManifest(blob.Join(r.URL(), name), data)
}

func (r *Repository) writeManifest(ctx context.Context, name string, manifest *pb.IndexManifest) error {
	data, err := index.MarshalManifest(manifest)
	if err != nil {
		return err
	}
	return blob.WriteFile(ctx, r.folder, name, data)
}

// Current returns the current version and its manifest, or an error that is index.ErrNotPublished.
func (r *Repository) Current(ctx context.Context) (catalog.Version, *pb.IndexManifest, error) {
	return r.version(ctx, func(c *catalog.Catalog) (*catalog.Version, error) {
		if current := c.Find(c.Current); current != nil {
			return current, nil
		}
		return nil, fmt.Errorf("%w in %s", index.ErrNotPublished, r.URL())
	})
}

// version reads the manifest of a chosen version, and again if a delta replaces it meanwhile.
func (r *Repository) version(ctx context.Context, choose func(*catalog.Catalog) (*catalog.Version, error)) (catalog.Version, *pb.IndexManifest, error) {
	for tried := ""; ; {
		versions, err := publish.ReadOwn(ctx, r.folder, ".pb")
		if err != nil {
			return catalog.Version{}, nil, err
		}
		chosen, err := choose(versions)
		if err != nil {
			return catalog.Version{}, nil, err
		}
		manifest, err := r.readManifest(ctx, chosen.Manifest)
		if !errors.Is(err, fs.ErrNotExist) || chosen.Manifest == tried {
			return *chosen, manifest, err
		}
		tried = chosen.Manifest
	}
}

// Summary is what a manifest tells of its package's size.
type Summary struct {
	Documents int64 `json:"documents"`
	Bytes     int64 `json:"bytes"`
	Shards    int   `json:"shards"`
	// Deltas counts those of the shards that came after the full build.
	Deltas int `json:"deltas"`
}

// Summarize sums up a manifest.
func Summarize(manifest *pb.IndexManifest) Summary {
	s := Summary{Shards: len(manifest.Shards)}
	for _, listed := range manifest.Shards {
		deleted := roaring.New()
		_ = deleted.UnmarshalBinary(listed.Deleted) // Fails only if there are none: the manifest has a checksum.
		s.Documents += listed.Documents - int64(deleted.GetCardinality())
		s.Bytes += listed.Size + listed.Columns.GetSize()
		if listed.Delta {
			s.Deltas++
		}
	}
	return s
}

// Manifests returns the manifest of every version, oldest first, and the id of the current one.
func (r *Repository) Manifests(ctx context.Context) (manifests []*pb.IndexManifest, current string, err error) {
	versions, err := r.Catalog(ctx)
	if err != nil {
		return nil, "", err
	}
	for _, listed := range versions.Versions {
		_, manifest, err := r.version(ctx, func(c *catalog.Catalog) (*catalog.Version, error) { return cmp.Or(c.Find(listed.ID), &listed), nil })
		if err != nil {
			return nil, "", err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, versions.Current, nil
}
