package app

import (
	"context"
	"fmt"
	"time"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/indexer"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// BuildOptions adjusts a full build.
type BuildOptions struct {
	// Snapshot is what to read. If it is empty, the table is exported first.
	Snapshot string
	// Out is where to publish, instead of the project's folder for the index.
	Out         string
	Runner      pipelines.Runner
	AllowShrink bool
	MaxBadRows  int64
}

// Built is the outcome of a full build.
type Built struct {
	IndexVersion
	URL     string  `json:"url"`
	Seconds float64 `json:"seconds"`
	// Derived is what was computed before the export.
	Derived []Derived `json:"derived,omitempty"`
}

// BuildIndex builds a new version of an index and publishes it.
func (a *App) BuildIndex(ctx context.Context, name string, options BuildOptions) (_ *Built, err error) {
	started := time.Now()
	config, err := a.IndexConfig(ctx, name)
	if err != nil {
		return nil, err
	}
	repository, err := a.ownRepository(ctx, name, options.Out)
	if err != nil {
		return nil, err
	}
	runner := a.runner(options.Runner)
	if err := runner.Check(repository.Folder.URL()); err != nil {
		return nil, err
	}
	build, err := repository.BeginBuild(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		// After a failure, its cause is likely this one's too.
		if closeErr := build.Close(ctx); err == nil {
			repository.Tidied(closeErr)
		}
	}()

	exports := repository
	if runner.IsLocal() && blob.IsRemote(repository.Folder.URL()) {
		if exports, err = a.Repository(ctx, name, a.Project.StatePath("exports")); err != nil {
			return nil, err
		}
	}
	snapshot, derived, err := a.snapshotToBuild(ctx, build, exports, config, options.Snapshot)
	if err != nil {
		return nil, err
	}
	job, ranges, err := build.Plan(ctx, snapshot, config, options.MaxBadRows)
	if err != nil {
		return nil, err
	}
	if err := pipelines.BuildIndex(ctx, runner, job, snapshot, ranges); err != nil {
		return nil, err
	}
	var manifest *pb.IndexManifest
	err = a.withIndexTable(ctx, name, func(t *table.Table) (err error) {
		if manifest, err = build.Publish(ctx, t, options.AllowShrink); options.Snapshot == "" {
			repository.Tidied(t.Release(ctx, table.SnapshotHoldPrefix+snapshot.URL))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if manifest.Stats.GetRows() == 0 && options.Snapshot == "" {
		a.Report.Notice("Table %s has no rows. Load some with `winnow table load %[1]s FILE`.", config.Table.Name)
	}
	return &Built{
		IndexVersion: describeVersion(manifest, true), URL: repository.Folder.URL(), Seconds: time.Since(started).Seconds(), Derived: derived,
	}, nil
}

func (a *App) snapshotToBuild(ctx context.Context, build *indexer.Build, exports *indexer.Repository, config *pb.IndexConfig, url string) (
	snapshot *sstio.Snapshot, derived []Derived, err error,
) {
	if url != "" {
		snapshot, err = sstio.Open(ctx, url)
		return snapshot, nil, err
	}
	tableName := config.Table.Name
	if !a.tableExists(tableName) {
		return nil, nil, fmt.Errorf("table %s is empty: run `winnow table load %s FILE`, or build from a --snapshot", tableName, tableName)
	}
	err = a.WithTable(ctx, tableName, func(t *table.Table) (err error) {
		if derived, err = a.deriveForBuild(ctx, t, config); err == nil {
			snapshot, err = build.Export(ctx, exports, func(url string) (*sstio.Snapshot, error) { return a.ExportTable(ctx, tableName, url) })
		}
		return err
	})
	return snapshot, derived, err
}
