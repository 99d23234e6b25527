package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source/sourcetest"
)

const (
	protoFile   = `syntax = "proto3"; message Row { int64 id = 1; string body = 2; int64 views = 3; }`
	projectFile = `tables:
  row: {proto: row.proto, message: Row, id: id, families: {text: [body], stat: [views]}, kvrocks: {addresses: [%s], password_env: SECRET}}
`
)

// winnow loads with the command, and does the rest through the Go packages.
type winnow struct {
	dir   string
	table *table.Table
}

func newWinnow(ctx context.Context, dir string, addresses []string, rows int) (client, func() error, error) {
	var lines []byte
	for id := range rows {
		lines = fmt.Appendf(lines, `{"id":%d,"body":"%s","views":1}`+"\n", id, text(id))
	}
	err := errors.Join(
		os.Setenv("SECRET", sourcetest.KvrocksPassword),
		os.WriteFile(filepath.Join(dir, "rows.jsonl"), lines, 0o600),
		os.WriteFile(filepath.Join(dir, "row.proto"), []byte(protoFile), 0o600),
		os.WriteFile(filepath.Join(dir, "winnow.yaml"), fmt.Appendf(nil, projectFile, strings.Join(addresses, ", ")), 0o600))
	if err != nil {
		return nil, nil, err
	}
	p, err := project.Open(dir, progress.Discard{})
	if err != nil {
		return nil, nil, err
	}
	t, release, err := p.Tables.Hold(ctx, "row")
	return winnow{dir, t}, release, err
}

func (w winnow) load(ctx context.Context) error {
	_, err := measure.Run(measure.Winnow(ctx, w.dir, "table", "load", "row", filepath.Join(w.dir, "rows.jsonl")), 0)
	return err
}

func (w winnow) update(ctx context.Context, ids []int) (err error) {
	batch := table.Batch{Mutations: make([]table.Mutation, len(ids))}
	for i, id := range ids {
		if batch.Mutations[i], _, err = w.table.UpsertJSON(nil, fmt.Appendf(nil, `{"id":%d,"views":2}`, id)); err != nil {
			return err
		}
	}
	_, err = w.table.Write(ctx, batch)
	return err
}

func (w winnow) get(ctx context.Context, ids []int) (found int, err error) {
	keys := make([]schema.ID, len(ids))
	for i, id := range ids {
		keys[i] = schema.IntID(uint64(id))
	}
	rows, err := w.table.Get(ctx, keys...)
	for _, row := range rows {
		if row.Exists() {
			found++
		}
	}
	return found, err
}

func (w winnow) scan(ctx context.Context) (found int, _ error) {
	for _, err := range w.table.Scan(ctx, nil, nil) {
		if err != nil {
			return 0, err
		}
		found++
	}
	return found, nil
}
