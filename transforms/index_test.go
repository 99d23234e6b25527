package transforms_test

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
	"github.com/winnow-project/winnow/transforms"
)

func TestAnEmptySnapshotGivesAnEmptyPackage(t *testing.T) {
	ctx := t.Context()
	described := must(schema.Compile(ctx, "../sstio/testdata", "item", config.Table{Proto: "item.proto", Message: "Item", ID: "id"}))
	writer := must(sstio.NewWriter(ctx, t.TempDir(), described, sstio.Origin{}))
	defer writer.Close()
	snapshot := must(writer.Commit())
	project := must(config.Parse(".", []byte("indexes: {items: {fields: {title: {type: text}}}}")))
	for _, runner := range []string{"direct", "prism"} {
		t.Run(runner, func(t *testing.T) {
			repository := must(indexer.OpenRepository(ctx, t.TempDir(), nil))
			build := must(repository.BeginBuild(ctx, indexer.Consent{}))
			defer build.Close(ctx)
			job, ranges, err := build.Plan(ctx, snapshot, must(mapping.Configure(project, "items", described)))
			must(0, err)
			must(0, pipelines.Run(ctx, pipelines.Runner{Name: runner}, func(s beam.Scope) { transforms.BuildIndex(s, job, sstbeam.Planned(s, ranges)) }))
			if published, err := build.Publish(ctx, nil); err != nil || len(published.Shards) != 0 {
				t.Fatalf("published %v, %v", published, err)
			}
		})
	}
}
