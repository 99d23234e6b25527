package api_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnow-project/winnow/pipelines"
	"github.com/winnow-project/winnow/profiling"
	"github.com/winnow-project/winnow/server/internal/servertest"
)

const shopSections = `sources:
  orders: {path: orders.csv, columns: {customer: text}}
entities:
  user: {universe: SELECT customer AS xxid FROM orders}
tags:
  big: {template: spent, params: {minimum: 50}}
  huge: {template: spent, params: {minimum: 5000}}
audiences:
  small: "!big"
`

func runAudiences(t *testing.T, s *servertest.Running, date string) {
	day, err := s.Project().Audiences.ParseDay(date)
	must(t, err)
	_, err = s.Project().Audiences.Run(t.Context(), pipelines.Runner{}, profiling.Options{Day: day})
	must(t, err)
}

func TestAudiences(t *testing.T) {
	dir := newProject(t, shopSections)
	writeFile(t, filepath.Join(dir, "templates", "spent.sql"), "SELECT customer AS xxid FROM orders WHERE amount >= ${minimum}")
	writeFile(t, filepath.Join(dir, "orders.csv"), "customer,amount\n007,100\n7,10\n8,60\n9,1\n")
	s := servertest.Start(t, dir)
	get := func(path string) servertest.Answer { return s.Call(t, "GET", "/v1/audiences"+path, "") }
	expect(t, get("/count?expression=big"), 404, "no audience run")

	runAudiences(t, s, "2024-01-01")
	expect(t, get(""), 200, `"name":"small"`)
	expect(t, get("/count?expression=big"), 200, `"count":2`, `"day":"2024-01-01"`)
	expect(t, get("/count?expression="+url.QueryEscape("big & small")), 200, `"count":0`)
	expect(t, get("/count?expression=big&small"), 400, "%26")
	expect(t, get("/count?expression=bug"), 400, `did you mean \"big\"`)
	expect(t, get("/count"), 400, "expression is missing")
	expect(t, get("/contains?expression=big&id=007"), 200, `"member":true`)
	expect(t, get("/contains?expression=big&id=7"), 200, `"member":false`)
	expect(t, get("/contains?expression=small&id=stranger"), 200, `"member":false`)
	expect(t, get("/explain?expression=small&id=7"), 200, `"in":true`, `"operands"`)
	expect(t, get("/tags?id=7"), 200, `"tags":[{"name":"small"`)
	expect(t, get("/tags?id=stranger"), 200, `"tags":[]`)

	// An excluded tag that is empty may be an opt-out list that went missing.
	expect(t, get("/contains?expression=big+-+huge&id=8"), 409, "allow_change")
	expect(t, get("/contains?expression=big+-+huge&id=8&allow_change=true"), 200, `"member":true`)

	writeFile(t, filepath.Join(dir, "orders.csv"), "customer,amount\n007,100\n7,70\n8,60\n9,1\n10,1\n")
	expect(t, get("/contains?expression=big&id=7"), 200, `"member":false`, `"newer_data":["orders"]`)
	expect(t, get("/count?expression=big"), 200, `"count":2`, `"newer_data":["orders"]`)
	expect(t, get("/tags?id=7"), 200, `"newer_data":["orders"]`)
	runAudiences(t, s, "2024-01-02")
	expect(t, get("/count?expression=big"), 200, `"count":3`, `"newer_data":[]`, `"day":"2024-01-02"`)
	expect(t, get("/count?expression=big&date=2024-01-01"), 200, `"count":2`)
}

func TestAFailedTagIsNotAnswered(t *testing.T) {
	dir := newProject(t, strings.Replace(shopSections, "huge: {template: spent", "huge: {template: other", 1))
	template := "SELECT customer AS xxid FROM orders WHERE amount >= ${minimum}"
	writeFile(t, filepath.Join(dir, "templates", "spent.sql"), template)
	writeFile(t, filepath.Join(dir, "templates", "other.sql"), template+" OR customer::INT = 9")
	writeFile(t, filepath.Join(dir, "orders.csv"), "customer,amount\n7,100\n9,1\n")
	s := servertest.Start(t, dir)
	get := func(path string) servertest.Answer { return s.Call(t, "GET", "/v1/audiences"+path, "") }
	runAudiences(t, s, "2024-01-01")
	expect(t, get("/count?expression=huge"), 200, `"count":1`)

	writeFile(t, filepath.Join(dir, "orders.csv"), "customer,amount\n7,100\n9,1\nx,70\n")
	day := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	if run, err := s.Project().Audiences.Run(t.Context(), pipelines.Runner{}, profiling.Options{Day: day}); run == nil || err == nil {
		t.Fatalf("got the run %v and the error %v, want both", run, err)
	}
	expect(t, get("/count?expression=big"), 200, `"count":2`, `"day":"2024-01-02"`)
	for _, path := range []string{"/count?expression=huge", "/contains?expression=big+-+huge&id=7&allow_change=true", "/explain?expression=huge&id=7"} {
		expect(t, get(path), 409, "huge could not be computed")
	}
	expect(t, get(""), 200, `"absent":{"huge":{"kind":"tag","cause":"failed"`)
	expect(t, get("/tags?id=9"), 200, `"tags":[{"name":"small"`, `"absent":{"huge"`)
	expect(t, get("/count?expression=huge&date=2024-01-01"), 200, `"count":1`)
}
