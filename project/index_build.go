package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// BuildOptions adjusts a full build.
type BuildOptions struct {
	// Snapshot is what to read. If it is empty, the table is read.
	Snapshot string
	// Out is where to publish, instead of the project's folder for the index.
	Out         string
	Runner      pipelines.Runner
	AllowShrink bool
	AllowStale  bool
	// AllowWorse publishes a build without asking the gate.
	AllowWorse bool
	MaxBadRows int64

	// trial makes a package that replaces any other in Out, and takes no deltas.
	trial bool
}

// Built is the outcome of a full build.
type Built struct {
	IndexVersion
	URL     string  `json:"url"`
	Seconds float64 `json:"seconds"`
	// Pruned is the older versions, and their files, that went to make room for this one.
	Pruned catalog.Pruned `json:"pruned"`
	// Derived is what was computed before the export.
	Derived []Derived `json:"derived,omitempty"`
	// Gate is nil if the build was compared with no other.
	Gate *Verdict `json:"gate,omitempty"`
}

// Build builds a new version of an index and publishes it.
func (s *Indexes) Build(ctx context.Context, name string, options BuildOptions) (_ *Built, err error) {
	started := time.Now()
	config, err := s.Config(ctx, name)
	if err != nil {
		return nil, err
	}
	if options.trial {
		options.AllowShrink, options.AllowStale, options.AllowWorse = true, true, true
	}
	synonyms, err := mapping.Synonyms(s.config, name)
	if err != nil {
		return nil, err
	}
	gate, err := s.gateOf(ctx, name)
	if err != nil {
		return nil, err
	}
	repository, err := s.ownRepository(ctx, name, options.Out)
	if err != nil {
		return nil, err
	}
	runner := s.runner(options.Runner)
	if err := runner.Check(repository.URL()); err != nil {
		return nil, err
	}
	var exports *indexer.Repository
	if options.Snapshot == "" {
		if exports, err = s.exportsFolder(ctx, runner, repository.URL()); err != nil {
			return nil, err
		}
	}
	build, err := repository.BeginBuild(ctx, indexer.Consent{Shrink: options.AllowShrink, Stale: options.AllowStale, BadRows: options.MaxBadRows})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = build.Close(ctx) // The first error is the one to tell.
		}
	}()
	var verdict *Verdict
	if build.Synonyms = synonyms; !options.AllowWorse {
		build.Gate = func(next *index.Package) (err error) {
			verdict, err = s.passGate(ctx, gate, repository, next, "the build")
			return err
		}
	}

	snapshot, derived, err := s.snapshotToBuild(ctx, build, exports, config, options.Snapshot)
	if err != nil {
		return nil, err
	}
	err = build.Survey(config, func(t *schema.Table) error { return pipelines.PlanRanges(ctx, runner, snapshot, t, repository.URL()) })
	if err != nil {
		return nil, err
	}
	job, ranges, err := build.Plan(ctx, snapshot, config)
	if err != nil {
		return nil, err
	}
	buildErr := pipelines.BuildIndex(ctx, runner, job, snapshot, ranges)
	if ctx.Err() != nil {
		return nil, cmp.Or(buildErr, ctx.Err())
	}
	var manifest *pb.IndexManifest
	var pruned catalog.Pruned
	err = s.withTable(ctx, name, func(t *table.Table) error {
		followed := t
		if options.trial {
			followed = nil
		}
		if buildErr == nil {
			manifest, buildErr = build.Publish(ctx, followed)
		}
		tidying := build.Close(ctx)
		if options.Snapshot == "" {
			tidying = errors.Join(tidying, t.Release(ctx, table.SnapshotHoldPrefix+snapshot.URL))
		}
		if buildErr != nil {
			_ = repository.SweepFailed(ctx, followed, job, ranges) // If this fails too, it is likely for the same reason.
			return nil
		}
		repository.Tidied(tidying)
		if options.trial {
			_, err := repository.Expire(ctx, nil, 1)
			return err
		}
		repository.Tidied(os.RemoveAll(s.trialFolder(name)))
		pruned = s.expireVersions(ctx, name, repository, t)
		if t != nil && len(snapshot.Position) == 0 {
			s.report.Notice("Writes to table %s will not reach this version, since its snapshot is not an export of the table.", config.Table.Name)
		}
		return nil
	})
	if err = cmp.Or(buildErr, err); err != nil {
		return nil, err
	}
	if manifest.Stats.GetRows() == 0 && options.Snapshot == "" {
		s.report.Notice("Table %s has no rows. Load some with `winnow table load %[1]s FILE`.", config.Table.Name)
	}
	return &Built{
		IndexVersion: describeVersion(manifest, true), URL: repository.URL(), Seconds: time.Since(started).Seconds(),
		Pruned: pruned, Derived: derived, Gate: verdict,
	}, nil
}

// exportsFolder returns where a build that publishes to out keeps its copy of the table.
func (s *Indexes) exportsFolder(ctx context.Context, runner pipelines.Runner, out string) (*indexer.Repository, error) {
	staging, err := runner.ExportsFolder(out)
	if err != nil {
		return nil, s.config.Locate(err)
	}
	return indexer.OpenRepository(ctx, cmp.Or(staging, s.config.StatePath("exports")), s.report)
}

// expireVersions is housekeeping, so its failure does not fail the build.
func (s *Indexes) expireVersions(ctx context.Context, name string, repository *indexer.Repository, t *table.Table) catalog.Pruned {
	pruned, err := repository.Expire(ctx, t, s.config.Indexes[name].KeptVersions())
	repository.Tidied(err)
	if t != nil {
		s.tables.trimLog(ctx, t)
	}
	return pruned
}

func (s *Indexes) snapshotToBuild(ctx context.Context, build *indexer.Build, exports *indexer.Repository, config *pb.IndexConfig, url string) (
	snapshot *sstio.Snapshot, derived []Derived, err error,
) {
	if url != "" {
		snapshot, err = sstio.Open(ctx, url)
		return snapshot, nil, err
	}
	tableName := config.Table.Name
	if !s.tables.exists(tableName) {
		return nil, nil, fmt.Errorf("table %s is empty: run `winnow table load %s FILE`, or build from a --snapshot", tableName, tableName)
	}
	err = s.tables.With(ctx, tableName, func(t *table.Table) (err error) {
		if derived, err = s.deriveForBuild(ctx, t, config); err == nil {
			snapshot, err = build.Export(ctx, exports, func(url string) (*sstio.Snapshot, error) { return t.Capture(ctx, url, s.report) })
		}
		return err
	})
	return snapshot, derived, err
}
