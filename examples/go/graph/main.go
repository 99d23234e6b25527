// Command graph is a Beam pipeline of someone else's. It reads a snapshot for a purpose of its own, and builds one of a
// project's indexes in the same job.
//
//	graph PROJECT INDEX SNAPSHOT OUT
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // The only local runner that opens no port.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
	"github.com/winnow-project/winnow/transforms"
)

func init() { register.Function1x0(printCount) }

func printCount(rows int) { fmt.Println(rows, "rows in the snapshot") }

func main() {
	beam.Init()
	// Beam describes every job at the level below.
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))

	if len(os.Args) != 5 {
		fmt.Fprintln(os.Stderr, "usage: graph PROJECT INDEX SNAPSHOT OUT")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir, name, snapshotURL, out string) (err error) {
	snapshot, err := sstio.Open(ctx, snapshotURL)
	if err != nil {
		return err
	}
	table, err := snapshot.Schema()
	if err != nil {
		return err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return err
	}
	indexConfig, err := mapping.Configure(settings, name, table)
	if err != nil {
		return err
	}

	// A build is planned before the pipeline runs.
	repository, err := indexer.OpenRepository(ctx, out, progress.Discard{})
	if err != nil {
		return err
	}
	build, err := repository.BeginBuild(ctx, indexer.Consent{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, build.Close(ctx)) }()
	job, ranges, err := build.Plan(ctx, snapshot, indexConfig)
	if err != nil {
		return err
	}

	pipeline, s := beam.NewPipelineWithRoot()
	rows := sstbeam.Rows(s, snapshotURL, table)
	beam.ParDo0(s, printCount, stats.CountElms(s, rows))
	transforms.BuildIndex(s, job, sstbeam.Planned(s, ranges))
	if _, err := direct.Execute(ctx, pipeline); err != nil {
		return err
	}

	// Readers see nothing until it is published. With no table given, no later changes are replayed.
	manifest, err := build.Publish(ctx, nil)
	if err != nil {
		return err
	}
	fmt.Println(indexer.Summarize(manifest).Documents, "documents in the index")
	return nil
}
