package sstbeam_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/sstio/sstbeam"
)

func TestMain(m *testing.M) { ptest.Main(m) }

func init() { register.Function2x1(formatRow) }

func formatRow(id string, message []byte) string { return id + "=" + string(message) }

func TestSourceOnBothLocalRunners(t *testing.T) {
	const url = "../testdata/format1"
	snapshot, err := sstio.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	table, err := snapshot.Schema()
	if err != nil {
		t.Fatal(err)
	}
	var whole, stat []any
	for id := range 10 {
		whole, stat = append(whole, fmt.Sprintf("%d=%[1]dtext of row %[1]d", id)), append(stat, fmt.Sprintf("%d=%[1]d", id))
	}
	for _, runner := range []string{"direct", "prism"} {
		pipeline, s := beam.NewPipelineWithRoot()
		passert.Count(s, sstbeam.Ranges(s, url, table), "ranges", 3) // Ten rows, four to a range.
		passert.Equals(s, beam.ParDo(s, formatRow, sstbeam.Rows(s, url, table)), whole...)
		passert.Equals(s, beam.ParDo(s, formatRow, sstbeam.Rows(s, url, table, "stat")), stat...)
		if _, err := beam.Run(t.Context(), runner, pipeline); err != nil {
			t.Errorf("%s: %v", runner, err)
		}
	}

	defer func() {
		if cause := recover(); !strings.Contains(fmt.Sprint(cause), "no snapshot at") {
			t.Errorf("got %v for an empty folder", cause)
		}
	}()
	sstbeam.Ranges(beam.NewPipeline().Root(), t.TempDir(), table)
}
