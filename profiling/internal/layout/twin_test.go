package layout_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/duckdb"
	"github.com/winnow-project/winnow/internal/duckdb/plainsql"
	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/profiling/internal/layout"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/record"
)

// load returns the rows of a load as JSON objects of text, one on each line.
func load(t testing.TB, options config.FileOptions, paths ...string) (string, error) {
	t.Helper()
	files, err := filereader.Expand(paths...)
	if err != nil {
		return "", err
	}
	var rows []string
	err = filereader.Read(t.Context(), files, filereader.Options{FileOptions: options}, func(batch *record.Batch) error {
		for i, row := range batch.Rows {
			if row.Err != nil {
				row.Err.Place = batch.Place(i)
				return row.Err
			}
			values := map[string]any{}
			for c, cell := range row.Cells {
				if !cell.Null {
					values[batch.Columns[c].Name] = cell.Text
				}
			}
			if batch.Columns == nil {
				rows = append(rows, string(row.Raw))
			} else {
				rows = append(rows, toJSON(t, values))
			}
		}
		return nil
	})
	return strings.Join(rows, "\n"), err
}

func toJSON(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// query runs sql over the source, as the view src, in a database confined to the source's files.
// The layout travels through JSON first, as it does to a worker. Rows are given as load gives them.
func query(t testing.TB, source layout.Source, sql string, paths ...string) (rows string, sent *layout.Layout, err error) {
	t.Helper()
	files, err := filereader.Expand(paths...)
	if err != nil {
		return "", nil, err
	}
	inferred, err := layout.Infer(t.Context(), files, source, nil)
	if err != nil {
		return "", nil, err
	}
	must(t, json.Unmarshal([]byte(toJSON(t, inferred)), &sent))
	relation, err := sent.Relation(t.Context(), t.TempDir())
	if err != nil {
		return "", nil, err
	}
	db, err := plainsql.Open(map[string]string{"threads": "2"})
	must(t, err)
	defer db.Close()
	allowed := make([]string, len(relation.Paths))
	for i, path := range relation.Paths {
		allowed[i] = duckdb.Quote(path)
	}
	_, err = db.Exec(fmt.Sprintf("SET TimeZone='UTC'; SET allowed_paths=[%s]; SET enable_external_access=false; CREATE VIEW src AS %s",
		strings.Join(allowed, ","), relation.SQL))
	must(t, err)
	result, err := db.Query(sql)
	if err != nil {
		t.Fatalf("a source that passed its check fails: %v\n%s", err, relation.SQL)
	}
	names, err := result.Columns()
	must(t, err)
	var lines []string
	for result.Next() {
		values, targets := make([]any, len(names)), make([]any, len(names))
		for i := range targets {
			targets[i] = &values[i]
		}
		must(t, result.Scan(targets...))
		row := map[string]any{}
		for i, value := range values {
			if value != nil {
				row[names[i]] = value
			}
		}
		lines = append(lines, toJSON(t, row))
	}
	must(t, errors.Join(result.Err(), result.Close()))
	return strings.Join(lines, "\n"), sent, nil
}

const allAsText = "SELECT COLUMNS(*)::VARCHAR FROM src"

// readBothWays returns the rows of a delimited file, and fails unless a load and a source agree on them.
func readBothWays(t testing.TB, options config.FileOptions, path string, columns ...string) (string, error) {
	t.Helper()
	source := layout.Source{FileOptions: options, Columns: map[string]string{}}
	for _, column := range columns {
		source.Columns[column] = "text"
	}
	loaded, loadErr := load(t, options, path)
	queried, _, queryErr := query(t, source, allAsText, path)
	if fmt.Sprint(loadErr) != fmt.Sprint(queryErr) || loadErr == nil && loaded != queried {
		t.Fatalf("a load gives\n%s\n%v\nbut a source gives\n%s\n%v", loaded, loadErr, queried, queryErr)
	}
	return loaded, loadErr
}

// expect compares rows with want or, if want starts with "error: ", looks for the rest of it in err.
func expect(t testing.TB, rows string, err error, want string) {
	t.Helper()
	if message, fails := strings.CutPrefix(want, "error: "); fails {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v and rows %s, want an error with %s", err, rows, message)
		}
	} else if err != nil || rows != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, rows, want)
	}
}
