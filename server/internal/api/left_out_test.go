package api_test

import (
	"strings"
	"testing"
)

func TestAWriteThatCannotBeIndexedStandsAndSaysSo(t *testing.T) {
	s := startIndexed(t)
	long := `{"kind": "` + strings.Repeat("x", 40_000) + `"}`
	const cause = `"cause":"index videos leaves out row 2, field kind: `
	const listed = `"left_out":[{"index":"videos","id":"2","cause":"field kind: `
	expect(t, s.Call(t, "PATCH", rows+"/2?wait", long), 200, `"changed":true`, `"searchable":false`, cause, listed)
	expect(t, s.Call(t, "PATCH", rows+"/2?wait", long), 200, `"changed":false`, `"searchable":false`, cause)
	expect(t, s.Call(t, "PATCH", rows+"/4?wait", `{"views": 1}`), 200, `"searchable":true`)
	build(t, s)
	expect(t, s.Call(t, "GET", "/v1/status", ""), 200, `"left_out_rows":1`, listed, `"holds":[{"name":"index/`)
	expect(t, s.Call(t, "POST", rows+"?wait", `{"writes": [{"id": 4, "put": {"views": 2}}, {"id": 2, "put": {"views": 2}}]}`), 200, `"searchable":false`, listed)
	expect(t, s.Call(t, "PATCH", rows+"/2?wait", `{"kind": "cat"}`), 200, `"searchable":true`)
	expect(t, s.Call(t, "GET", "/v1/status", ""), 200, `"left_out_rows":0`)
}
