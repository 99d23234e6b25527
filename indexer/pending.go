package indexer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/publish"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

const (
	// maxDeltaChanges bounds the memory of one step. A longer backlog takes several.
	maxDeltaChanges = sstio.DefaultRangeRows

	columnWriters = 4
	columnsSuffix = ".columns"
)

// pending is a package that is being changed, and that readers will see once its manifest is saved and listed.
type pending struct {
	*index.Package
	repository *Repository
	table      *table.Table
	encoders   *encoders
	files      *fileNamer
	// stats counts the rows that deltas have looked up.
	stats pb.BuildStats
	// unvouched says that the position has moved since the table last vouched for it.
	unvouched bool
}

// fileNamer names new files, under a lease that spares them from pruning until they are published.
type fileNamer struct {
	prefix string
	named  int
	lease  *publish.Held
}

func (r *Repository) leaseFiles(ctx context.Context) (*fileNamer, error) {
	prefix := publish.NewID()
	lease, err := publish.Lease(ctx, r.folder, deltasDir+"/"+prefix, manifestsDir+"/"+prefix)
	return &fileNamer{prefix: prefix, lease: lease}, err
}

func (f *fileNamer) next(dir, suffix string) string {
	f.named++
	return fmt.Sprintf("%s/%s-%d%s", dir, f.prefix, f.named, suffix)
}

func (r *Repository) openPending(ctx context.Context, t *table.Table, manifest *pb.IndexManifest) (*pending, error) {
	p := &pending{repository: r, table: t}
	var err error
	if p.encoders, err = newEncoders(manifest.Config); err != nil {
		return nil, err
	}
	if p.files, err = r.leaseFiles(ctx); err != nil {
		return nil, err
	}
	if p.Package, err = index.OpenManifest(r.Storage(ctx), manifest); err != nil {
		p.files.lease.Release()
		return nil, err
	}
	return p, nil
}

func (p *pending) close() error {
	p.files.lease.Release()
	return p.Close()
}

// save writes the manifest and returns its name.
func (p *pending) save(ctx context.Context) (string, error) {
	if p.unvouched {
		if err := p.table.Vouch(ctx, p.Manifest.Source.GetId()); err != nil {
			return "", err
		}
		p.unvouched = false
	}
	name := p.files.next(manifestsDir, ".pb")
	p.Manifest.Updated = timestamppb.Now()
	return name, p.repository.writeManifest(ctx, name, p.Manifest)
}

// catchUp applies the changes up to the log's present end, and merges shards as they pile up.
func (p *pending) catchUp(ctx context.Context) error {
	_, end, err := p.table.LogBounds(ctx)
	for err == nil && end.Since(PositionOf(p.Manifest)) > 0 {
		if err = p.applyChanges(ctx); err == nil {
			err = p.mergeAll(ctx)
		}
	}
	return err
}

// applyChanges takes one step along the log, and tells the merges that are running of their rows that it met.
func (p *pending) applyChanges(ctx context.Context, running ...*merge) error {
	changes, next, err := p.table.Changes(ctx, PositionOf(p.Manifest), maxDeltaChanges)
	if err != nil || len(changes) == 0 {
		return err
	}
	// Rows may be newer than the position by now. Their later changes will then be applied once more, to no harm.
	ids := table.ChangedIDs(changes, p.encoders.plan.FamilyNames())
	p.unvouched = true
	stats, err := p.applyRows(ctx, ids, next, running...)
	if err != nil {
		return err
	}
	addStats(&p.stats, stats)
	return p.fileAmendments(ctx)
}

// applyRows makes the documents with some ids, which are in order, what their rows now give, and moves the package to a position.
func (p *pending) applyRows(ctx context.Context, ids []schema.ID, position table.Position, running ...*merge) (*pb.BuildStats, error) {
	revision, err := p.Revise(ids)
	if err != nil {
		return nil, err
	}
	for _, m := range running {
		m.changed = append(m.changed, revision.Within(m.names)...)
	}
	added, stats, err := p.encodeRows(ctx, p.files, ids, p.Dimensions(), revision.Amend)
	if err != nil {
		return nil, err
	}
	stats.Indexed = stats.Rows - stats.Withheld - stats.Filtered - stats.Rejected // The amended documents too.
	if stats.Rejected > 0 {
		p.repository.Report.Notice("Index %s leaves out %d changed rows that cannot be indexed:\n  %s",
			p.Manifest.Config.Name, stats.Rejected, strings.Join(stats.Rejections, "\n  "))
	}
	shards, err := revision.Shards()
	if err != nil {
		return nil, err
	}
	rejected := reviseRejected(p.Manifest.RejectedRows, p.encoders.plan.Table.IDKind, ids, stats.RejectedRows)
	return stats, p.revise(append(shards, added...), rejected, position)
}

// fileAmendments writes a columns file for each shard that needs one.
func (p *pending) fileAmendments(ctx context.Context) error {
	shards := slices.Clone(p.Manifest.Shards)
	var group errgroup.Group
	group.SetLimit(columnWriters)
	for i := range shards {
		if needed, err := p.NeedsColumns(i); err != nil {
			return errors.Join(err, group.Wait())
		} else if !needed {
			continue
		}
		name := p.files.next(deltasDir, columnsSuffix)
		group.Go(func() error {
			return p.repository.folder.Write(ctx, name, func(out io.Writer) (err error) {
				shards[i], err = p.WriteColumns(i, name, out)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil || slices.Equal(shards, p.Manifest.Shards) {
		return err
	}
	return p.revise(shards, p.Manifest.RejectedRows, PositionOf(p.Manifest))
}

// revise moves the package on to other shards, other rejected rows and another position.
func (p *pending) revise(shards []*pb.ShardFile, rejected []*pb.RejectedRow, position table.Position) error {
	old := p.Manifest
	format := old.Format
	if slices.ContainsFunc(shards, func(listed *pb.ShardFile) bool { return len(listed.Amendments) > 0 }) {
		format = index.ManifestFormat
	}
	return p.adopt(&pb.IndexManifest{
		Format: format, Id: old.Id, Config: old.Config, Source: old.Source, Stats: old.Stats, Synonyms: old.Synonyms,
		Revision: old.Revision + 1, Shards: shards, RejectedRows: rejected, Position: []byte(position.String()),
	})
}

func (p *pending) adopt(manifest *pb.IndexManifest) error {
	next, err := p.With(manifest)
	if err != nil {
		return err
	}
	old := p.Package
	p.Package = next
	return old.Close()
}
