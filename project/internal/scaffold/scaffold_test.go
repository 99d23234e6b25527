package scaffold_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/project/internal/scaffold"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/schema/record"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mappingOf(t testing.TB, made *scaffold.Scaffold) *patch.Mapping {
	t.Helper()
	dir := testenv.WriteFiles(t, map[string]string{config.FileName: made.Config, made.ProtoFile(): made.Proto})
	project, err := config.Load(dir)
	must(t, err)
	table, err := schema.Compile(t.Context(), dir, made.Name, project.Tables[made.Name])
	must(t, err)
	mapping, err := patch.NewMapping(table, patch.Options{})
	must(t, err)
	return mapping
}

// checkScaffold makes a project, converts every row with it, and looks for each of wants in its files and flags.
func checkScaffold(t *testing.T, path string, wantIDs int, wants ...string) {
	t.Helper()
	files, err := filereader.Expand(path)
	must(t, err)
	made, err := scaffold.New(t.Context(), scaffold.NameFor(path), files, scaffold.Options{})
	must(t, err)
	text := made.Proto + made.Config + strings.Join(made.Options.Flags(), " ")
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
	converter, ids := mappingOf(t, made).NewConverter(), map[string]bool{}
	must(t, filereader.Read(t.Context(), files, filereader.Options{FileOptions: made.Options}, func(batch *record.Batch) error {
		for i := range batch.Rows {
			change, err := converter.Record(batch, i)
			if err != nil {
				return err
			}
			ids[string(change.ID)] = true
		}
		return nil
	}))
	if unknown := converter.Unknown(); len(unknown) > 0 || len(ids) != wantIDs {
		t.Errorf("%d ids, want %d; unknown columns: %v", len(ids), wantIDs, unknown)
	}
}

func TestScaffolds(t *testing.T) {
	for name, test := range map[string]struct {
		text  string
		ids   int
		wants []string
	}{
		"codes.csv":  {"ID,Zip Code,n\n007,01234,1\n7,99999,n/a\n", 2, []string{"string id = 1;", "string zip_code", "int64 n", "--null-text=n/a"}},
		"orders.csv": {"user_id,day\n1,01/02/2024\n1,13/02/2024\n2,01/02/2024\n", 3, []string{"id_from: [user_id, day]", "--date-format=dd/MM/yyyy"}},
		"doubt.csv":  {"id,day\n1,01/02/2024\n", 1, []string{"string day = 2; // day or month"}},
		"2024.csv":   {"userId,user_id,in,价值,价值 2,\"a\"\"\nb\",no\n1,2,3,4,5,6,7\n", 1, []string{"message Row", `价值: {type: int, from: column_4}`}},
		"mixed.jsonl": {
			`{"id":1,"v":[1,null],"w":{"a":[[1]],"b":[]},"x":1,"e":{}}` + "\n" + `{"id":2,"x":{"y":2},"text":"the cat and the hat"}`, 2,
			[]string{"google.protobuf.Value x", "text: {type: text, analyzer: english}"},
		},
		"dt=2024-01-31/part-0.csv": {"id\n1\n", 1, []string{"google.protobuf.Timestamp dt"}},
	} {
		t.Run(name, func(t *testing.T) {
			checkScaffold(t, filepath.Join(testenv.WriteFiles(t, map[string]string{name: test.text}), name), test.ids, test.wants...)
		})
	}
}

func TestScaffoldsOfRealFiles(t *testing.T) {
	checkScaffold(t, testenv.Data(t, "bilibili-rank-2020"), 1200, "id: id", "repeated string tag_name", "title: {type: text, analyzer: chinese")
	checkScaffold(t, testenv.Data(t, "bilibili-top100-2024"), 1133, "id: url", "repeated string category", `int64 views = 4 [json_name = "播放量"]`)
	checkScaffold(t, testenv.Data(t, "bilibili-touhou"), 2982, "id: aid", "repeated Parts parts", "created: {type: time}")
	checkScaffold(t, testenv.Data(t, "wikipedia-movies"), 36254, "id_from: [title, year", "extract: {type: text, analyzer: english}")
}

func TestScaffoldsOfParquetTestingFiles(t *testing.T) {
	for name, ids := range map[string]int{"alltypes_plain": 8, "alltypes_tiny_pages": 7300, "delta_binary_packed": 200, "datapage_v2.snappy": 5} {
		checkScaffold(t, testenv.Data(t, "parquet-testing", name+".parquet"), ids)
	}
}

func TestNameFor(t *testing.T) {
	for paths, want := range map[string]string{
		"/a/My Videos (2).csv.gz":                   "My_Videos_2",
		"/a/movies-*.json":                          "movies",
		"/a/movies-1950s.json|/a/movies-1980s.json": "movies",
		"/a/orders/1.csv|/a/orders/2.csv":           "orders",
		"/a/视频/dt=1/*":                              "视频",
	} {
		if got := scaffold.NameFor(strings.Split(paths, "|")...); got != want {
			t.Errorf("%s gives %s, want %s", paths, got, want)
		}
	}
}

// BenchmarkReadAndConvert measures a load's reading and conversion, on every core, by the size of its input.
func BenchmarkReadAndConvert(b *testing.B) {
	for _, name := range []string{"bilibili-popular-daily", "wikipedia-movies", "online-retail"} {
		b.Run(name, func(b *testing.B) {
			files, err := filereader.Expand(testenv.Data(b, name))
			must(b, err)
			made, err := scaffold.New(b.Context(), name, files, scaffold.Options{})
			must(b, err)
			mapping := mappingOf(b, made)
			for b.Loop() {
				b.SetBytes(readAndConvert(b, files, mapping))
			}
		})
	}
}

// BenchmarkReadAndConvertSomeFields is the same for a schema that leaves out some of the keys, as most do.
func BenchmarkReadAndConvertSomeFields(b *testing.B) {
	files, err := filereader.Expand(testenv.Data(b, "bilibili-popular-daily"))
	must(b, err)
	table, err := schema.Compile(b.Context(), "../../../schema/patch/testdata", "video", config.Table{Proto: "video.proto", Message: "Video", ID: "aid"})
	must(b, err)
	mapping, err := patch.NewMapping(table, patch.Options{})
	must(b, err)
	for b.Loop() {
		b.SetBytes(readAndConvert(b, files, mapping))
	}
}

func readAndConvert(b *testing.B, files []filereader.File, mapping *patch.Mapping) (size int64) {
	batches := make(chan *record.Batch, 2)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			converter := mapping.NewConverter()
			for batch := range batches {
				for i := range batch.Rows {
					if _, err := converter.Record(batch, i); err != nil {
						b.Error(err)
						break
					}
				}
			}
		})
	}
	err := filereader.Read(b.Context(), files, filereader.Options{}, func(batch *record.Batch) error {
		size += batch.Bytes
		batches <- batch
		return nil
	})
	close(batches)
	workers.Wait()
	must(b, err)
	return size
}
