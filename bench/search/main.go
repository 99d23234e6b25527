// Command search times the same queries with Winnow and its peers, each on one thread.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	cases   []corpus.Case
	peers   []peers.Peer
	classes []string
	size    int
	queries int
	vectors int
	// least is the time that each class is warmed up for, and then measured for.
	least                        time.Duration
	features, prepareOnly, reuse bool
	profile                      string

	winnow string // the binary
}

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (b *benchmark, err error) {
	b = &benchmark{winnow: os.Getenv("WINNOW")}
	cases := flag.String("cases", "bigrams,english", "languages and analyzers; also dictionary")
	peerNames := flag.String("peers", "tantivy,lucene", "peers, or none")
	classNames := flag.String("classes", strings.Join(classes, ","), "classes of queries")
	flag.IntVar(&b.size, "size", 2_000_000, "documents")
	flag.IntVar(&b.queries, "queries", 1000, "queries in each class")
	flag.IntVar(&b.vectors, "vectors", 400_000, "vectors to scan; 0 to skip")
	flag.DurationVar(&b.least, "time", 2*time.Second, "least time to warm up each class, and to measure it")
	flag.BoolVar(&b.features, "features", true, "also time opening, the command line, facets, boosts and highlights")
	flag.BoolVar(&b.prepareOnly, "prepare", false, "only build the peers and the indexes")
	flag.BoolVar(&b.reuse, "reuse", false, "search the package of an earlier run")
	flag.StringVar(&b.profile, "profile", "", "write a CPU profile of Winnow's measured queries to this `file`")
	flag.Parse()

	for name := range strings.SplitSeq(*cases, ",") {
		c, caseErr := corpus.CaseNamed(name)
		b.cases, err = append(b.cases, c), errors.Join(err, caseErr)
	}
	for name := range strings.SplitSeq(*peerNames, ",") {
		if name != "none" {
			peer, peerErr := peers.Named(name)
			b.peers, err = append(b.peers, peer), errors.Join(err, peerErr)
		}
	}
	b.classes = strings.Split(*classNames, ",")
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case slices.ContainsFunc(b.classes, func(class string) bool { return !slices.Contains(classes, class) }):
		return nil, fmt.Errorf("--classes must be among %s", strings.Join(classes, ", "))
	case min(b.size, b.queries) < 1:
		return nil, errors.New("--size and --queries must be at least 1")
	case b.winnow == "":
		return nil, errors.New("WINNOW is not set: start this through scripts/bench")
	}
	return b, err
}

func (b *benchmark) run(ctx context.Context) error {
	var last *indexes
	for _, c := range b.cases {
		built, err := b.prepare(ctx, c)
		if err == nil && !b.prepareOnly {
			err = b.compare(ctx, built)
		}
		if last = built; err != nil {
			return err
		}
	}
	if b.prepareOnly || b.vectors == 0 {
		return nil
	}
	return b.scanVectors(ctx, last)
}
