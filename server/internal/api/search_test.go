package api_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/indexer/embedding/embeddingtest"
	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server/internal/api"
	"github.com/winnow-project/winnow/server/internal/servertest"
)

const search = "/v1/indexes/videos/search"

type hits struct {
	Total   int
	Hits    []struct{ ID string }
	Next    string
	Version string
}

func (h hits) ids() string { return strings.NewReplacer("{", "", "}", "").Replace(fmt.Sprint(h.Hits)) }

func build(t *testing.T, s *servertest.Running) {
	t.Helper()
	_, err := s.Project().Indexes.Build(t.Context(), "videos", project.BuildOptions{})
	must(t, err)
}

// startIndexed serves an index of rows 1 to 6, of which the even ones are cats.
func startIndexed(t *testing.T) *servertest.Running {
	s := servertest.Start(t, newProject(t, ""))
	expect(t, s.Call(t, "GET", search, ""), 404, "winnow index build videos")
	for id := 1; id <= 6; id++ {
		kind := []string{"cat", "dog"}[id%2]
		fields := fmt.Sprintf(`{"title": "a funny %s", "kind": %[1]q, "views": %d}`, kind, 100*id)
		expect(t, s.Call(t, "PATCH", fmt.Sprint(rows, "/", id, "?wait"), fields), 200, `"searchable":false`)
	}
	build(t, s)
	return s
}

func TestSearch(t *testing.T) {
	s := startIndexed(t)
	first := decode[hits](t, s.Call(t, "GET", search+"?q=cat&sort=-views&limit=2", ""))
	second := decode[hits](t, s.Call(t, "POST", search, `{"query": "cat", "sort": ["-views"], "limit": 2, "after": "`+first.Next+`"}`))
	if got := fmt.Sprint(first.Total, " ", first.ids(), second.ids(), second.Next); got != "3 [6 4][2]" {
		t.Error(got)
	}
	if got := decode[hits](t, s.Call(t, "GET", search+"?q=funny+zebra&match=any&filter=kind:dog&boost=views&offset=1", "")).ids(); got != "[3 1]" {
		t.Error(got)
	}
	expect(t, s.Call(t, "GET", search+"?q=dog&facet=kind&highlight&field=views", ""), 200,
		`"value":"dog","count":3`, `{"text":"dog","match":true}`, `"fields":{"views":100}`)

	expect(t, s.Call(t, "GET", search+"?sort=veiws", ""), 400, "views")
	expect(t, s.Call(t, "GET", search+"?limit=1000000", ""), 400)
	expect(t, s.Call(t, "GET", search+"?q="+strings.Repeat("cat+", 5000), ""), 200, `"total":3`)
	expect(t, s.Call(t, "POST", search, `{"query": "`+strings.Repeat("cat ", 60_000)+`"}`), 400, "the limit is")
	expect(t, s.Call(t, "GET", search+"?filter=NOT+kind:dog+-id:2", ""), 200, `"total":2`)
	expect(t, s.Call(t, "GET", search+"?filter=-up:5", ""), 400, "unknown field")
	expect(t, s.Call(t, "GET", search+"?q=cat&fliter=kind:dog", ""), 400, "filter")
	expect(t, s.Call(t, "POST", search, `{"limit": "ten"}`), 400, "limit")
	expect(t, s.Call(t, "GET", "/v1/indexes/video/search", ""), 404, "videos")
}

func TestWritesBecomeSearchable(t *testing.T) {
	s := startIndexed(t)
	expect(t, s.Call(t, "POST", rows+"?wait", `{"writes": [{"id": 2, "delete": true}, {"id": 1, "put": {"title": "cat"}}]}`), 200, `"searchable":true`)
	if got := decode[hits](t, s.Call(t, "GET", search+"?q=cat&sort=views", "")).ids(); got != "[1 4 6]" {
		t.Error(got)
	}
	expect(t, s.Call(t, "GET", "/metrics", ""), 200,
		`winnow_index_lag_seconds{index="videos"} 0`+"\n", `winnow_index_documents{index="videos"} 5`, `winnow_row_writes_total{table="video"} 8`)
}

func TestLagGrowsWhileDeltasCannotBePublished(t *testing.T) {
	s := startIndexed(t)
	blocker := s.Project().Config.StatePath("indexes", "videos", "deltas")
	writeFile(t, blocker, "a file where the folder should be")
	expect(t, s.Call(t, "PATCH", rows+"/1", `{"title": "zebra"}`), 200)
	eventually(t, "the failure is shown", func() bool { return s.Problems()["deltas of index videos"] != "" })
	if lag := decode[api.Status](t, s.Call(t, "GET", "/v1/status", "")).Indexes[0].Lag; lag.Changes != 1 || lag.Seconds <= 0 {
		t.Errorf("%+v", lag)
	}
	must(t, os.Remove(blocker))
	eventually(t, "the edit is found", func() bool { return decode[hits](t, s.Call(t, "GET", search+"?q=zebra", "")).Total == 1 })
	eventually(t, "the failure is cleared", func() bool { return len(s.Problems()) == 0 })
}

func TestSwapsDropNoQueryAndUndoNoEdit(t *testing.T) {
	s := startIndexed(t)
	expect(t, s.Call(t, "DELETE", rows+"/2?wait", ""), 200, `"searchable":true`)
	busy, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for range 2 {
		clients.Go(func() {
			for busy.Err() == nil {
				if got := decode[hits](t, s.Call(t, "GET", search+"?q=cat", "")).ids(); got != "[4 6]" {
					t.Error(got)
					return
				}
			}
		})
	}
	clients.Go(func() {
		for n := 0; busy.Err() == nil; n++ {
			expect(t, s.Call(t, "PATCH", rows+"/4", fmt.Sprintf(`{"views": %d}`, n)), 200)
		}
	})
	version := func() string { return decode[hits](t, s.Call(t, "GET", search, "")).Version }
	first := version()
	build(t, s)
	eventually(t, "the new build is searched", func() bool { return version() != first })
	_, err := s.Project().Indexes.RollBack(t.Context(), "videos", "", "", false)
	must(t, err)
	eventually(t, "the old build is searched", func() bool { return version() == first })
	_, err = s.Project().Indexes.Prune(t.Context(), "videos", "", 0)
	must(t, err)
	expect(t, s.Call(t, "PATCH", rows+"/9?wait", `{"title": "zebra"}`), 200, `"searchable":true`)
}

func TestSearchByTextFindsARowThatWasEmbeddedInTheBackground(t *testing.T) {
	endpoint, dir := embeddingtest.Start(t), newProject(t, "")
	writeFile(t, filepath.Join(dir, "winnow.yaml"), fmt.Sprintf("embeddings: {small: {url: %q, model: m}}\n", endpoint.URL)+
		strings.Replace(videoProject, "kind: {type: keyword}", "meaning: {type: vector, embed: small, from: title}", 1))
	s := servertest.Start(t, dir)
	expect(t, s.Call(t, "PATCH", rows+"/1", `{"title": "a funny cat"}`), 200)
	build(t, s)
	expect(t, s.Call(t, "PATCH", rows+"/2", `{"title": "sourdough"}`), 200)
	eventually(t, "both have vectors", func() bool {
		return decode[hits](t, s.Call(t, "GET", search+"?near_text=sourdough", "")).ids() == "[2 1]"
	})
	endpoint.Intercept(embeddingtest.Down)
	expect(t, s.Call(t, "GET", search+"?near_text=rye&near_field=meaning", ""), 502, "embedding small")
	expect(t, s.Call(t, "PATCH", rows+"/3?wait", `{"title": "rye"}`), 200, `"searchable":true`)
}
