package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

const (
	// Each route is called for this long, and at least minCalls times.
	timePerRoute = 500 * time.Millisecond
	minCalls     = 5

	audienceSections = `
sources:
  docs: {path: %q}
entities:
  doc: {universe: "SELECT CAST(id AS TEXT) AS xxid FROM docs"}
tags:
  popular: {template: viewed, params: {minimum: 10000}}
  category: {template: category, group: true}
audiences:
  niche: "!popular"
`
)

var templates = map[string]string{
	"viewed.sql":   "SELECT CAST(id AS TEXT) AS xxid FROM docs WHERE views >= ${minimum}",
	"category.sql": "SELECT CAST(id AS TEXT) AS xxid, category AS p FROM docs",
}

// addAudiences tags the documents as if they were users.
func addAudiences(ctx context.Context, project, rows string) error {
	path := filepath.Join(project, "winnow.yaml")
	declared, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(path, fmt.Appendf(declared, audienceSections, rows), 0o600), os.MkdirAll(filepath.Join(project, "templates"), 0o750))
	for name, text := range templates {
		err = errors.Join(err, os.WriteFile(filepath.Join(project, "templates", name), []byte(text), 0o600))
	}
	if err != nil {
		return err
	}
	return winnow(ctx, project, "audience", "run").Run()
}

// route makes requests of one kind, each about other rows or words.
type route struct {
	name, method string
	request      func() (path string, body []byte)
}

func routesOf(w *workload) []route {
	id := func() string { return fmt.Sprint(w.ids[w.updates.IntN(len(w.ids))]) }
	get := func(name string, path func() string) route {
		return route{name, http.MethodGet, func() (string, []byte) { return path(), nil }}
	}
	patch := func(name, parameters string) route {
		return route{name, http.MethodPatch, func() (string, []byte) {
			return rowsPath + "/" + id() + parameters, fmt.Appendf(nil, `{"views": %d}`, w.updates.IntN(10_000_000))
		}}
	}
	batch := func(size int) route {
		return route{fmt.Sprintf("Write a batch of %d", size), http.MethodPost, func() (string, []byte) {
			body, _ := w.batch(size, false)
			return rowsPath, body
		}}
	}
	expression := "?expression=" + url.QueryEscape("niche & (category[Drama] | category[Comedy])")
	return []route{
		get("Get a row", func() string { return rowsPath + "/" + id() }),
		get("Get 1000 rows by id", func() string {
			ids := make([]string, 1000)
			for i := range ids {
				ids[i] = id()
			}
			return rowsPath + "?id=" + strings.Join(ids, "&id=")
		}),
		get("Scan 1000 rows", func() string { return rowsPath + "?limit=1000&from=" + id() }),
		get("Search, 10 hits", func() string { return searchPath + w.query() }),
		get("Search with a facet and highlights", func() string { return searchPath + w.query() + "&facet=category&highlight" }),
		get("List audiences", func() string { return "/v1/audiences" }),
		get("Count an expression", func() string { return "/v1/audiences/count" + expression }),
		get("Test membership", func() string { return "/v1/audiences/contains" + expression + "&id=" + id() }),
		get("Explain", func() string { return "/v1/audiences/explain" + expression + "&id=" + id() }),
		get("Tags of an id", func() string { return "/v1/audiences/tags?id=" + id() }),
		get("Status", func() string { return "/v1/status" }),
		get("Metrics", func() string { return "/metrics" }),
		patch("Put a row", ""),
		patch("Put a row and wait until it is searchable", "?wait"),
		batch(100),
		batch(10_000),
		{"Delete a row", http.MethodDelete, func() (string, []byte) { return rowsPath + "/" + id(), nil }},
	}
}

// timeRoutes calls each route from one client, one request after another.
func timeRoutes(ctx context.Context, s *server, w *workload) (string, error) {
	table := measure.NewTable("Request", "First", "Median", "Calls")
	for _, r := range routesOf(w) {
		var times []time.Duration
		for begun := time.Now(); len(times) < minCalls || time.Since(begun) < timePerRoute; {
			path, body := r.request()
			sent := time.Now()
			if _, err := s.call(ctx, r.method, path, body); err != nil {
				return "", err
			}
			times = append(times, time.Since(sent))
		}
		ms := func(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
		table.Add(r.name, ms(times[0]), ms(quantile(times, 0.5)), fmt.Sprint(len(times)))
	}
	return fmt.Sprintf("%d documents.\n\n%s", len(w.ids), table), nil
}
