package main

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/linxGnu/grocksdb"
	"go.yaml.in/yaml/v3"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/index"
	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
	"github.com/winnow-project/winnow/profiling/export"
	"github.com/winnow-project/winnow/profiling/expr"
	"github.com/winnow-project/winnow/profiling/runs"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
)

// floor holds everything open. It answers one request at a time.
type floor struct {
	project string
	db      *grocksdb.DB
	reading *grocksdb.ReadOptions
	durably *grocksdb.WriteOptions
	index   *index.Package
	run     *runs.Run
	sql     *sql.DB
	copied  []byte
}

func open(ctx context.Context, project, database string) (f *floor, err error) {
	f = &floor{project: project, reading: grocksdb.NewDefaultReadOptions(), durably: grocksdb.NewDefaultWriteOptions()}
	f.durably.SetSync(true)
	options, err := grocksdb.GetOptionsFromString(nil, "compression=kLZ4Compression;allow_fallocate=false;block_based_table_factory={block_size=8K;block_cache=64M}")
	if err != nil {
		return nil, err
	}
	store, err := runs.OpenStore(ctx, filepath.Join(project, config.StateDir, "runs"))
	if err != nil {
		return nil, err
	}
	var problems [4]error
	f.db, problems[0] = grocksdb.OpenDb(options, database)
	f.index, problems[1] = index.Open(filepath.Join(project, config.StateDir, "indexes", corpus.Index))
	f.run, problems[2] = store.Open(ctx, "")
	f.sql, problems[3] = plainsql.Open(nil)
	if err := errors.Join(problems[:]...); err != nil {
		return nil, err
	}
	_, err = f.sql.ExecContext(ctx, "SET parquet_metadata_cache = true; CREATE VIEW docs AS FROM "+duckdb.Quote(filepath.Join(project, "docs.parquet")))
	return f, err
}

type job func(r *http.Request, body []byte) error

func (f *floor) jobs() map[string]job {
	return map[string]job{
		"read": f.read, "write": f.write, "search": f.search, "sql": f.query,
		"sync": func(*http.Request, []byte) error { return f.syncFile([]byte("{}")) },
		"yaml": func(*http.Request, []byte) error { return f.rewriteProject(false) },
		"save": func(*http.Request, []byte) error { return f.rewriteProject(true) },
		"funnel": func(r *http.Request, _ []byte) error {
			return measure.Winnow(r.Context(), f.project, "funnel", "again", "--json").Run()
		},
		"count": f.onMembers(func(_ context.Context, m *runs.Members) error { m.Count(); return nil }),
		"make-up": f.onMembers(func(ctx context.Context, m *runs.Members) error {
			_, err := m.Breakdown(ctx, "category")
			return err
		}),
		"export": f.onMembers(func(ctx context.Context, m *runs.Members) error {
			_, err := export.Write(ctx, io.Discard, m, export.Options{Format: "csv"})
			return err
		}),
		"overlap": func(r *http.Request, _ []byte) error {
			a, errA := f.run.Evaluate(r.Context(), expr.Named("popular"))
			b, errB := f.run.Evaluate(r.Context(), expr.Named("niche"))
			if err := errors.Join(errA, errB); err != nil {
				return err
			}
			_, err := a.Overlap(r.Context(), b)
			return err
		},
		"explain": f.onSets(func(ctx context.Context, node *expr.Node, id string) (any, error) {
			return f.run.Explain(ctx, node, id)
		}),
		"sizes": f.onSets(func(ctx context.Context, node *expr.Node, _ string) (any, error) { return f.run.Sizes(ctx, node) }),
		"tags":  f.onSets(func(ctx context.Context, _ *expr.Node, id string) (any, error) { return f.run.TagsOf(ctx, "", id) }),
	}
}

// inOrder compares ids. RocksDB is quickest with sorted keys.
func inOrder(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

// copyRows copies the pairs of some rows, from the one with an id on.
func (f *floor) copyRows(it *grocksdb.Iterator, from string, rows int) error {
	row, err := schema.IntIDs.Parse(from)
	for it.Seek(row); err == nil && it.Valid(); it.Next() {
		key := it.KeySlice().Data()
		if !bytes.HasPrefix(key, row) {
			if rows--; rows == 0 {
				break
			}
			copy(row, key)
		}
		f.copied = append(append(f.copied, key...), it.ValueSlice().Data()...)
	}
	return err
}

func (f *floor) read(r *http.Request, _ []byte) (err error) {
	it := f.db.NewIterator(f.reading)
	defer it.Close()
	f.copied = f.copied[:0]
	query := r.URL.Query()
	if query.Has("from") {
		return f.copyRows(it, query.Get("from"), 1000)
	}
	if !query.Has("id") {
		return f.copyRows(it, path.Base(r.URL.Path), 1)
	}
	for _, id := range slices.SortedFunc(slices.Values(query["id"]), inOrder) {
		err = errors.Join(err, f.copyRows(it, id, 1))
	}
	return err
}

// write reads each row, as any partial update must, and stores the new fields in one synced batch.
func (f *floor) write(r *http.Request, body []byte) error {
	type put struct {
		ID          json.Number
		Views       int64
		Title, Body string
	}
	var request struct{ Writes []struct{ Put put } }
	if r.Method != http.MethodPost {
		request.Writes = append(request.Writes, struct{ Put put }{put{ID: json.Number(path.Base(r.URL.Path))}})
	} else if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	slices.SortFunc(request.Writes, func(a, b struct{ Put put }) int { return inOrder(a.Put.ID.String(), b.Put.ID.String()) })
	it, batch := f.db.NewIterator(f.reading), grocksdb.NewWriteBatch()
	defer it.Close()
	defer batch.Destroy()
	for _, write := range request.Writes {
		f.copied = f.copied[:0]
		if err := f.copyRows(it, write.Put.ID.String(), 1); err != nil {
			return err
		}
		id, _ := schema.IntIDs.Parse(write.Put.ID.String()) // It was parsed to be read.
		family, value := "stat", f.copied[:min(len(f.copied), 40)]
		if write.Put.Title != "" {
			family, value = "text", []byte(write.Put.Title+write.Put.Body)
		}
		batch.Put(schema.IntIDs.AppendKey(nil, id, family), value)
	}
	return f.db.Write(f.durably, batch)
}

func (f *floor) search(r *http.Request, body []byte) error {
	query := r.URL.Query()
	request := index.Request{Query: query.Get("q"), Match: index.Match(query.Get("match")), Highlight: query.Has("highlight")}
	if query.Has("facet") {
		request.Facets = []index.Facet{{Field: query.Get("facet")}}
	}
	if len(body) > 0 {
		if err := json.Unmarshal(body, &request); err != nil {
			return err
		}
	}
	_, err := f.index.Search(r.Context(), request)
	return err
}

func (f *floor) onSets(answer func(ctx context.Context, node *expr.Node, id string) (any, error)) job {
	return func(r *http.Request, body []byte) (err error) {
		query := r.URL.Query()
		request := struct{ Expression, ID string }{query.Get("expression"), query.Get("id")}
		if len(body) > 0 {
			err = json.Unmarshal(body, &request)
		}
		var node *expr.Node
		if err == nil && request.Expression != "" {
			node, err = expr.Parse(request.Expression)
		}
		if err == nil {
			_, err = answer(r.Context(), node, request.ID)
		}
		return err
	}
}

func (f *floor) onMembers(use func(context.Context, *runs.Members) error) job {
	return f.onSets(func(ctx context.Context, node *expr.Node, _ string) (any, error) {
		members, err := f.run.Evaluate(ctx, node)
		if err != nil {
			return nil, err
		}
		return nil, use(ctx, members)
	})
}

// query previews a template with no parameters or, given none, describes the source.
func (f *floor) query(r *http.Request, body []byte) error {
	var request struct{ Text string }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	script := "DESCRIBE docs"
	if request.Text != "" {
		script = request.Text + " LIMIT 100; SELECT count(*), count(DISTINCT xxid) FROM (" + request.Text + ")"
	}
	_, err := f.sql.ExecContext(r.Context(), script)
	return err
}

// rewriteProject parses the project file once, and may store a copy of it.
func (f *floor) rewriteProject(store bool) error {
	content, err := os.ReadFile(filepath.Join(f.project, config.FileName))
	if err == nil {
		err = yaml.Unmarshal(content, &yaml.Node{})
	}
	if err != nil || !store {
		return err
	}
	return f.syncFile(content)
}

// syncFile replaces a file durably.
func (f *floor) syncFile(content []byte) error {
	file, err := os.CreateTemp(f.project, "floor")
	if err != nil {
		return err
	}
	folder, err := os.Open(f.project)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), os.Rename(file.Name(), filepath.Join(f.project, "floor")), folder.Sync(), folder.Close())
}
