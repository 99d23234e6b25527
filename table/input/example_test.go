package input_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/input"
	"github.com/winnow-project/winnow/table/store/rocksdb"
)

func ExamplePartitionDate() {
	shanghai := time.FixedZone("CST", 8*60*60)
	fmt.Println(input.PartitionDate("video/dt=20240501/region=cn/part-0", shanghai))
	fmt.Println(input.PartitionDate("user/birthday=1990-01-01/part-0", shanghai).IsZero())
	// Output:
	// 2024-05-01 00:00:00 +0800 CST
	// true
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleFiles() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "input"))
	defer os.RemoveAll(dir)
	must(0, os.WriteFile(filepath.Join(dir, "film.proto"), []byte(`syntax = "proto3"; message Film { string id = 1; double price = 2; }`), 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "films.csv"), []byte("id;price\nheat;1.234\n"), 0o600))
	described := must(schema.Compile(ctx, dir, "film", config.Table{Proto: "film.proto", Message: "Film", ID: "id"}))
	embedded := must(rocksdb.Open(dir))
	defer embedded.Close()
	films := must(table.Open(ctx, embedded, described, patch.Options{}))

	files := input.Files{Files: must(input.Find(filepath.Join(dir, "*.csv"))), Options: config.FileOptions{DecimalMark: ","}}
	must(films.Load(ctx, files, table.LoadOptions{TempDir: dir}))
	fmt.Printf("%s\n", must(films.AppendJSON(nil, must(films.Get(ctx, schema.ID("heat")))[0])))
	// Output: {"id":"heat","price":1234}
}
