// Command results times a results page through HTTP, with Winnow and OpenSearch: ten documents, their highlights,
// and a facet of all the matches.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/servers"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	engines            []engine
	size, connections  int
	warm, timed        time.Duration
	prepareOnly, reuse bool
}

// An engine is a kind of server.
type engine struct {
	name string
	// start returns a server that has the documents.
	start func(*benchmark, context.Context) (*servers.Server, error)
	path  string
	page  func(query string) object
	// total returns the number of matches that a reply gives.
	total func(reply []byte) (int, error)
}

type object = map[string]any

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (*benchmark, error) {
	b := &benchmark{}
	names := flag.String("engines", "winnow,opensearch", "servers to time")
	flag.IntVar(&b.size, "size", 2_000_000, "documents")
	flag.IntVar(&b.connections, "connections", 4, "requests at a time")
	flag.DurationVar(&b.warm, "warm", time.Minute, "time to warm up each server")
	flag.DurationVar(&b.timed, "time", 20*time.Second, "time to measure each server")
	flag.BoolVar(&b.prepareOnly, "prepare", false, "only build the indexes")
	flag.BoolVar(&b.reuse, "reuse", false, "search Winnow's package of an earlier run; OpenSearch's index is always kept")
	flag.Parse()
	for name := range strings.SplitSeq(*names, ",") {
		e, known := map[string]engine{"winnow": winnow, "opensearch": openSearch}[name]
		if !known {
			return nil, fmt.Errorf("no engine %q: choose winnow or opensearch", name)
		}
		b.engines = append(b.engines, e)
	}
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case min(b.size, b.connections) < 1 || b.timed <= 0:
		return nil, errors.New("--size, --connections and --time must be above 0")
	case os.Getenv("WINNOW") == "":
		return nil, errors.New("WINNOW is not set: start this through scripts/bench")
	}
	return b, nil
}

func (b *benchmark) run(ctx context.Context) error {
	queries, err := corpus.Queries(corpus.English, os.Getenv("WINNOW_TESTDATA"))
	if err != nil {
		return err
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
	table := measure.NewTable("Server", "Pages a second", "p50", "p99", "Mean matches")
	for _, e := range b.engines {
		cells, err := b.time(ctx, e, queries)
		if err != nil {
			return err
		}
		table.Add(append([]string{e.name}, cells...)...)
	}
	if !b.prepareOnly {
		fmt.Printf("%d documents, %d connections:\n\n%s", b.size, b.connections, table)
	}
	return nil
}

func (b *benchmark) time(ctx context.Context, e engine, queries []string) (cells []string, err error) {
	log.Printf("starting %s, which indexes the documents unless it has them", e.name)
	server, err := e.start(b, ctx)
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	if b.prepareOnly {
		return nil, nil
	}
	requests := make([][]byte, len(queries))
	for i, query := range queries {
		if requests[i], err = server.RawPost(e.path, e.page(query)); err != nil {
			return nil, err
		}
	}
	// The server warms up on one half of the queries, and is timed on the other.
	half := len(queries) / 2
	if _, err := b.load(ctx, server, requests[:half], b.warm); err != nil {
		return nil, err
	}
	start := time.Now()
	times, err := b.load(ctx, server, requests[half:], b.timed)
	if err != nil {
		return nil, err
	}
	rate := float64(len(times)) / time.Since(start).Seconds()
	slices.Sort(times)
	percentile := func(n int) string { return fmt.Sprintf("%.2f ms", times[len(times)*n/100].Seconds()*1000) }
	cells = []string{fmt.Sprintf("%.0f", rate), percentile(50), percentile(99)}
	log.Printf("%s: %s", e.name, strings.Join(cells, ", "))
	matches, err := meanMatches(ctx, server, e, queries[half:][:500])
	return append(cells, fmt.Sprint(matches)), err
}

// meanMatches shows whether the engines count about as many documents, which their analyzers decide.
func meanMatches(ctx context.Context, server *servers.Server, e engine, queries []string) (int, error) {
	sum := 0
	for _, query := range queries {
		var reply json.RawMessage
		if err := server.Call(ctx, http.MethodPost, e.path, e.page(query), &reply); err != nil {
			return 0, err
		}
		total, err := e.total(reply)
		if err != nil {
			return 0, err
		}
		sum += total
	}
	return sum / len(queries), nil
}
