package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/schema/config"
)

const (
	// Each route is called for this long, and at least minCalls times.
	timePerRoute = 200 * time.Millisecond
	minCalls     = 5
	// minSearches is enough that few of them touch a page of the package for the first time.
	minSearches = 500

	audienceSections = `
sources:
  docs: {path: docs.parquet}
entities:
  doc: {universe: "SELECT CAST(id AS TEXT) AS xxid FROM docs"}
audiences:
  niche: "!popular"
  edited: popular
funnels:
  again: {window: 7d, steps: [{name: one, template: published}, {name: two, template: published}]}
deliveries:
  warehouse: {audience: niche, folder: delivered}
tags:
  popular: {template: viewed, params: {minimum: 10000}}
  category: {template: category, group: true}
  reach: {template: reach}
`
)

var templates = map[string]string{
	"viewed.sql":    "SELECT CAST(id AS TEXT) AS xxid FROM docs WHERE views >= ${minimum}",
	"category.sql":  "SELECT CAST(id AS TEXT) AS xxid, category AS p FROM docs",
	"reach.sql":     "SELECT CAST(id AS TEXT) AS xxid, views AS p FROM docs",
	"published.sql": `SELECT id AS xxid, make_timestamp(published * 1000000) AS "time" FROM docs`,
}

// addAudiences tags the documents as if they were users, in two runs.
func addAudiences(ctx context.Context, project, rows string, o options) error {
	path := filepath.Join(project, config.FileName)
	declared, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	declared = append(declared, audienceSections...)
	for i := 2; i < o.tags; i++ {
		declared = fmt.Appendf(declared, "  seen%d: {template: viewed, params: {minimum: %d}}\n", i, 10*i)
	}
	err = errors.Join(os.WriteFile(path, declared, 0o600), os.MkdirAll(filepath.Join(project, "templates"), 0o750))
	for name, text := range templates {
		err = errors.Join(err, os.WriteFile(filepath.Join(project, "templates", name), []byte(text), 0o600))
	}
	if err == nil {
		_, err = measure.Run(exec.CommandContext(ctx, o.floor, "--parquet", rows, filepath.Join(project, "docs.parquet")), 0)
	}
	for i := 0; i < 2 && err == nil; i++ {
		err = winnow(ctx, project, "audience", "run", "--no-deliver").Run()
	}
	return err
}

// startFloor serves a copy of the table. Nothing may have that open.
func startFloor(project string, o options) (*server, error) {
	database := filepath.Join(project, "floor-db")
	if err := errors.Join(os.RemoveAll(database), os.CopyFS(database, os.DirFS(filepath.Join(project, config.StateDir, "tables", corpus.Table, "db")))); err != nil {
		return nil, err
	}
	syscall.Sync() // or the first writes would wait for these files
	process := exec.Command(o.floor, project, database)
	process.Stderr = os.Stderr
	return connect(project, "", process)
}

// timeRoutes calls each route from one client, and then its floor.
func timeRoutes(ctx context.Context, project string, w *workload, o options) (err error) {
	floor, err := startFloor(project, o)
	if err != nil {
		return err
	}
	defer floor.stop() //nolint:errcheck // The signal kills it.
	s, err := startServer(project)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	if err := timeFeatures(ctx, project, s, w); err != nil {
		return err
	}
	table := measure.NewTable("Request", "First, ms", "Median, ms", "Floor, ms", "Ratio", "Floor's job", "Calls")
	for _, r := range slices.Concat(w.readRoutes(s.token), w.consoleRoutes(), w.writeRoutes()) {
		own, bare, err := r.time(ctx, s, floor)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		first, median, least := own[0], quantile(own, 0.5), quantile(bare, 0.5)
		table.Add(r.name, milliseconds(first), milliseconds(median), milliseconds(least), measure.Ratio(median, least), r.floor, strconv.Itoa(len(own)))
	}
	fmt.Printf("%d documents, %d tags.\n\n%s", len(w.ids), o.tags, table)
	return nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }

// exchange is a request that was made, and the size of its answer.
type exchange struct {
	path   string
	body   []byte
	answer int
}

// time calls a route for a while and then, once the server is idle, makes the same requests of the floor.
func (r route) time(ctx context.Context, s, floor *server) (own, bare []time.Duration, err error) {
	var made []exchange
	least := minCalls
	if r.floor == "search" {
		least = minSearches
	}
	for begun := time.Now(); len(own) < least || time.Since(begun) < timePerRoute; {
		e, took, err := r.call(ctx, s)
		if err != nil {
			return nil, nil, err
		}
		made, own = append(made, e), append(own, took)
	}
	if err := s.await(ctx, "indexes", `"lag":{"changes":0,`, true); err != nil || r.floor == noFloor {
		return own, []time.Duration{0}, err
	}
	for _, e := range made {
		floor.header = http.Header{"Floor-Job": {r.floor}, "Floor-Bytes": {strconv.Itoa(e.answer)}}
		sent := time.Now()
		if _, err := floor.call(ctx, r.method, e.path, e.body); err != nil {
			return nil, nil, err
		}
		bare = append(bare, time.Since(sent))
	}
	return own, bare, nil
}

func (r route) call(ctx context.Context, s *server) (e exchange, took time.Duration, err error) {
	var answer []byte
	if r.first != nil {
		if answer, err = s.call(ctx, http.MethodPost, consolePath+r.first.name, []byte(r.first.body)); err != nil {
			return e, 0, err
		}
	}
	e.path, e.body = r.request(answer)
	sent := time.Now()
	answer, err = s.call(ctx, r.method, e.path, e.body)
	if took, e.answer = time.Since(sent), len(answer); err == nil && r.startsJob {
		_, _ = s.call(ctx, http.MethodPost, consolePath+"cancel", answer) // It may have ended.
	}
	if err == nil && (r.startsJob || r.first != nil) {
		err = s.await(ctx, "jobs", `"status":"running"`, false)
	}
	return e, took, err
}

// await repeats a console call until its answer holds some text, or lacks it.
func (s *server) await(ctx context.Context, name, text string, present bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		answer, err := s.call(ctx, http.MethodPost, consolePath+name, []byte("{}"))
		if err != nil || bytes.Contains(answer, []byte(text)) == present {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
