package derive_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/winnow-project/winnow/index/mapping"
	"github.com/winnow-project/winnow/indexer/derive"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/store/rocksdb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleDeriver_Backlog() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "derive"))
	defer os.RemoveAll(dir)
	must(0, os.WriteFile(filepath.Join(dir, "film.proto"), []byte(`syntax = "proto3"; message Film { string id = 1; string title = 2; }`), 0o600))
	described := must(schema.Compile(ctx, dir, "film", config.Table{Proto: "film.proto", Message: "Film", ID: "id"}))
	embedded := must(rocksdb.Open(dir))
	defer embedded.Close()
	films := must(table.Open(ctx, embedded, described, patch.Options{}))

	project := must(config.Parse(dir, []byte("indexes: {films: {fields: {title: {type: text, analyzer: chinese}}}}")))
	for _, deriver := range must(derive.Derivers(must(mapping.Configure(project, "films", described)), nil)) {
		fmt.Println(deriver.Kind(), deriver.Fields, must(deriver.Backlog(ctx, films)).Scanning)
	}
	// Output: tokens [title] true
}
