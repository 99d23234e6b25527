package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/winnow-project/winnow/project"
	"github.com/winnow-project/winnow/server/internal/servertest"
)

const rows = "/v1/tables/video/rows"

func decode[T any](t *testing.T, answer servertest.Answer) (value T) {
	t.Helper()
	expect(t, answer, 200)
	must(t, json.Unmarshal([]byte(answer.Body), &value))
	return value
}

func TestSingleRows(t *testing.T) {
	s := servertest.Start(t, newProject(t, ""))
	const row = rows + "/9007199254740993"
	expect(t, s.Call(t, "GET", row, ""), 404, "no such row")
	expect(t, s.Call(t, "PATCH", row, `{"views": 1}`, "If-Match", "*"), 412)
	first := s.Call(t, "PATCH", row, `{"title": "one", "colour": 1}`, "If-None-Match", "*")
	expect(t, first, 200, `"id":"9007199254740993"`, `"changed":true`, `"unknown_columns":["colour"]`)
	tag := first.Header.Get("ETag")
	expect(t, s.Call(t, "PATCH", row, `{"title": "again"}`, "If-None-Match", "*"), 412)
	expect(t, s.Call(t, "GET", row, "", "If-None-Match", tag), 304)
	expect(t, s.Call(t, "PATCH", row, `{"views": 2}`, "If-Match", tag), 200)
	expect(t, s.Call(t, "PATCH", row, `{"views": 3}`, "If-Match", tag), 412, "another version")
	expect(t, s.Call(t, "DELETE", row, "", "If-Match", tag), 412)
	expect(t, s.Call(t, "PATCH", row, `{"views": 2}`, "If-Match", "*"), 200, `"changed":false`)
	expect(t, s.Call(t, "GET", row, "", "If-None-Match", tag), 200, `"title":"one"`, `"views":2`)
	expect(t, s.Call(t, "DELETE", row, ""), 200, `"version":0`)
	expect(t, s.Call(t, "GET", row, ""), 404)

	// A tag from before the delete never matches the row's second life.
	expect(t, s.Call(t, "PATCH", row, `{"title": "one"}`), 200)
	expect(t, s.Call(t, "DELETE", row, "", "If-Match", tag), 412)
}

func TestBadRequestsWriteNothing(t *testing.T) {
	s := servertest.Start(t, newProject(t, ""))
	for _, c := range []struct {
		method, path, body string
		status             int
		message            string
	}{
		{"PATCH", rows + "/1", `{"views": "many"}`, 400, "views"},
		{"PATCH", rows + "/1", `{"id": 2, "views": 1}`, 400, "id"},
		{"PATCH", rows + "/1", ``, 400, ""},
		{"PATCH", rows + "/1", `[1]`, 400, ""},
		{"PATCH", rows + "/one", `{"views": 1}`, 400, "one"},
		{"PATCH", rows + "/1?wiat", `{"views": 1}`, 400, `did you mean \"wait\"`},
		{"PATCH", "/v1/tables/vidoe/rows/1", `{}`, 404, `did you mean \"video\"`},
		{"POST", rows, `{"writes": [{"put": {"id": 1, "views": 1}}, {"put": {"id": 2, "views": 1.5}}]}`, 400, "writes[1]"},
		{"POST", rows, `{"writes": [{"id": 1, "put": {"views": 1}, "delete": true}]}`, 400, "either"},
		{"POST", rows, `{"writes": [{"delete": true}]}`, 400, ""},
		{"POST", rows, `{"writes": [{"put": {"id": 1}, "ifversion": 3}]}`, 400, "ifversion"},
		{"POST", rows, `[{"id": 1}]`, 400, "array"},
		{"POST", rows, `{"writes": [{}` + strings.Repeat(",{}", 10_000) + `]}`, 413, "10000"},
		{"GET", rows + "?limit=1001", "", 400, "1000"},
		{"GET", rows + "?limit=ten", "", 400, "whole number"},
		{"GET", rows + "?from=x", "", 400, "x"},
		{"GET", rows + "?id=1&to=5", "", 400, "either"},
	} {
		expect(t, s.Call(t, c.method, c.path, c.body), c.status, c.message)
	}
	expect(t, s.Call(t, "PATCH", rows+"/1", `{"views": 1}`, "If-Match", `W/"1"`), 400, "condition")
	expect(t, s.Call(t, "GET", rows, ""), 200, `{"rows":[]}`)
}

func TestLargeRequestsAndAnswers(t *testing.T) {
	s := servertest.Start(t, newProject(t, ""))
	titled := func(mebibytes int) string { return `{"title": "` + strings.Repeat("a", mebibytes<<20) + `"}` }
	// The server may hang up before the client has sent all, so the handler is asked directly.
	request := httptest.NewRequest(http.MethodPatch, s.URL+rows+"/1", strings.NewReader(titled(16)))
	request.Header.Set("Authorization", "Bearer "+s.Tokens.Write)
	answer := httptest.NewRecorder()
	if s.ServeHTTP(answer, request); answer.Code != 413 {
		t.Errorf("a body past the limit got %d %s", answer.Code, answer.Body)
	}
	expect(t, s.Call(t, "GET", rows, "", "Padding", strings.Repeat("a", 72<<10)), 431)

	for _, id := range []string{"1", "2", "3"} {
		expect(t, s.Call(t, "PATCH", rows+"/"+id, titled(9)), 200)
	}
	if page := decode[project.RowPage](t, s.Call(t, "GET", rows, "")); len(page.Rows) != 2 || page.Next != "3" {
		t.Errorf("a scan gave %d rows of 9 MiB, and next is %q", len(page.Rows), page.Next)
	}
	expect(t, s.Call(t, "GET", rows+"?id=1&id=2&id=3", ""), 400)
}

func TestBatchesAndScans(t *testing.T) {
	s := servertest.Start(t, newProject(t, ""))
	var writes []string
	for id := range 25 {
		writes = append(writes, fmt.Sprintf(`{"put": {"id": %d, "views": %d}}`, id, id+1))
	}
	writes = append(writes, `{"id": 3, "delete": true}`, `{"id": "4", "put": {"views": 0}, "if_version": 0}`)
	results := decode[struct{ Results []project.WriteResult }](t, s.Call(t, "POST", rows, `{"writes": [`+strings.Join(writes, ",")+`]}`)).Results
	if len(results) != 27 || !results[25].Changed || !results[26].Conflict || results[26].Changed {
		t.Fatalf("%+v", results)
	}
	var seen []string
	for from := "1"; from != ""; {
		page := decode[project.RowPage](t, s.Call(t, "GET", rows+"?limit=4&to=11&from="+from, ""))
		for _, row := range page.Rows {
			seen = append(seen, row.ID)
		}
		from = page.Next
	}
	if got := strings.Join(seen, " "); got != "1 2 4 5 6 7 8 9 10" {
		t.Error(got)
	}
	if page := decode[project.RowPage](t, s.Call(t, "GET", rows+"?id=9&id=3&id=4", "")); len(page.Rows) != 2 || string(page.Rows[1].Fields) != `{"id":"4","views":5}` {
		t.Errorf("%+v", page)
	}
}

func TestRacingConditionalWritesLoseNoUpdate(t *testing.T) {
	s := servertest.Start(t, newProject(t, ""))
	expect(t, s.Call(t, "PATCH", rows+"/1", `{"views": 1}`), 200)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for done := 0; done < 10; {
				read := s.Call(t, "GET", rows+"/1", "")
				views := decode[struct{ Fields struct{ Views int } }](t, read).Fields.Views
				if s.Call(t, "PATCH", rows+"/1", fmt.Sprintf(`{"views": %d}`, views+1), "If-Match", read.Header.Get("ETag")).Status != 412 {
					done++
				}
			}
		})
	}
	writers.Wait()
	expect(t, s.Call(t, "GET", rows+"/1", ""), 200, `"views":41`)
}
