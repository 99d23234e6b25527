package indexer_test

import (
	"context"
	"fmt"
	"os"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A full build needs no Beam: a pipeline only spreads the calls of BuildRange over its workers.
func Example() {
	ctx, out := context.Background(), must(os.MkdirTemp("", "index"))
	defer os.RemoveAll(out)
	snapshot := must(sstio.Open(ctx, "../sstio/testdata/items"))
	project := must(config.Parse(".", []byte("indexes: {items: {fields: {title: {type: text}}}}")))
	configured := must(mapping.Configure(project, "items", must(snapshot.Schema())))

	repository := must(indexer.OpenRepository(ctx, out, nil))
	build := must(repository.BeginBuild(ctx, indexer.Consent{}))
	defer build.Close(ctx)
	job, ranges, err := build.Plan(ctx, snapshot, configured)
	must(0, err)

	worker := must(indexer.NewWorker(ctx, job))
	var built []*pb.RangeResult
	for _, rows := range ranges {
		built = append(built, must(worker.BuildRange(ctx, rows, progress.Discard{})))
	}
	must(0, job.WriteManifest(ctx, built))

	published := must(build.Publish(ctx, nil))
	fmt.Println(indexer.Summarize(published).Documents, "documents")
	// Output: 3 documents
}
