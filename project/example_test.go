package project_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
)

// Write a row, build an index and search it.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "films")
	check(err)
	defer os.RemoveAll(dir)
	check(os.CopyFS(dir, fstest.MapFS{
		"film.proto": {Data: []byte(`syntax = "proto3"; message Film { string id = 1; string title = 2; }`)},
		"winnow.yaml": {Data: []byte(`
tables:
  film: {proto: film.proto, message: Film, id: id}
indexes:
  films: {table: film, fields: {title: {type: text}}}
`)},
	}))

	ctx := context.Background()
	p, err := project.Open(dir, progress.Discard{})
	check(err)
	_, err = p.Tables.PutRow(ctx, "film", []byte(`{"id": "heat", "title": "In the Heat of the Night"}`), nil)
	check(err)
	_, err = p.Indexes.Build(ctx, "films", project.BuildOptions{})
	check(err)

	films, err := p.Indexes.Open(ctx, "films", "")
	check(err)
	defer films.Close()
	found, err := p.Indexes.Search(ctx, films, index.Request{Query: "night", Limit: 10})
	check(err)
	fmt.Println(found.Hits[0].ID)
	// Output: heat
}
