package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/progress"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

// The store had a load of 142 rows, a put and a delete. The last two are still in its write-ahead log.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	checkTable(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	checkTable(t, os.CopyFS(filepath.Join(dir, ".winnow/tables/row/db"), os.DirFS("testdata/format1/store")))
	p, err := project.Open(dir, progress.Discard{})
	checkTable(t, err)

	var rows []string
	checkTable(t, p.Tables.ScanRows(t.Context(), "row", project.RowRange{}, func(fields []byte) error {
		rows = append(rows, string(fields))
		return nil
	}))
	if len(rows) != 141 {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, want := range map[int]string{0: `"tags":["red","汽车"]`, 1: `"common edited"`, 139: `"views":139`, 140: `"id":"9007199254740993"`} {
		if !strings.Contains(rows[i], want) {
			t.Errorf("row %d is %s, without %s", i, rows[i], want)
		}
	}
	checkTable(t, p.Tables.With(t.Context(), "row", func(rows *table.Table) error {
		first, _, err := rows.LogBounds(t.Context())
		checkTable(t, err)
		changes, _, err := rows.Changes(t.Context(), first, 1000)
		if err == nil && (len(changes) != 144 || rows.Schema.IDKind.Format(changes[143].ID) != "140") {
			err = fmt.Errorf("the log has %d changes", len(changes))
		}
		return err
	}))
}
