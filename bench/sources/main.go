// Command sources measures how fast `winnow table follow` catches up with a backlog, beside a client that only reads it.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/winnow-project/winnow/bench/internal/measure"
)

// benchmark is one run, as its flags describe it.
type benchmark struct {
	rows, updates int
	profiles      string
	scratch       string
	results       *measure.Table
}

func main() {
	log.SetFlags(0)
	b := &benchmark{results: measure.NewTable("Backlog", "Rows", "Winnow, rows/s", "Bare client, rows/s", "Ratio", "Wall", "CPU", "Peak memory")}
	flag.IntVar(&b.rows, "rows", 300_000, "rows to insert")
	flag.IntVar(&b.updates, "updates", 100_000, "random rows to update afterwards")
	flag.StringVar(&b.profiles, "profiles", "", "a `folder` for a CPU profile of each case")
	kinds := flag.String("sources", "mysql,kafka", "the kinds of source to measure")
	if flag.Parse(); b.rows < 1 || b.updates < 1 {
		log.Fatal("--rows and --updates must be at least 1")
	}
	if err := b.run(strings.Split(*kinds, ",")); err != nil {
		log.Fatal(err)
	}
	fmt.Print(b.results)
}

func (b *benchmark) run(kinds []string) error {
	cache, err := measure.CacheDir()
	if err == nil {
		err = os.MkdirAll(cache, 0o750)
	}
	if err == nil {
		b.scratch, err = os.MkdirTemp(cache, "sources")
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	for _, kind := range kinds {
		run := map[string]func(dir string) error{"mysql": b.mysql, "kafka": b.kafka}[kind]
		if run == nil {
			return fmt.Errorf("unknown source %q: use mysql or kafka", kind)
		}
		dir, err := os.MkdirTemp(b.scratch, kind)
		if err == nil {
			err = run(dir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const (
	schema = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Video {
  int64 id = 1; string title = 2; string description = 3; string category = 4;
  double price = 5; google.protobuf.Timestamp published = 6; int64 views = 7;
}`
	projectFile = `tables:
  video:
    proto: video.proto
    message: Video
    id: id
    families: {text: [title, description], base: [category, price, published], stat: [views]}
    sources: {feed: {%s}}
`
)

// project is a table with one source.
type project struct {
	*benchmark
	dir      string
	password string
	applied  int
}

func (b *benchmark) newProject(source, password string) (*project, error) {
	dir, err := os.MkdirTemp(b.scratch, "project")
	if err != nil {
		return nil, err
	}
	return &project{benchmark: b, dir: dir, password: password}, errors.Join(
		os.WriteFile(filepath.Join(dir, "video.proto"), []byte(schema), 0o600),
		os.WriteFile(filepath.Join(dir, "winnow.yaml"), fmt.Appendf(nil, projectFile, source), 0o600))
}

func (p *project) winnow(profile string, args ...string) (measure.Result, error) {
	command := exec.Command(os.Getenv("WINNOW"), append([]string{"-C", p.dir}, args...)...)
	command.Env = append(os.Environ(), "SECRET="+p.password)
	if profile != "" && p.profiles != "" {
		name := strings.NewReplacer(" ", "-", ",", "").Replace(strings.ToLower(profile))
		command.Env = append(command.Env, "WINNOW_CPU_PROFILE="+filepath.Join(p.profiles, name+".prof"))
	}
	return measure.Run(command, 0)
}

// compare measures a bare client and then Winnow on a backlog of count rows, of which last is the last.
func (p *project) compare(name string, count int, last video, read func() error) error {
	started := time.Now()
	if err := read(); err != nil {
		return fmt.Errorf("%s: the bare client: %w", name, err)
	}
	bare := time.Since(started)
	followed, err := p.winnow(name, "table", "follow", "--once")
	if p.applied += count; err == nil {
		err = p.verify(last)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	rate := func(wall time.Duration) string {
		return humanize.Comma(int64(float64(count)/wall.Seconds()/1000) * 1000)
	}
	p.results.Add(append([]string{name, humanize.Comma(int64(count)), rate(followed.Wall), rate(bare), measure.Ratio(bare, followed.Wall)}, followed.Cells()...)...)
	return nil
}

// verify fails unless every row was applied, and the last one is as it was sent.
func (p *project) verify(last video) error {
	status, err := p.winnow("", "table", "status", "--json")
	if err != nil {
		return err
	}
	var result struct{ Streams [1]struct{ Rows, Bad int } }
	if err := json.Unmarshal(status.Stdout, &result); err != nil {
		return err
	}
	if stream := result.Streams[0]; stream.Rows != p.applied || stream.Bad > 0 {
		return fmt.Errorf("%d rows were sent, but the status is %s", p.applied, status.Stdout)
	}
	stored, err := p.winnow("", "table", "get", "video", fmt.Sprint(last.ID))
	if want := last.stored(); err == nil && string(bytes.TrimSpace(stored.Stdout)) != want {
		return fmt.Errorf("the table has %s instead of %s", stored.Stdout, want)
	}
	return err
}
