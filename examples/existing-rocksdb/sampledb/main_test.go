package main

import (
	"testing"

	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/config"
	"github.com/winnow-project/winnow/sstio"
)

func TestProjectFitsTheSample(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	check(write(dir))
	project, err := config.Load("..")
	check(err)
	table, err := schema.Compile(t.Context(), project.Dir, "product", project.Tables["product"])
	check(err)
	snapshot, err := sstio.Open(t.Context(), dir)
	check(err)
	ranges, err := snapshot.Plan(t.Context(), table)
	check(err)
	// Of 1,000 products, the write-ahead log deletes 100.
	if len(ranges) != 1 || ranges[0].Rows() != 900 {
		t.Errorf("got ranges %v, want one of 900 rows", ranges)
	}
}
