package input_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/filereader"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/schema/patch"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/input"
	"github.com/winnow-project/winnow/table/store/rocksdb"
)

func TestLinesSurviveTheRecyclingOfTheirBlocks(t *testing.T) {
	var lines strings.Builder
	for id := range 8000 {
		repeats := id % 700
		if id == 3000 { // It spans several blocks.
			repeats = filereader.BatchBytes / 2
		}
		fmt.Fprintf(&lines, `{"id":"%d","text":"%s"}`+"\n", id+1, strings.Repeat(fmt.Sprint(id, " "), repeats+1))
	}
	dir := testenv.WriteFiles(t, map[string]string{
		"row.proto": `syntax = "proto3"; message Row { int32 id = 1; string text = 2; }`, "rows.jsonl": lines.String(),
	})
	embedded := must(rocksdb.Open(t.TempDir()))
	defer embedded.Close()
	described := must(schema.Compile(t.Context(), dir, "row", config.Table{Proto: "row.proto", Message: "Row", ID: "id"}))
	rows := must(table.Open(t.Context(), embedded, described, patch.Options{}))
	must(rows.Load(t.Context(), input.Files{Files: must(input.Find(filepath.Join(dir, "rows.jsonl")))}, table.LoadOptions{}))
	var stored []byte
	for row, err := range rows.Scan(t.Context(), nil, nil) {
		stored = append(must(rows.AppendJSON(stored, must(row, err))), '\n')
	}
	if string(stored) != lines.String() {
		t.Errorf("the table's %d bytes differ from the file's %d", len(stored), lines.Len())
	}
}
