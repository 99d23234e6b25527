package api

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/winnow-project/winnow/project"
)

func checkLargeJSON[T project.RowPage | project.RunSummary](t *testing.T, value *T) {
	t.Helper()
	got, want := httptest.NewRecorder(), httptest.NewRecorder()
	if err := errors.Join(writeLargeJSON(got, value), WriteJSON(want, http.StatusOK, value)); err != nil || got.Body.String() != want.Body.String() {
		t.Errorf("got  %s\nwant %s%v", got.Body, want.Body, err)
	}
}

func TestLargeAnswersAreWrittenLikeOthers(t *testing.T) {
	const text = "<a>&\"\\\x01\b\n\u2028原🐱"
	checkLargeJSON(t, &project.RowPage{Rows: []project.Row{}})
	checkLargeJSON(t, &project.RowPage{Next: text, Rows: []project.Row{{
		ID: text, Version: 1<<64 - 1, Fields: []byte("{\"a\":\"</b>&\u2028原\\\"\\u0001\",\"b\":[1e-7,{}]}"),
		Cells: []project.CellInfo{{Family: "a", Kind: "derived"}, {Source: text, Time: "2024-05-01T00:00:00Z", Bytes: 7}},
	}}})
	checkLargeJSON(t, &project.RunSummary{Seconds: 1e-7, Audiences: []project.SetSummary{}, Tags: []project.SetSummary{
		{}, {Name: text, Previous: new(uint64), Members: map[string]uint64{"b": 1, "a b": 2, "a": 3, "a!": 4, text: 5, "=": 6}, Flags: []string{text}},
	}})
}
