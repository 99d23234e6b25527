package project_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/project"
)

func TestSetsAreFilteredOrderedAndPaged(t *testing.T) {
	e := newEditor(t, editedProject)
	run, err := e.app().Audiences.Run(t.Context(), pipelines.Runner{}, profiling.Options{Day: time.Date(2024, 3, 3, 0, 0, 0, 0, time.UTC)})
	e.must(err)
	e.must(e.save("audiences", "Added", `"french | quit"`))
	a := e.app()
	for _, c := range []struct {
		query project.SetQuery
		want  string
	}{
		{project.SetQuery{Limit: 9}, "6: Added big=2 country=3 french=1 mailed=2 quit=2"},
		{project.SetQuery{Limit: 9, BySize: true}, "6: country=3 big=2 mailed=2 quit=2 french=1 Added"},
		{project.SetQuery{Limit: 2, Offset: 1}, "6: big=2 country=3"},
		{project.SetQuery{Limit: 9, Text: " FREN "}, "2: french=1 Added"},
		{project.SetQuery{Limit: 9, Kind: project.KindAudience, Text: "big"}, "2: french=1 mailed=2"},
		{project.SetQuery{Limit: 9, Name: "big"}, "1: big=2"},
		{project.SetQuery{Limit: 9, Grouped: true}, "1: country=3"},
		{project.SetQuery{Limit: 9, Valued: true}, "1: country=3"},
		{project.SetQuery{Limit: 9, Entity: "product"}, "1: Added"},
	} {
		page, err := e.Sets(t.Context(), a, run, c.query)
		e.must(err)
		var got strings.Builder
		fmt.Fprintf(&got, "%d:", page.Total)
		for _, set := range page.Sets {
			if got.WriteString(" " + set.Name); set.Count != nil {
				fmt.Fprintf(&got, "=%d", *set.Count)
			}
		}
		if got.String() != c.want {
			t.Errorf("%+v lists %s, want %s", c.query, &got, c.want)
		}
	}
}
