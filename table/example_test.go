package table_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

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

func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "table"))
	defer os.RemoveAll(dir)
	must(0, os.WriteFile(filepath.Join(dir, "film.proto"),
		[]byte(`syntax = "proto3"; message Film { string id = 1; string title = 2; int32 views = 3; }`), 0o600))
	described := must(schema.Compile(ctx, dir, "film", config.Table{
		Proto: "film.proto", Message: "Film", ID: "id",
		Families: map[string][]string{"text": {"title"}, "stat": {"views"}},
	}))
	embedded := must(rocksdb.Open(dir))
	defer embedded.Close()
	films := must(table.Open(ctx, embedded, described, patch.Options{}))

	_, start, _ := films.LogBounds(ctx)
	for _, fields := range []string{`{"title": "Heat", "views": 1}`, `{"views": 2}`, `{"title": "Heat"}`} {
		mutation, _, _ := films.UpsertJSON(schema.ID("heat"), []byte(fields))
		must(films.Write(ctx, table.Batch{Mutations: []table.Mutation{mutation}}))
	}
	changes, _, _ := films.Changes(ctx, start, 10)
	for _, change := range changes {
		fmt.Println(films.ChangeMessage(change))
	}
	fmt.Printf("%s\n", must(films.AppendJSON(nil, must(films.Get(ctx, schema.ID("heat")))[0])))
	// Output:
	// {heat [stat text]}
	// {heat [stat]}
	// {"id":"heat","title":"Heat","views":2}
}
