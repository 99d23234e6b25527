package app

import (
	"maps"
	"slices"
	"testing"

	"github.com/winnow-project/winnow/internal/indexer"
	"github.com/winnow-project/winnow/internal/progress"
	"github.com/winnow-project/winnow/internal/testenv"
	"github.com/winnow-project/winnow/table"
	"github.com/winnow-project/winnow/table/source/kafka"
)

func TestARemovedPublicationLosesItsHoldOnceItIsFarBehind(t *testing.T) {
	a, err := Open(testenv.WriteFiles(t, map[string]string{
		"winnow.yaml": "tables: {film: {proto: film.proto, message: Film, id: id, publish: {kept: {kafka: {brokers: ['127.0.0.1:1'], topic: t}}}}}",
		"film.proto":  `syntax = "proto3"; message Film { int64 id = 1; string title = 2; }`,
	}), progress.Discard{})
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	check(a.WithTable(t.Context(), "film", func(film *table.Table) error {
		kept := []string{indexer.FeedHolds("i", "publish/kept") + "1", indexer.FeedHolds("i", "reader") + "1", kafka.Changes(film, "kept").Hold}
		all := append([]string{indexer.FeedHolds("i", "publish/gone") + "1", kafka.Changes(film, "gone").Hold}, kept...)
		start, _, err := film.LogBounds(t.Context())
		check(err)
		for _, hold := range all {
			check(film.Hold(t.Context(), hold, start))
		}
		for _, step := range []struct {
			row  string
			want []string
		}{{`{"id": 1, "title": "a"}`, all}, {`{"id": 2, "title": "b"}`, kept}} {
			_, err := a.PutRow(t.Context(), "film", []byte(step.row), nil)
			check(err)
			check(a.releaseRemovedPublications(t.Context(), film, 1))
			holds, err := film.Holds(t.Context(), "")
			check(err)
			if got := slices.Sorted(maps.Keys(holds)); !slices.Equal(got, slices.Sorted(slices.Values(step.want))) {
				t.Errorf("after %s the holds are %q", step.row, got)
			}
		}
		return nil
	}))
}
