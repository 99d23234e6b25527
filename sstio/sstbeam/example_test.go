package sstbeam_test

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // The only local runner that opens no port.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
)

func init() { register.Function1x0(printCount) }

func printCount(rows int) { fmt.Println(rows, "rows") }

func ExampleRows() {
	const url = "../testdata/format1"
	ctx := context.Background()
	snapshot, err := sstio.Open(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	// An export carries its schema. For other snapshots, see schema.FromSpec.
	table, err := snapshot.Schema()
	if err != nil {
		log.Fatal(err)
	}

	pipeline, s := beam.NewPipelineWithRoot()
	rows := sstbeam.Rows(s, url, table, "text")
	beam.ParDo0(s, printCount, stats.CountElms(s, rows))
	if _, err := direct.Execute(ctx, pipeline); err != nil {
		log.Fatal(err)
	}
	// Output: 10 rows
}
