package transforms_test

import (
	"context"
	"fmt"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // The only local runner that opens no port.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
	"github.com/winnow-project/winnow/transforms"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func init() { register.Function1x0(printCount) }

func printCount(rows int) { fmt.Println(rows, "rows read") }

// An index is built beside other work in one pipeline, and published once that has run.
func Example() {
	ctx, out := context.Background(), must(os.MkdirTemp("", "index"))
	defer os.RemoveAll(out)
	snapshot := must(sstio.Open(ctx, "../sstio/testdata/items"))
	described := must(snapshot.Schema())
	project := must(config.Parse(".", []byte("indexes: {items: {fields: {title: {type: text}}}}")))

	repository := must(indexer.OpenRepository(ctx, out, nil))
	build := must(repository.BeginBuild(ctx, indexer.Consent{}))
	defer build.Close(ctx)
	job, ranges, err := build.Plan(ctx, snapshot, must(mapping.Configure(project, "items", described)))
	must(0, err)

	pipeline, s := beam.NewPipelineWithRoot()
	transforms.BuildIndex(s, job, sstbeam.Planned(s, ranges))
	beam.ParDo0(s, printCount, stats.CountElms(s, sstbeam.Rows(s, snapshot.URL, described)))
	must(direct.Execute(ctx, pipeline))

	published := must(build.Publish(ctx, nil))
	fmt.Println(indexer.Summarize(published).Documents, "documents published")
	// Output:
	// 3 rows read
	// 3 documents published
}
