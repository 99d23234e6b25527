package indexer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/internal/publish/catalog"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// orderLayout writes times so that they sort as text.
const orderLayout = "2006-01-02T15:04:05.000000000Z"

// ErrSuperseded means that a racing build of a newer snapshot was published first.
var ErrSuperseded = errors.New("a build of a newer snapshot was published meanwhile, and stays current")

// Build is the launcher's side of one full build.
type Build struct {
	ID string

	repository *Repository
	exports    *Repository // See Export.
	// known holds the versions that were published before the build began. Any other is a rival.
	known   *catalog.Catalog
	stats   *pb.BuildStats
	release func()
}

// BeginBuild starts a full build. Close it when done.
func (r *Repository) BeginBuild(ctx context.Context) (*Build, error) {
	b := &Build{ID: publish.NewID(), repository: r, exports: r, stats: &pb.BuildStats{}}
	var err error
	if b.known, err = publish.Read(ctx, r.Folder); err != nil {
		return nil, err
	}
	b.release, err = publish.Lease(ctx, r.Folder, shardsDir+"/", manifestsDir+"/"+b.ID)
	return b, err
}

// Export writes a snapshot that lasts as long as the build, in a repository's folder. It has the rows and fields that
// the index leaves out, so on a disk it is private, and it belongs in a bucket only if workers need it there.
func (b *Build) Export(ctx context.Context, in *Repository, export func(url string) (*sstio.Snapshot, error)) (*sstio.Snapshot, error) {
	defer b.timeStage(StageExport, time.Now())
	releaseExport, err := publish.Lease(ctx, in.Folder, snapshotsDir+"/"+b.ID)
	if err != nil {
		return nil, err
	}
	releaseRest := b.release
	b.exports, b.release = in, func() { releaseExport(); releaseRest() }
	if url := b.snapshotURL(); !blob.IsRemote(url) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(url), 0o755), os.Mkdir(url, 0o700)); err != nil {
			return nil, err
		}
	}
	return export(b.snapshotURL())
}

func (b *Build) snapshotURL() string { return blob.Join(b.exports.Folder.URL(), snapshotsDir, b.ID) }

func (b *Build) timeStage(stage string, started time.Time) {
	addStage(b.stats, stage, time.Since(started))
}

// Plan cuts the snapshot into ranges and describes the job of building them.
func (b *Build) Plan(ctx context.Context, snapshot *sstio.Snapshot, config *pb.IndexConfig, maxBadRows int64) (Job, []sstio.Range, error) {
	started := time.Now()
	described, err := schema.FromSpec(config.Table)
	if err != nil {
		return Job{}, nil, err
	}
	ranges, err := snapshot.Plan(ctx, described)
	if err != nil {
		return Job{}, nil, err
	}
	b.timeStage(StagePlan, started)
	draft, err := index.MarshalManifest(&pb.IndexManifest{
		Format: index.ManifestFormat, Id: b.ID, Config: config, Position: snapshot.Position, Stats: b.stats,
		Source: &pb.IndexSource{Url: snapshot.URL, Id: snapshot.ID, Time: timestamppb.New(snapshot.Time), Position: snapshot.Position},
	})
	return Job{ID: b.ID, Out: b.repository.Folder.URL(), Draft: draft, Ranges: len(ranges), MaxBadRows: maxBadRows}, ranges, err
}

// Publish makes what the pipeline built current, after replaying the changes that t has had since the snapshot.
// t is nil if there is no table to follow.
func (b *Build) Publish(ctx context.Context, t *table.Table, allowShrink bool) (*pb.IndexManifest, error) {
	started := time.Now()
	built, err := b.repository.readManifest(ctx, builtManifest(b.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the job ended without building the index; it may have been cancelled")
	} else if err != nil {
		return nil, err
	}
	order := built.Source.Time.AsTime().Format(orderLayout)
	return b.repository.switchTo(ctx, t, built, func(c *catalog.Catalog, next, current *pb.IndexManifest, follows bool) (*catalog.Version, error) {
		if rival := c.Find(c.Current); rival != nil && b.known.Find(rival.ID) == nil && rival.Order > order {
			return nil, ErrSuperseded
		}
		if current != nil && !allowShrink {
			if had, has := Summarize(current).Documents, Summarize(next).Documents; 2*has < had {
				return nil, fmt.Errorf("the build has %d documents where the published package has %d, so it was not published: "+
					"check the snapshot and the index's where, or pass --allow-shrink", has, had)
			}
			if err := b.repository.checkVectors(ctx, next, current); err != nil {
				return nil, err
			}
		}
		// A build that follows is behind only if the table was restored from a backup, and is how the index gets over that.
		if err := checkNotBehind(next, current); err != nil && !follows {
			return nil, err
		}
		next.Stats.StageNanos[StagePublish] = int64(time.Since(started))
		c.Versions = append(c.Versions, catalog.Version{ID: b.ID, Published: time.Now().UTC(), Order: order})
		return c.Find(b.ID), nil
	})
}

// Close removes the build's own files, and the snapshots of builds that were killed. Shards stay for the next build.
func (b *Build) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	b.release()
	err := b.repository.Folder.Delete(ctx, builtManifest(b.ID))
	if snapshots, listErr := b.exports.Folder.List(ctx, snapshotsDir); listErr != nil || len(snapshots) == 0 {
		return errors.Join(err, listErr)
	}
	_, pruneErr := b.exports.sweep(ctx, snapshotsDir)
	if !blob.IsRemote(b.snapshotURL()) {
		err = errors.Join(err, os.RemoveAll(b.snapshotURL()))
	}
	return errors.Join(err, pruneErr)
}
