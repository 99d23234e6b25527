package table_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/store"
	"github.com/winnow-project/winnow/table/store/rocksdb"
	"github.com/winnow-project/winnow/table/store/socket"
)

const itemFields = "int64 id = 1; string title = 2; string note = 3; int32 views = 4;"

var itemFamilies = map[string][]string{"text": {"title", "note"}, "stat": {"views"}}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(table.LoadResult{})); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func compile(t testing.TB, fields string, families map[string][]string) *schema.Table {
	t.Helper()
	dir := testenv.WriteFiles(t, map[string]string{"item.proto": `syntax = "proto3"; message Item {` + fields + "}"})
	described, err := schema.Compile(t.Context(), dir, "item", config.Table{Proto: "item.proto", Message: "Item", ID: "id", Families: families})
	check(t, err)
	return described
}

// access is how a fixture reaches its store.
type access string

const (
	embedded      access = "embedded"
	throughSocket access = "socket"
	withoutIngest access = "row by row"
)

var everyAccess = []access{embedded, throughSocket, withoutIngest}

type fixture struct {
	*table.Table
	t       testing.TB
	dir     string
	access  access
	closers []func() error
}

func newFixture(t testing.TB, how access) *fixture {
	return openFixture(t, t.TempDir(), how, compile(t, itemFields, itemFamilies))
}

func openFixture(t testing.TB, dir string, how access, described *schema.Table) *fixture {
	t.Helper()
	f := &fixture{t: t, dir: dir, access: how}
	t.Cleanup(f.close)
	check(t, f.reopen(described))
	return f
}

func (f *fixture) close() {
	for _, closer := range slices.Backward(f.closers) {
		check(f.t, closer())
	}
	f.closers = nil
}

func (f *fixture) reopen(described *schema.Table) error {
	f.close()
	owned, err := rocksdb.Open(f.dir)
	check(f.t, err)
	f.closers = append(f.closers, owned.Close)
	var s store.Store = owned
	switch f.access {
	case throughSocket:
		server, err := socket.Offer(f.dir, owned)
		check(f.t, err)
		s, err = socket.Dial(f.t.Context(), f.dir)
		check(f.t, err)
		f.closers = append(f.closers, server.Close, s.Close)
	case withoutIngest:
		s = struct{ store.Store }{owned}
	}
	f.Table, err = table.Open(f.t.Context(), s, described, patch.Options{Location: time.UTC})
	return err
}

// item is a row of the test schema, whatever its kind of id.
type item struct {
	Title string `json:"title"`
	Note  string `json:"note"`
	Views int    `json:"views"`
}

func (f *fixture) decode(row table.Row) (decoded item) {
	f.t.Helper()
	text, err := f.AppendJSON(nil, row)
	check(f.t, err)
	check(f.t, json.Unmarshal(text, &decoded))
	return decoded
}

func (f *fixture) items() map[string]item {
	f.t.Helper()
	items := map[string]item{}
	var got, want []byte
	for row, err := range f.Scan(f.t.Context(), nil, nil) {
		check(f.t, err)
		items[f.Schema.IDKind.Format(row.ID)] = f.decode(row)
		want, err = f.AppendJSON(want, row)
		check(f.t, err)
	}
	for fields, err := range f.ScanJSON(f.t.Context(), nil, nil) {
		check(f.t, err)
		got = append(got, fields...)
	}
	equal(f.t, string(got), string(want))
	return items
}

func (f *fixture) get(id uint64) table.Row {
	f.t.Helper()
	rows, err := f.Get(f.t.Context(), schema.IntID(id))
	check(f.t, err)
	return rows[0]
}

func (f *fixture) upsert(format string, args ...any) table.Mutation {
	f.t.Helper()
	mutation, _, err := f.UpsertJSON(nil, fmt.Appendf(nil, format, args...))
	check(f.t, err)
	return mutation
}

func deletion(id uint64) table.Mutation { return table.Mutation{ID: schema.IntID(id), Delete: true} }

func (f *fixture) write(source table.Source, mutations ...table.Mutation) []table.Outcome {
	f.t.Helper()
	outcomes, err := f.Write(f.t.Context(), table.Batch{Source: source, Mutations: mutations})
	check(f.t, err)
	return outcomes
}

func (f *fixture) put(format string, args ...any) table.Outcome {
	f.t.Helper()
	return f.write(table.Source{}, f.upsert(format, args...))[0]
}

func (f *fixture) load(options table.LoadOptions, rows ...string) *table.LoadResult {
	f.t.Helper()
	result, err := f.Load(f.t.Context(), jsonRows(rows), options)
	check(f.t, err)
	return result
}

func (f *fixture) end() table.Position {
	f.t.Helper()
	_, end, err := f.LogBounds(f.t.Context())
	check(f.t, err)
	return end
}

// changesSince returns the sorted messages as "id[family family]".
func (f *fixture) changesSince(from table.Position) []string {
	f.t.Helper()
	changes, _, err := f.Changes(f.t.Context(), from, 1<<30)
	check(f.t, err)
	var texts []string
	for _, change := range changes {
		message := f.ChangeMessage(change)
		texts = append(texts, fmt.Sprintf("%s%v", message.ID, message.Families))
	}
	slices.Sort(texts)
	return texts
}

// jsonRows is an input whose pieces are small, so that even a short one is spread over the workers.
type jsonRows []string

func (jsonRows) Size() int64 { return 0 }

func (rows jsonRows) Read(_ context.Context, add func(table.Piece) error) error {
	for piece := range slices.Chunk(rows, 2+len(rows)/64) {
		err := add(table.Piece{Convert: func(converter *patch.Converter, out *table.Collector) error {
			for _, row := range piece {
				p, err := converter.JSON([]byte(row))
				if err == nil {
					err = out.Add(p)
				} else {
					err = out.Reject(err, row)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

// generation returns rows 0 to n-1, each with views set to number.
func generation(n, number int) jsonRows {
	rows := make(jsonRows, n)
	for id := range rows {
		rows[id] = fmt.Sprintf(`{"id": %d, "title": "load %0100d", "views": %[2]d}`, id, number)
	}
	return rows
}
