package project_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/table"
)

func TestOnlyTheLatestLoadsKeepTheirBadRows(t *testing.T) {
	a, _, _ := twoApps(t)
	input, others := a.Config.Resolve("bad.jsonl"), a.Config.StatePath("bad-rows", "film-2-20240501-000000-1.jsonl")
	checkTable(t, os.WriteFile(input, []byte("{\"id\": \"up\", \"title\": \"Up\"}\n{\"title\": \"no id\"}\n"), 0o600))
	checkTable(t, os.MkdirAll(filepath.Dir(others), 0o750))
	checkTable(t, os.WriteFile(others, nil, 0o600))
	var newest string
	_, release, err := a.Tables.Hold(t.Context(), "film")
	checkTable(t, err)
	for range 22 {
		loaded, err := a.Tables.Load(t.Context(), project.LoadRequest{Table: "film", Paths: []string{input}, LoadOptions: table.LoadOptions{MaxBadRows: 1}})
		checkTable(t, err)
		newest = loaded.BadRowsFile
	}
	checkTable(t, release())
	files, err := filepath.Glob(a.Config.StatePath("bad-rows", "*"))
	checkTable(t, err)
	if len(files) != 20+1 || !slices.Contains(files, newest) || !slices.Contains(files, others) {
		t.Errorf("the files are %q", files)
	}
}
