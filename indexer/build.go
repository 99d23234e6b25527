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
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/catalog"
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
	// Synonyms are those that the version will have, as mapping.Synonyms returns them.
	Synonyms string
	// Gate, unless nil, sees the package once it has the table's changes. An error keeps it from being published.
	Gate func(*index.Package) error

	repository *Repository
	consent    Consent
	lease      *publish.Held
	// known holds the versions that were published before the build began. Any other is a rival.
	known *catalog.Catalog
	// previous was current then. It is nil if none was, or if it cannot be read.
	previous *pb.IndexManifest
	stats    *pb.BuildStats

	// These are set by Export.
	exports     *Repository
	exportLease *publish.Held
}

// Consent says which of a build's guards the user has lifted.
type Consent struct {
	// Shrink lets more than half of the documents, or of their vectors, go.
	Shrink bool
	// Stale lets a snapshot that cannot be given the table's changes replace a package that has them.
	Stale bool
	// BadRows is how many rows that cannot be indexed may be left out.
	BadRows int64
}

// BeginBuild starts a full build. Close it when done.
func (r *Repository) BeginBuild(ctx context.Context, consent Consent) (*Build, error) {
	b := &Build{ID: publish.NewID(), repository: r, consent: consent, stats: &pb.BuildStats{}}
	var err error
	if b.known, err = r.Catalog(ctx); err != nil {
		return nil, err
	}
	_, b.previous, _ = r.Current(ctx)
	b.lease, err = publish.Lease(ctx, r.folder, shardsDir+"/", manifestsDir+"/"+b.ID)
	return b, err
}

// Export writes a snapshot that lasts as long as the build, in a folder apart from the packages. It has the rows and
// fields that the index leaves out, so on a disk it is private.
func (b *Build) Export(ctx context.Context, in *Repository, export func(url string) (*sstio.Snapshot, error)) (*sstio.Snapshot, error) {
	defer b.timeStage(StageExport, time.Now())
	lease, err := publish.Lease(ctx, in.folder, snapshotsDir+"/"+b.ID)
	if err != nil {
		return nil, err
	}
	b.exports, b.exportLease = in, lease
	if url := b.snapshotURL(); !blob.IsRemote(url) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(url), 0o755), os.Mkdir(url, 0o700)); err != nil {
			return nil, err
		}
	}
	return export(b.snapshotURL())
}

func (b *Build) snapshotURL() string { return blob.Join(b.exports.URL(), snapshotsDir, b.ID) }

func (b *Build) timeStage(stage string, started time.Time) {
	addStage(b.stats, stage, time.Since(started))
}

// Survey runs what a capture needs before Plan, such as pipelines.PlanRanges, and counts its time as planning.
func (b *Build) Survey(config *pb.IndexConfig, survey func(*schema.Table) error) error {
	defer b.timeStage(StagePlan, time.Now())
	described, err := schema.FromSpec(config.Table)
	if err != nil {
		return err
	}
	return survey(described)
}

// Plan cuts the snapshot into ranges and describes the job of building them.
func (b *Build) Plan(ctx context.Context, snapshot *sstio.Snapshot, config *pb.IndexConfig) (Job, []sstio.Range, error) {
	started := time.Now()
	_, current, _ := b.repository.Current(ctx) // Publish decides what to make of one that cannot be read.
	if len(snapshot.Position) == 0 && !b.consent.Stale && losesEdits(table.Position{}, current, false) {
		return Job{}, nil, staleSnapshot(snapshot.URL)
	}
	described, err := schema.FromSpec(config.Table)
	if err != nil {
		return Job{}, nil, err
	}
	ranges, err := snapshot.Plan(ctx, described)
	if err != nil {
		return Job{}, nil, err
	}
	b.timeStage(StagePlan, started)
	manifest, err := index.MarshalManifest(&pb.IndexManifest{
		Format: index.ManifestFormat, Id: b.ID, Config: config, Position: snapshot.Position, Stats: b.stats,
		RejectedRows: reportedRows(b.previous, current), // Deltas add and remove rows while the table is exported.
		Source:       &pb.IndexSource{Url: snapshot.URL, Id: snapshot.ID, Time: timestamppb.New(snapshot.Time), Position: snapshot.Position},
	})
	return Job{ID: b.ID, Out: b.repository.URL(), Manifest: manifest, Ranges: len(ranges), MaxBadRows: b.consent.BadRows}, ranges, err
}

// Publish makes what the pipeline built current, after replaying the changes that t has had since the snapshot.
// t is nil if there is no table to follow.
func (b *Build) Publish(ctx context.Context, t *table.Table) (*pb.IndexManifest, error) {
	started := time.Now()
	if err := b.lease.Check(ctx); err != nil { // It would explain any missing file.
		return nil, err
	}
	built, err := b.repository.readManifest(ctx, builtManifest(b.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the job ended without building the index; it may have been cancelled")
	} else if err != nil {
		return nil, err
	}
	built.Synonyms = b.Synonyms
	order := built.Source.Time.AsTime().Format(orderLayout)
	return b.repository.switchTo(ctx, t, built, b.lease, b.Gate, func(c *catalog.Catalog, next, current *pb.IndexManifest, follows bool) (*catalog.Version, error) {
		if rival := c.Find(c.Current); rival != nil && b.known.Find(rival.ID) == nil && rival.Order > order {
			return nil, ErrSuperseded
		}
		// A build that follows is behind only if the table was restored from a backup, and is how the index gets over that.
		if !follows && !b.consent.Stale && losesEdits(PositionOf(next), current, t != nil) && !isRenewal(next, current, t != nil) {
			return nil, staleSnapshot(next.Source.Url)
		}
		if current != nil && !b.consent.Shrink {
			if had, has := Summarize(current).Documents, Summarize(next).Documents; 2*has < had {
				return nil, fmt.Errorf("the build has %d documents where the published package has %d, so it was not published: "+
					"check the snapshot and the index's where, or pass --allow-shrink", has, had)
			}
			if err := b.repository.checkVectors(ctx, next, current); err != nil {
				return nil, err
			}
		}
		next.Stats.StageNanos[StagePublish] = int64(time.Since(started))
		c.Versions = append(c.Versions, catalog.Version{ID: b.ID, Published: time.Now().UTC(), Order: order, Expires: true})
		return c.Find(b.ID), nil
	})
}

// isRenewal reports whether a build away from the table read an export that a recreated table made after the
// current package's last change.
func isRenewal(next, current *pb.IndexManifest, besideTable bool) bool {
	position := PositionOf(next)
	if besideTable || position.IsZero() || position.SameLog(PositionOf(current)) {
		return false
	}
	return next.Source.Time.AsTime().After(current.Updated.AsTime())
}

func staleSnapshot(url string) error {
	return fmt.Errorf("the published package follows the table, and snapshot %s cannot be given the table's changes, so its build "+
		"would undo edits, bring back deleted rows and take no deltas: build from the table or from a new export of it, or pass --allow-stale", url)
}

// Close removes the build's own files, and the exports of builds that were killed. Shards stay for the next build.
// It may be called again.
func (b *Build) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	b.lease.Release()
	err := b.repository.folder.Delete(ctx, builtManifest(b.ID))
	if b.exports != nil {
		err = errors.Join(err, b.removeExports(ctx))
		b.exports = nil
	}
	return err
}

func (b *Build) removeExports(ctx context.Context) error {
	b.exportLease.Release()
	if !blob.IsRemote(b.snapshotURL()) {
		if err := os.RemoveAll(b.snapshotURL()); err != nil {
			return err
		}
	}
	left, err := b.exports.folder.List(ctx, snapshotsDir)
	if err == nil && len(left) > 0 {
		_, err = b.exports.sweep(ctx, snapshotsDir)
	}
	return err
}
