// Command live measures how soon writes are searchable in a server that is kept busy.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
)

const (
	// In a shorter run, caches are still filling and no merge has had its full size when memory is first sampled.
	settledRun      = 10 * time.Minute
	maxMemoryGrowth = 1.25
)

type options struct {
	size, updates, batch, queries int
	duration, target              time.Duration
	prepare, reuse, routes        bool
	tags                          int
	floor                         string
}

func main() { measure.Main(parseFlags, options.run) }

func parseFlags() (o options, err error) {
	flag.IntVar(&o.size, "size", 2_000_000, "documents in the index")
	flag.IntVar(&o.updates, "updates", 5000, "updates a second")
	flag.IntVar(&o.batch, "batch", 50, "updates in a request")
	flag.IntVar(&o.queries, "queries", 100, "queries a second, besides the probes")
	flag.DurationVar(&o.duration, "duration", 10*time.Minute, "how long the load lasts")
	flag.DurationVar(&o.target, "target", time.Second, "fail unless write to searchable is under this at p99")
	flag.BoolVar(&o.prepare, "prepare", false, "load the table and build the index, and measure nothing")
	flag.BoolVar(&o.reuse, "reuse", false, "start from the project as --prepare or the last --reuse left it, and keep it")
	flag.BoolVar(&o.routes, "routes", false, "time each route of the API on an idle server instead")
	flag.IntVar(&o.tags, "tags", 2, "tags in the project of --routes")
	flag.StringVar(&o.floor, "floor", "", "the built `program` of bench/live/floor")
	flag.Parse()
	if min(o.size, o.updates, o.batch, o.queries) < 1 || o.duration < time.Second || flag.NArg() > 0 {
		return o, errors.New("sizes and rates must be at least 1, and --duration at least a second; --help lists the flags")
	}
	return o, nil
}

func (o options) run(ctx context.Context) (err error) {
	english, err := corpus.CaseNamed("english")
	if err != nil {
		return err
	}
	documents, err := corpus.Open(english.Language, o.size)
	if err != nil {
		return err
	}
	cache, err := measure.CacheDir()
	if err != nil {
		return err
	}
	project := filepath.Join(cache, fmt.Sprintf("live-%d", o.size))
	if o.routes { // It deletes rows, which the load would miss.
		project += fmt.Sprintf("-routes-%d", o.tags)
	}
	if !o.reuse {
		if err = prepare(ctx, english, documents, project); err == nil && o.routes {
			err = addAudiences(ctx, project, documents.JSONLines, o)
		}
		if err != nil || o.prepare {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(project)) }()
	}
	work, err := readWorkload(documents.JSONLines)
	if err != nil {
		return err
	}
	if o.routes {
		return timeRoutes(ctx, project, work, o)
	}
	s, err := startServer(project)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	log.Printf("Loading %s for %s", s.url, o.duration)
	results, err := applyLoad(ctx, s, work, o)
	if err != nil {
		return err
	}
	fmt.Print(results.report(o))
	if p99 := quantile(results.total().searchable, 0.99); p99 >= o.target {
		return fmt.Errorf("write to searchable is %s at p99, and should be under %s", p99, o.target)
	}
	if growth := results.memoryGrowth(); o.duration >= settledRun && growth > maxMemoryGrowth {
		return fmt.Errorf("memory grew %.2f times after the warm-up, and should stay within %.2f", growth, maxMemoryGrowth)
	}
	return nil
}

func winnow(ctx context.Context, project string, args ...string) *exec.Cmd {
	command := measure.Winnow(ctx, project, args...)
	command.Stderr = os.Stderr
	return command
}

func prepare(ctx context.Context, c corpus.Case, documents corpus.Corpus, project string) error {
	log.Printf("Loading and indexing %d documents in %s", documents.Size, project)
	if err := errors.Join(os.RemoveAll(project), c.WriteProject(project)); err != nil {
		return err
	}
	if err := winnow(ctx, project, "table", "load", corpus.Table, documents.JSONLines).Run(); err != nil {
		return err
	}
	defer syscall.Sync() // or the first writes would wait for these files
	return winnow(ctx, project, "index", "build", corpus.Index).Run()
}
