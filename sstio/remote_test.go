package sstio

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
)

func TestSnapshotsInABucket(t *testing.T) {
	bucket, table, cells := blobtest.GCS(t), testTable(t, rangeRows(64)), numberedRows(200)
	for _, exported := range []pairs{numberedRows(300), cells} {
		_, err := startExport(t, blob.Join(bucket, "export"), table, exported, 3000).Commit()
		must(t, err)
	}
	folder, err := blob.Open(t.Context(), bucket)
	must(t, err)
	upload := func(name, path string) {
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, blob.WriteFile(t.Context(), folder, name, content))
	}
	upload("flat/rows.sst", foreignFile(t, cells))
	db := openTestDB(t, "")
	db.put(numberedRows(100))
	db.flush()
	db.put(cells)
	for _, path := range filesIn(t, db.checkpoint(), "*") {
		upload("checkpoint/"+filepath.Base(path), path)
	}
	for _, name := range []string{"export", "flat", "flat/rows.sst", "checkpoint"} {
		rows, _ := mustRead(t, blob.Join(bucket, name), table, "stat", "text")
		wantEqual(t, rowsOf(t, table, cells), rows)
	}

	snapshot, err := Open(t.Context(), blob.Join(bucket, "export"))
	must(t, err)
	stored, err := folder.List(t.Context(), "export")
	must(t, err)
	wantEqual(t, snapshot.FileCount()+1, len(stored))
	must(t, folder.Delete(t.Context(), stored[0].Name))
	wantCorrupt(t, readError(t, snapshot.URL, table), blob.Join(bucket, stored[0].Name), "missing")
}
