package hive_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/source/hive"
	"github.com/winnow-project/winnow/table/source/testtable"
)

// put stores files, given as a name and then its content.
func put(url string, files ...string) {
	ctx := context.Background()
	for folder := testtable.Must(blob.Open(ctx, url)); len(files) > 0; files = files[2:] {
		testtable.Must(0, blob.WriteFile(ctx, folder, files[0], []byte(files[1])))
	}
}

type warehouse struct {
	t      *testing.T
	url    string
	stream *source.Stream
}

func newWarehouse(t *testing.T, declared config.Hive) warehouse {
	stream, remove := testtable.Stream("int64 id = 1; int32 score = 2;", nil, hive.Source{Hive: declared})
	t.Cleanup(remove)
	return warehouse{t, declared.Path, stream}
}

func (w warehouse) finish(partition, rows string) {
	put(w.url, partition+"/part.csv", "id,score\n"+rows, partition+"/_SUCCESS", "")
}

// gives expects a run to leave these rows, as id:score, or else to fail with these words.
func (w warehouse) gives(want string) {
	w.t.Helper()
	err := w.stream.Run(w.t.Context(), true)
	got := strings.NewReplacer(`{"id":"`, "", `","score"`, "", "}", "").Replace(testtable.Rows(w.stream.Table))
	if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
		w.t.Fatalf("got %s (%v), want %s", got, err, want)
	}
}

func TestSnapshots(t *testing.T) {
	for name, url := range map[string]string{"local": t.TempDir(), "bucket": blobtest.GCS(t) + "/warehouse/scores"} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t, config.Hive{Path: url})
			w.gives("")
			w.finish("dt=20240430", "9,broken\n")
			w.finish("dt=20240501", "1,1\n2,1\n3,1\n")
			w.finish("dt=latest", "9,9\n")
			put(url, "dt=20240501/_temporary/part.csv", "id,score\n9,9\n", "dt=20240501/.part.csv.crc", "x", "dt=20240502/part.csv", "id,score\n1,2\n")
			w.gives("1:1 2:1 3:1")

			_, before, _ := w.stream.Table.LogBounds(t.Context())
			testtable.Must(0, w.stream.Resync(t.Context()))
			w.gives("1:1 2:1 3:1")
			if _, after, _ := w.stream.Table.LogBounds(t.Context()); !after.Equal(before) {
				t.Error("loading a partition twice changed the table")
			}

			put(url, "dt=20240502/_SUCCESS", "")
			w.gives("would delete 2 of the 3 rows of table t, so nothing was written; if the input is complete, set `allow_shrink: true`")
			w.finish("dt=20240502", "1,2\n2,two\n")
			w.gives(url + "/dt=20240502/part.csv:3: column score")
			if status := testtable.Must(w.stream.Status(t.Context())); status.Position != "dt=20240501" || *status.Behind != 1 {
				t.Errorf("%+v", status)
			}
			w.finish("dt=20240502", "1,2\n2,2\n")
			w.gives("1:2 2:2")
			w.finish("dt=20240502", "1,2\n2,22\n")
			w.gives("1:2 2:22")

			// While the newest is being rewritten, the one before it does not come back.
			testtable.Must(0, testtable.Must(blob.Open(t.Context(), url)).Delete(t.Context(), "dt=20240502/_SUCCESS"))
			w.gives("1:2 2:22")
		})
	}
}

func TestIncrementalPartitionsLoadInOrder(t *testing.T) {
	w := newWarehouse(t, config.Hive{Path: t.TempDir(), Incremental: true, MaxBadRows: 1})
	w.finish("year=2024/month=9/day=30", "1,1\n2,1\n")
	w.finish("year=2024/month=10/day=1", "1,2\n3,bad\n")
	put(w.url, "year=2024/month=10/day=2/_SUCCESS", "", "year=2024/month=10/_SUCCESS", "")
	w.gives("1:2 2:1")
	if letters := string(testtable.Must(os.ReadFile(w.stream.DeadLetterPath()))); !strings.Contains(letters, `"value":"3,bad"`) {
		t.Error(letters)
	}
}

func TestAnIncrementalPartitionThatComesLateIsLoaded(t *testing.T) {
	for _, day := range []string{"dt=2024-05-0", "year=2024/month=5/day="} {
		w := newWarehouse(t, config.Hive{Path: t.TempDir(), Incremental: true})
		w.finish(day+"1", "1,1\n")
		w.finish(day+"3", "1,3\n3,3\n")
		w.gives("1:3 3:3")
		w.finish(day+"2", "1,2\n2,2\n")
		w.gives("1:3 2:2 3:3")
		w.finish(day+"2", "1,2\n2,22\n")
		w.gives("1:3 2:22 3:3")
		if status := testtable.Must(w.stream.Status(t.Context())); status.Position != day+"3" || *status.Behind != 0 {
			t.Errorf("%+v", status)
		}
	}
}

func TestAPlaceOfFormat1IsResumed(t *testing.T) {
	w := newWarehouse(t, config.Hive{Path: t.TempDir(), Incremental: true})
	stored := testtable.Must(os.ReadFile("../testdata/hive-v1.json")) // at dt=2024-05-01
	testtable.Must(w.stream.Table.Write(t.Context(), table.Batch{Source: w.stream.Source, Checkpoint: stored}))
	w.finish("dt=2024-04-30", "1,1\n")
	w.finish("dt=2024-05-02", "2,2\n")
	w.gives("2:2")
	w.gives("2:2")
}

func TestParquet(t *testing.T) {
	w := newWarehouse(t, config.Hive{Path: t.TempDir()})
	put(w.url, "dt=2024-05-01/_SUCCESS", "")
	db := testtable.Must(sql.Open("duckdb", ""))
	defer db.Close()
	// Hive gives its files no extension.
	testtable.Must(db.Exec("COPY (FROM (VALUES (1, 80), (2, NULL)) t(id, score)) TO '" + w.url + "/dt=2024-05-01/000000_0' (FORMAT parquet)"))
	w.gives("1:80 2:0")
}

func TestPartsOfAPartition(t *testing.T) {
	w := newWarehouse(t, config.Hive{Path: filepath.Join(t.TempDir(), "scores")})
	w.finish("dt=2024-05-01/country=FR", "1,1\n")
	w.finish("dt=2024-05-01/country=US", "2,1\n")
	w.gives("only a part of its partition")
	put(w.url, "dt=2024-05-01/_SUCCESS", "")
	w.gives("1:1 2:1")
}
