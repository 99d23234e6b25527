package source_test

import (
	"strings"
	"testing"

	"github.com/winnow-project/winnow/internal/blob"
	"github.com/winnow-project/winnow/internal/blob/blobtest"
	"github.com/winnow-project/winnow/profiling/internal/source"
	"github.com/winnow-project/winnow/schema/config"
)

func TestLakeTablesAreRefusedHoweverTheyAreNamed(t *testing.T) {
	for _, root := range []string{t.TempDir(), blobtest.GCS(t)} {
		folder, err := blob.Open(t.Context(), root)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"lake/users/dt=1/a.parquet", "lake/users/_delta_log/00000000000000000000.json"} {
			if err := blob.WriteFile(t.Context(), folder, name, []byte("x")); err != nil {
				t.Fatal(err)
			}
		}
		for _, path := range []string{"lake", "lake/users", "lake/users/", "lake/users/dt=1", "lake/users/dt=1/a.parquet", "lake/*/dt=*/*.parquet", "**/*.parquet"} {
			project := &config.Project{}
			project.Sources = map[string]config.Source{"users": {Path: []string{root + "/" + path}}}
			_, err := source.List(t.Context(), project, "users")
			if err == nil || !strings.Contains(err.Error(), root+"/lake/users is a table in Delta format") {
				t.Errorf("%s/%s: got %v", root, path, err)
			}
		}
	}
}
