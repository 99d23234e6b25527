package hive_test

import (
	"context"
	"fmt"
	"os"
	"testing/fstest"

	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/table/source/hive"
	"github.com/winnow-project/winnow/table/source/testtable"
)

func Example() {
	dir := testtable.Must(os.MkdirTemp("", "warehouse"))
	defer os.RemoveAll(dir)
	testtable.Must(0, os.CopyFS(dir, fstest.MapFS{
		"dt=2024-05-01/_SUCCESS": {},
		"dt=2024-05-01/000000_0": {Data: []byte("1\x0180\n2\x01\\N\n")},
		"dt=2024-05-02/000000_0": {Data: []byte("1\x01unfinished")},
	}))

	declared := config.Hive{Path: dir, FileOptions: config.FileOptions{Names: []string{"id", "score"}}}
	stream, remove := testtable.Stream("int64 id = 1; int32 score = 2; string dt = 3;", nil, hive.Source{Hive: declared})
	defer remove()
	fmt.Println(stream.Run(context.Background(), true), testtable.Rows(stream.Table))
	// Output: <nil> {"id":"1","score":80,"dt":"2024-05-01"} {"id":"2","score":0,"dt":"2024-05-01"}
}
