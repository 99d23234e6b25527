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

	"github.com/winnow-project/winnow/bench/internal/corpus"
	"github.com/winnow-project/winnow/bench/internal/measure"
	"github.com/winnow-project/winnow/bench/internal/peers"
)

// A benchmark is one run, as its flags describe it.
type benchmark struct {
	cases                        []corpus.Case
	peers                        []peers.Peer
	classes                      []string
	size                         int
	queries                      int
	vectors                      int
	features, prepareOnly, reuse bool
	profile                      string

	winnow string // the binary
}

var libraries = []string{"tantivy", "lucene", "seekstorm"}

func main() { measure.Main(parseFlags, (*benchmark).run) }

func parseFlags() (b *benchmark, err error) {
	b = &benchmark{winnow: os.Getenv("WINNOW")}
	cases := flag.String("cases", "english,bigrams,dictionary", "languages and analyzers")
	peerNames := flag.String("peers", strings.Join(libraries, ","), "peers, or none")
	classNames := flag.String("classes", strings.Join(classes, ","), "classes of queries")
	flag.IntVar(&b.size, "size", 0, "documents; 0 for 2,000,000 in English and 1,000,000 in Chinese")
	flag.IntVar(&b.queries, "queries", 2000, "timed queries in each class")
	flag.IntVar(&b.vectors, "vectors", 400_000, "vectors to scan; 0 to skip")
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
		if slices.Contains(libraries, name) {
			peer, peerErr := peers.InFolder(name)
			b.peers, err = append(b.peers, peer), errors.Join(err, peerErr)
		} else if name != "none" {
			return nil, fmt.Errorf("--peers must be none or among %s", strings.Join(libraries, ", "))
		}
	}
	b.classes = strings.Split(*classNames, ",")
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case slices.ContainsFunc(b.classes, func(class string) bool { return !slices.Contains(classes, class) }):
		return nil, fmt.Errorf("--classes must be among %s", strings.Join(classes, ", "))
	case b.size < 0 || b.queries < 1:
		return nil, errors.New("--size cannot be negative, and --queries must be at least 1")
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
