// Command forgiving times what visitors type, through HTTP, with Winnow, Meilisearch and OpenSearch.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/servers"
	"github.com/winnow-project/winnow/bench/internal/visitors"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	engines            []string
	size, queries      int
	least              time.Duration
	bodies, chinese    bool
	prepareOnly, reuse bool
}

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (*benchmark, error) {
	b := &benchmark{}
	engines := flag.String("engines", "winnow,meilisearch,opensearch", "servers to time")
	flag.IntVar(&b.size, "size", 2_000_000, "documents")
	flag.IntVar(&b.queries, "queries", 200, "queries of each kind")
	flag.DurationVar(&b.least, "warm", 20*time.Second, "time to warm up each server, with other queries")
	flag.BoolVar(&b.bodies, "bodies", false, "index a body of 300 bytes beside each title; Meilisearch takes long over those")
	flag.BoolVar(&b.chinese, "chinese", false, "take the Chinese corpus")
	flag.BoolVar(&b.prepareOnly, "prepare", false, "only build the indexes")
	flag.BoolVar(&b.reuse, "reuse", false, "search Winnow's package of an earlier run; the peers' indexes are always kept")
	flag.Parse()
	b.engines = strings.Split(*engines, ",")
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case min(b.size, b.queries) < 1:
		return nil, errors.New("--size and --queries must be at least 1")
	case os.Getenv("WINNOW") == "":
		return nil, errors.New("WINNOW is not set: start this through scripts/bench")
	}
	return b, nil
}

func (b *benchmark) catalogue() (*visitors.Catalogue, error) {
	c := &visitors.Catalogue{Name: fmt.Sprint("titles", b.size), Chinese: b.chinese, Items: make([]visitors.Item, b.size)}
	if b.bodies {
		c.Name = fmt.Sprint("bodies", b.size)
	}
	language := corpus.English
	if b.chinese {
		language, c.Name = corpus.Chinese, "chinese"+c.Name
	}
	generator, err := corpus.NewGenerator(language, os.Getenv("WINNOW_TESTDATA"))
	if err != nil {
		return nil, err
	}
	for i := range c.Items {
		document := generator.Document(i)
		c.Items[i] = visitors.Item{ID: i, Title: document.Title}
		if b.bodies {
			c.Items[i].Body = document.Body
		}
	}
	return c, nil
}

// A workload is whole queries of every kind, and each keystroke of some misspelled ones.
type workload struct{ queries, keystrokes []string }

func (b *benchmark) workload(c *visitors.Catalogue, kinds []visitors.Kind, seed uint64) (w workload) {
	const longest, typedShare = 40, 4
	for _, kind := range kinds {
		if kind.Name == visitors.PinyinKind { // The peers find nothing for those.
			continue
		}
		for i, q := range c.Queries(kind, b.queries, seed) {
			w.queries = append(w.queries, q.Typed)
			if kind.Name != "Typo" || i%typedShare != 0 {
				continue
			}
			typed := []rune(q.Typed)
			for end := range min(len(typed), longest) {
				w.keystrokes = append(w.keystrokes, string(typed[:end+1]))
			}
		}
	}
	return w
}

func (b *benchmark) run(ctx context.Context) error {
	c, err := b.catalogue()
	if err != nil {
		return err
	}
	kinds, err := c.Kinds(ctx)
	if err != nil {
		return err
	}
	warming, timed := b.workload(c, kinds, 1), b.workload(c, kinds, 2)
	table := measure.NewTable("Server", "Queries a second", "p50", "p99", "Keystrokes a second", "p50", "p99")
	for _, name := range b.engines {
		engine, err := b.engineNamed(name, c)
		if err != nil {
			return err
		}
		cells, err := b.time(ctx, engine, c, warming, timed)
		if err != nil {
			return err
		}
		table.Add(append([]string{engine.Name}, cells...)...)
	}
	if !b.prepareOnly {
		fmt.Printf("%d queries and %d keystrokes, each sent once, on %d documents:\n\n%s", len(timed.queries), len(timed.keystrokes), b.size, table)
	}
	return nil
}

func (b *benchmark) engineNamed(name string, c *visitors.Catalogue) (visitors.Engine, error) {
	switch name {
	case "meilisearch":
		return visitors.QuickMeilisearch, nil
	case "opensearch":
		return visitors.QuickOpenSearch, nil
	case "winnow":
		start := func(ctx context.Context, _ string, cores int) (*servers.Server, error) {
			project, err := c.Project(ctx, b.reuse)
			if err != nil {
				return nil, err
			}
			return servers.Winnow(ctx, project, cores)
		}
		loaded := func(context.Context, *servers.Server, *visitors.Catalogue) error { return nil }
		return visitors.Engine{Name: "Winnow", Start: start, Load: loaded, Search: visitors.SearchWinnow}, nil
	}
	return visitors.Engine{}, fmt.Errorf("no engine %q: choose winnow, meilisearch or opensearch", name)
}

// time gives the server one core, and asks from one connection.
func (b *benchmark) time(ctx context.Context, engine visitors.Engine, c *visitors.Catalogue, warming, timed workload) (cells []string, err error) {
	cores := 1
	if b.prepareOnly {
		cores = runtime.NumCPU()
	}
	log.Printf("starting %s, which indexes the documents unless it has them", engine.Name)
	server, err := engine.Start(ctx, c.Name, cores)
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	if err := engine.Load(ctx, server, c); err != nil || b.prepareOnly {
		return nil, err
	}
	for i, start := 0, time.Now(); time.Since(start) < b.least; i++ {
		for _, queries := range [][]string{warming.queries, warming.keystrokes} {
			if _, err := engine.Search(ctx, server, c.Name, queries[i%len(queries)]); err != nil {
				return nil, err
			}
		}
	}
	for _, queries := range [][]string{timed.queries, timed.keystrokes} {
		times, first := make([]time.Duration, len(queries)), time.Now()
		for i, query := range queries {
			start := time.Now()
			if _, err := engine.Search(ctx, server, c.Name, query); err != nil {
				return nil, err
			}
			times[i] = time.Since(start)
		}
		rate := float64(len(queries)) / time.Since(first).Seconds()
		slices.Sort(times)
		cells = append(cells, fmt.Sprintf("%.0f", rate), milliseconds(times[len(times)/2]), milliseconds(times[len(times)*99/100]))
	}
	log.Printf("%s: %s", engine.Name, strings.Join(cells, ", "))
	return cells, nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
