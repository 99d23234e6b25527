// Package testtable gives the tests and examples of a driver a stream into a new embedded table.
package testtable

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source"
	"github.com/winnow-project/winnow/table/store/rocksdb"
)

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Stream returns a source named feed of a table t, whose message has these fields. One of them is id.
func Stream(fields string, families map[string][]string, driver source.Driver) (_ *source.Stream, remove func()) {
	ctx, dir := context.Background(), Must(os.MkdirTemp("", "source"))
	Must(0, os.WriteFile(filepath.Join(dir, "row.proto"), []byte(`syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Row {`+fields+"}"), 0o600))
	described := Must(schema.Compile(ctx, dir, "t", config.Table{Proto: "row.proto", Message: "Row", ID: "id", Families: families}))
	embedded := Must(rocksdb.Open(dir))
	t := Must(table.Open(ctx, embedded, described, patch.Options{}))
	return &source.Stream{Table: t, Source: table.Source{Name: "feed"}, Driver: driver, Dir: dir},
		func() { Must(0, errors.Join(embedded.Close(), os.RemoveAll(dir))) }
}

// Rows returns a table's rows as JSON objects with spaces between them.
func Rows(t *table.Table) string {
	var rows []string
	for row, err := range t.Scan(context.Background(), nil, nil) {
		rows = append(rows, string(Must(t.AppendJSON(nil, Must(row, err)))))
	}
	return strings.Join(rows, " ")
}
