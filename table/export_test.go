package table_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/schema/pb"
	"github.com/winnow-project/winnow/sstio"
	"github.com/winnow-project/winnow/table"
)

// capture takes a snapshot as a build does, and surveys it.
func (f *fixture) capture(url string) *sstio.Snapshot {
	ctx := f.t.Context()
	snapshot, err := f.Capture(ctx, url, progress.Discard{})
	check(f.t, err)
	var pieces []*pb.SnapshotRange
	for _, stretch := range snapshot.Stretches(f.Schema) {
		surveyed, err := stretch.Survey(ctx, f.Schema)
		check(f.t, err)
		pieces = append(surveyed, pieces...)
	}
	check(f.t, sstio.SavePlan(ctx, snapshot.URL, f.Schema, pieces))
	return snapshot
}

// wantRows checks that a snapshot has the table's rows, and describes its ranges.
func (f *fixture) wantRows(snapshot *sstio.Snapshot) (described []string) {
	ctx := f.t.Context()
	equal(f.t, string(snapshot.Position), f.end().String())
	ranges, err := snapshot.Plan(ctx, f.Schema)
	check(f.t, err)
	var exported, stored strings.Builder
	for _, part := range ranges {
		described = append(described, fmt.Sprintf("%x %x %v %x", part.First(), part.Last(), part.Families(), part.Digest("stat", "text")))
		check(f.t, part.Read(ctx, f.Schema, []string{"stat", "text"}, func(row *sstio.Row) error {
			fmt.Fprintf(&exported, "%s %s\n", row.ID, row.Message())
			return nil
		}))
	}
	for row, err := range f.Scan(ctx, nil, nil) {
		check(f.t, err)
		fmt.Fprintf(&stored, "%s %s\n", row.ID, row.Message())
	}
	if exported.String() != stored.String() {
		equal(f.t, exported.String(), stored.String())
	}
	return described
}

func TestALargeTableGivesTheSameRangesExportedInPartsAndCaptured(t *testing.T) {
	for kind, format := range map[string]string{"int64": "%d", "string": `"https://example.com/%d"`} {
		described := compile(t, strings.Replace(itemFields, "int64", kind, 1), itemFamilies)
		described.Spec.RangeRows = 5000
		f := openFixture(t, t.TempDir(), embedded, described)
		random := rand.NewChaCha8([32]byte{})
		rows, note := make([]string, 50_000), make([]byte, 200)
		for i := range rows {
			_, _ = random.Read(note) // It cannot fail.
			rows[i] = fmt.Sprintf(`{"id": `+format+`, "note": "%x", "views": 1}`, 7*i, note)
		}
		f.load(table.LoadOptions{}, rows...)
		for i := range 50 {
			f.put(`{"id": `+format+`, "views": 2}`, 7000*i+i%2)
		}
		captured := f.capture(t.TempDir())
		if stretches := len(captured.Stretches(described)); stretches < 2 {
			t.Errorf("%d stretches", stretches)
		}
		exported, err := f.Export(t.Context(), t.TempDir(), progress.Discard{})
		check(t, err)
		equal(t, f.wantRows(captured), f.wantRows(exported))
	}
}

func TestACaptureInABucketOutlivesTheStoresFiles(t *testing.T) {
	f := newFixture(t, throughSocket)
	f.load(table.LoadOptions{}, `{"id": 1, "title": "old"}`, `{"id": 2, "title": "gone"}`, `{"id": 3, "views": 3}`)
	f.write(table.Source{}, f.upsert(`{"id": 1, "title": "new"}`), deletion(2))
	captured := f.capture(blob.Join(blobtest.GCS(t), "capture"))
	want := f.wantRows(captured)
	f.close()
	check(t, os.RemoveAll(f.dir))
	ranges, err := captured.Plan(t.Context(), f.Schema)
	check(t, err)
	equal(t, len(ranges), len(want))
	rows := 0
	check(t, ranges[0].Read(t.Context(), f.Schema, nil, func(*sstio.Row) error { rows++; return nil }))
	equal(t, rows, 2)
}

func TestACaptureLeavesOutAFamilyThatTheTableHasLost(t *testing.T) {
	f := newFixture(t, embedded)
	f.put(`{"id": 1, "title": "kept", "views": 1}`)
	f.put(`{"id": 2, "views": 2}`)
	check(t, f.reopen(compile(t, "int64 id = 1; string title = 2; string note = 3;", map[string][]string{"text": {"title", "note"}})))
	ranges, err := f.capture(t.TempDir()).Plan(t.Context(), f.Schema)
	check(t, err)
	equal(t, ranges[0].Rows(), 1)
	equal(t, ranges[0].Families(), []sstio.Family{{Name: "text", Cells: 1, PayloadBytes: 6}})
}
