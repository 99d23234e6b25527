package server

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/winnow-project/winnow/internal/app"
)

func checkLargeJSON[T app.RowPage | app.RunSummary](t *testing.T, value *T) {
	t.Helper()
	got, want := httptest.NewRecorder(), httptest.NewRecorder()
	if err := errors.Join(writeLargeJSON(got, value), WriteJSON(want, http.StatusOK, value)); err != nil || got.Body.String() != want.Body.String() {
		t.Errorf("got  %s\nwant %s%v", got.Body, want.Body, err)
	}
}

func TestLargeAnswersAreWrittenLikeOthers(t *testing.T) {
	const text = "<a>&\"\\\x01\b\n\u2028原🐱"
	checkLargeJSON(t, &app.RowPage{Rows: []app.Row{}})
	checkLargeJSON(t, &app.RowPage{Next: text, Rows: []app.Row{{
		ID: text, Version: 1<<64 - 1, Fields: []byte("{\"a\":\"</b>&\u2028原\\\"\\u0001\",\"b\":[1e-7,{}]}"),
		Cells: []app.CellInfo{{Family: "a", Kind: "derived"}, {Source: text, Time: "2024-05-01T00:00:00Z", Bytes: 7}},
	}}})
	checkLargeJSON(t, &app.RunSummary{Seconds: 1e-7, Audiences: []app.SetSummary{}, Tags: []app.SetSummary{
		{}, {Name: text, Previous: new(uint64), Members: map[string]uint64{"b": 1, "a b": 2, "a": 3, "a!": 4, text: 5, "=": 6}, Flags: []string{text}},
	}})
}
